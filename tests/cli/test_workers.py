import sys
import time

import numpy as np
import pytest
from sklearn.datasets import load_wine

from aezoo.training import load_run, train

COMMAND = [sys.executable, "-m", "aezoo_cli.main", "train", "wine.csv", "--out", "run"]


def test_after_a_worker_is_killed_the_chief_stops_and_a_restart_resumes(start_workers, tmp_path):
    wine, folders = load_wine(as_frame=True), [tmp_path / "chief", tmp_path / "other"]
    for folder in folders:
        folder.mkdir()
        wine.frame.to_csv(folder / "wine.csv", index=False)
    command = [*COMMAND, "--code-dim", "3", "--epochs", "40"]
    with start_workers(command, folders) as (chief, other):
        while chief.poll() is None and not list(folders[0].glob(".run.checkpoint.npz")):
            time.sleep(0.01)
        other.kill()
        printed = chief.communicate(timeout=120)[0]
    assert chief.returncode == 1 and "--resume" in printed and "Traceback" not in printed, printed
    assert not (folders[0] / "run").exists()

    with start_workers([*command, "--resume"], folders) as workers:
        printed = [worker.communicate(timeout=600)[0] for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], printed
    assert "Resuming after epoch" in printed[0] and "Wrote" not in printed[1]
    assert sorted(file.name for file in folders[0].iterdir()) == ["run", "wine.csv"]
    assert [file.name for file in folders[1].iterdir()] == ["wine.csv"]
    run = load_run(folders[0] / "run")
    assert len(run.metrics["history"]["loss"]) == 40
    assert (run.model.classify(wine.data) == wine.target).mean() > 0.97


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{'cluster'", "TF_CONFIG can't be read"),
        ('{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "ps", "index": 0}}', "'ps'"),
        ('{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}', "k 2"),
    ],
)
def test_a_wrong_cluster_is_refused_before_anything_connects(
    config, message, monkeypatch, tmp_path
):
    monkeypatch.setenv("TF_CONFIG", config.replace("a:", "127.0.0.1:").replace("b:", "127.0.0.1:"))
    with pytest.raises(ValueError, match=message):
        train((np.eye(9), np.arange(9) % 3), tmp_path / "run")
