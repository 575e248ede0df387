import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from aezoo.export import ExportError, TFLiteEncoder
from aezoo.export.serving.loader import served
from aezoo.training import train
from aezoo_cli.export import export


def aezoo_export(*arguments):
    app = typer.Typer()
    app.command()(export)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def x():
    return np.random.default_rng(0).normal(size=(200, 4)).astype("float32")


@pytest.fixture(scope="module")
def run(x, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    np.savez(folder / "data.npz", x=x, y=(x[:, 0] > 0).astype(int))
    return train(folder / "data.npz", folder / "run", code_dim=4, epochs=2)


def test_saved_model(run, x):
    base = run.path / "saved_model"
    options = ["--signature", "class", "--signature", "novelty"]
    result = aezoo_export(run.path, "--format", "saved-model", "--out", base, *options)
    assert result.stdout.startswith(f"Wrote {base / '2'}\n")
    for fact in ("bytes", "Error", "ms for one row", run.model.code_space(), "class, novelty"):
        assert fact in result.stdout
    with served(base / "2") as predict:
        classes = predict("class", {"features": x})["class"]
    np.testing.assert_array_equal(classes, run.model.classify(x))


def test_new_code_space(run, tmp_path):
    (tmp_path / "1").mkdir()
    arguments = [run.path, "--format", "saved-model", "--out", tmp_path]
    with pytest.raises(ExportError, match="--new-code-space"):
        aezoo_export(*arguments)
    aezoo_export(*arguments, "--new-code-space")
    facts = json.loads((tmp_path / "2" / "assets.extra" / "aezoo.json").read_text())
    assert facts["code_space"] == run.model.code_space()


def test_tflite(run, x, tmp_path):
    path = tmp_path / "encoder.tflite"
    path.write_text("mine")
    arguments = [run.path, "--format", "tflite", "--out", path, "--quantize", "int8", "--c-array"]
    arguments += ["--calibration", run.path.parent / "data.npz"]
    with pytest.raises(FileExistsError):
        aezoo_export(*arguments)
    assert path.read_text() == "mine"
    result = aezoo_export(*arguments, "--overwrite")
    assert f"{path.stat().st_size:,} bytes" in result.stdout
    assert "QUANTIZE" in result.stdout
    assert str(next(tmp_path.glob("*.h"))) in result.stdout
    codes = run.model.encode(x)
    assert np.linalg.norm(TFLiteEncoder.load(path).encode(x) - codes) < 0.1 * np.linalg.norm(codes)


@pytest.mark.parametrize(
    "options", [["tflite", "--new-code-space"], ["saved-model", "--quantize", "int8"]]
)
def test_an_option_of_the_other_format_is_refused(tmp_path, options):
    result = aezoo_export(tmp_path / "run", "--out", tmp_path / "out", "--format", *options)
    assert result.exit_code == 2
    assert "does not apply" in result.stderr
