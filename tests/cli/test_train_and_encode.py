import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from sklearn.datasets import load_wine

from aezoo.training import load_run

AEZOO = [sys.executable, "-m", "aezoo_cli.main"]
WINE = load_wine(as_frame=True).frame.assign(bottle_id=[f"=b{row}" for row in range(178)])


def aezoo(*arguments, folder):
    return subprocess.run([*AEZOO, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run that was killed once it had a checkpoint, and then resumed."""
    folder = tmp_path_factory.mktemp("cli")
    WINE.to_csv(folder / "wine.csv", index=False)
    command = ["train", "wine.csv", "--code-dim", "3", "--out", "run"]
    with subprocess.Popen([*AEZOO, *command], cwd=folder) as process:
        while process.poll() is None and not list(folder.glob(".run.*")):
            time.sleep(0.01)
        process.kill()
    assert not (folder / "run").exists()
    return folder, aezoo(*command, "--resume", folder=folder)


def test_train_says_what_it_understood_shows_progress_and_nothing_of_tensorflow(trained):
    _, done = trained
    assert done.returncode == 0, done.stderr
    for expected in ("3 classes", "bottle_id", "Resuming after epoch", "5-NN accuracy"):
        assert expected in done.stdout
    assert done.stderr and all(line.startswith("Epoch ") for line in done.stderr.splitlines())


def test_encode_keras_saved_model_and_tflite_give_the_same_codes(trained):
    folder, _ = trained
    WINE.iloc[:, ::-1].drop(columns="target").to_csv(folder / "new.csv", index=False, sep=";")
    options = ["--out", "codes.csv", "--id-column", "bottle_id", "--class", "--nearest", "wine.csv"]
    done = aezoo("encode", "run", "new.csv", *options, folder=folder)
    assert (done.returncode, done.stderr) == (0, "")
    table = pd.read_csv(folder / "codes.csv")
    assert table["id"].tolist() == table["nearest_1"].tolist() == ("'" + WINE["bottle_id"]).tolist()
    assert (table["class"] == WINE["target"]).mean() > 0.97

    features = WINE.iloc[:, :13].to_numpy("float32")
    lite = Interpreter(str(folder / "run" / "encoder.tflite")).get_signature_runner()
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.loader.load(
            session, ["serve"], str(folder / "run/saved_model/1")
        )
        names = graph.signature_def["serving_default"]
        served = session.run(names.outputs["code"].name, {names.inputs["features"].name: features})
    for codes in (
        load_run(folder / "run").model.encode(features),
        served,
        lite(features=features)["code"],
    ):
        np.testing.assert_allclose(codes, table.filter(like="code_"), atol=1e-4)


def test_an_error_is_one_line_and_writes_nothing(trained, monkeypatch, command_line):
    folder, _ = trained
    monkeypatch.chdir(folder)
    np.save(folder / "narrow.npy", np.zeros((4, 5)))
    done = command_line("encode", "run", "narrow.npy", "--out", "narrow_codes.npy", status=1)
    assert not (folder / "narrow_codes.npy").exists()
    assert done.err == "Error: x has 5 features, but the model was trained on 13 features.\n"


def test_help_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", *AEZOO[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "train" in done.stdout and "typer" in imported
    assert not imported & {"aezoo", "numpy", "keras", "tensorflow"}
