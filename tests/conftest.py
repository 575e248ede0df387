import json
import os
import random
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
LONGEST_FIRST = [
    "zoo/models/test_contract.py",
    "test_examples.py",
    "zoo/fitting/test_distributed.py",
    "zoo/models/test_accelerators.py",
    "cli/test_workers.py",
    "training/test_main_job.py",
    "zoo/fitting/test_paths.py",
    "zoo/presets/test_presets.py",
]
"""Workers take one file at a time, and end together if the last files are short."""


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start the files with most tests first
    # TensorFlow turns oneDNN on for some processors, where its gradient of convolutions of odd
    # shapes corrupts the heap.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # a step takes longer to compile than to run


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {TESTS / name: place for place, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A model or a Keras layer that is given no seed draws one from Python's generator."""
    random.seed(0)


@pytest.fixture(scope="session")
def shallow():
    """A preset with the default's kinds of layer, but fewer. Small jobs spend their time on tracing
    and exporting each layer."""
    return {"model": {"hidden_units": [128], "decoder_units": [], "normalize": True}}


@pytest.fixture
def command_line(monkeypatch, capsys):
    """Runs `aezoo` without a new process, which would import TensorFlow again."""
    from aezoo_cli.main import main

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["aezoo", *arguments])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = TESTS.parents[1] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def start_workers():
    """Starts a command as each of two workers on loopback, and kills them when the block ends."""

    @contextmanager
    def start(command, folders):
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]}
        processes = []
        for index, folder in enumerate(folders):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            environment = {**os.environ, "TF_CONFIG": config, "no_grpc_proxy": "127.0.0.1"}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            processes.append(subprocess.Popen(command, cwd=folder, env=environment, **pipes))
        try:
            yield processes
        finally:
            for process in processes:
                process.kill()
                process.communicate()

    return start
