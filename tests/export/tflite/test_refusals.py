import errno
import json

import numpy as np
import pytest

import aezoo
from aezoo.export import ExportError, TFLiteEncoder, export_tflite
from aezoo.export.tflite.check import check_file


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: None, "needs calibration data.*'dynamic-range'"),
        (lambda x: x[:, :7], r"rows of shape \(7, 8\).*of shape \(n, 8, 8\)"),
        (lambda x: x[:0], "no rows"),
        (lambda x: x[:3], "at least 10 rows. Received 3"),
        (lambda x: x * np.nan, "NaN is allowed in tables only"),
        (lambda x: x / 255, "variance is under 5%.*raw units"),
        (lambda x: x * 255, "far outside the training range.*raw units"),
    ],
)
def test_bad_calibration(change, message, cases, tmp_path):
    model, rows = cases("image")
    with pytest.raises(ValueError, match=message):
        export_tflite(model, tmp_path / "a.tflite", "int8", change(rows))
    assert not list(tmp_path.iterdir())


def test_calibration_on_few_classes_warns(cases, tmp_path):
    model, rows = cases("image")
    with pytest.warns(UserWarning, match="only 3 of the 10 classes"):
        export_tflite(model, tmp_path / "a.tflite", "int8", rows[model.classify(rows) < 3])


def test_wild_calibration_rows_are_left_out(cases, tmp_path):
    model, rows = cases("sequence")
    wild = np.concatenate([rows, rows[:5] * 1e4])
    codes = TFLiteEncoder.load(export_tflite(model, tmp_path / "a.tflite", "int8", wild)).encode(
        rows
    )
    assert np.linalg.norm(codes - model.encode(rows)) < 0.05 * np.linalg.norm(codes)


def test_bad_arguments(cases, scaled_only, tmp_path):
    path = tmp_path / "a.tflite"
    with pytest.raises(ValueError, match=r"must be one of 'float32'.*'int4'"):
        export_tflite(cases("table")[0], path, "int4")
    with pytest.raises(ValueError, match="Call `fit`"):
        export_tflite(aezoo.Autoencoder(), path)
    with pytest.raises(ExportError, match="Every feature was constant"):
        export_tflite(scaled_only(np.ones((9, 3), "float32")), path)
    with pytest.raises(IsADirectoryError, match="Name a file"):
        export_tflite(cases("table")[0], tmp_path, overwrite=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.tflite", "a.tflite.json", "a.tflite.h"])
def test_files_are_replaced_only_on_request(name, cases, tmp_path):
    model, taken = cases("table")[0], tmp_path / name
    taken.write_bytes(b"mine")
    with pytest.raises(FileExistsError, match=f"{name} already exists"):
        export_tflite(model, tmp_path / "a.tflite", c_array=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
    export_tflite(model, tmp_path / "a.tflite", c_array=True, overwrite=True)
    assert model.code_space().encode() in taken.read_bytes()


def test_running_out_of_space_keeps_the_old_files(cases, exported, tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "a.tflite"
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Room for the model and its description, but not for the header, which is written last.
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * exported("table", "float32").size, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.tflite\.h: .*free space") as caught:
            export_tflite(cases("table")[0], path, c_array=True, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("fault", ["fill", "category", "gain"])
def test_the_check_catches_wrong_scaling(fault, cases, exported):
    model, rows = cases("table")
    rows = rows[~np.isnan(rows).any(axis=1)][:16]
    export = exported("table", "int8-only")
    content, facts = export.path.read_bytes(), json.loads(export.description_path.read_text())
    check_file(content, facts, model, rows)
    facts["input_scaling"][fault][{"fill": 0, "category": -1, "gain": 1}[fault]] = 1e9
    with pytest.raises(ExportError, match="codes differ"):
        check_file(content, facts, model, rows)


def test_the_check_catches_a_wrong_weight(cases, exported):
    model, rows = cases("table")
    export = exported("table", "float32")
    bias = model.encoder_network.layers[-1].bias.numpy()
    content = export.path.read_bytes().replace(bias.tobytes(), (bias + 0.01).tobytes())
    with pytest.raises(ExportError, match="codes differ"):
        check_file(content, json.loads(export.description_path.read_text()), model, rows)
