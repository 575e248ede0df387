"""`fit` on two devices and in two real processes, against `fit` alone."""

import runpy
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

SCRIPT = Path(__file__).with_name("replicated_jobs.py")
JOBS = runpy.run_path(SCRIPT)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("alone")):
        return JOBS["same_as_alone"](tf.distribute.get_strategy())


def check(folder, alone):
    found = dict(np.load(folder / "found.npz"))
    for name, values in alone.items():
        np.testing.assert_allclose(found[name], values, atol=2e-4, err_msg=name)
    model = keras.saving.load_model(folder / "model.keras")
    np.testing.assert_allclose(model.encode(JOBS["X"]), found["defaults"], atol=1e-5)
    return found


def test_two_devices_train_as_one_does(alone, tmp_path):
    subprocess.run([sys.executable, SCRIPT, "devices"], cwd=tmp_path, check=True, timeout=600)
    check(tmp_path, alone)


def test_two_workers_train_as_one_does_and_only_the_chief_writes(alone, start_workers, tmp_path):
    folders = [tmp_path / "chief", tmp_path / "other"]
    for folder in folders:
        folder.mkdir()
    with start_workers([sys.executable, SCRIPT, "workers"], folders) as workers:
        for worker in workers:
            printed = worker.communicate(timeout=600)[0]
            assert worker.returncode == 0, printed
    other = np.load(folders[1] / "found.npz")
    for name, values in check(folders[0], alone).items():
        np.testing.assert_array_equal(other[name], values, err_msg=name)
    assert {"best.keras", "log.csv"} < {file.name for file in folders[0].iterdir()}
    assert [file.name for file in folders[1].iterdir()] == ["found.npz"]
