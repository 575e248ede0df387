import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ai_edge_litert
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from sklearn.neighbors import KNeighborsClassifier

from aezoo.export import TFLiteEncoder, export_tflite

ERRORS = {"float32": 1e-5, "float16": 2e-3, "dynamic-range": 0.03, "int8": 0.05, "int8-only": 0.05}
INPUTS = ["table", "image", "sequence"]


def relative(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("name", INPUTS)
def test_every_kind_runs_without_tensorflow(name, cases, exported, unseen_rows, tmp_path):
    for package in (ai_edge_litert, np):
        folder = Path(package.__file__).parent
        for part in (folder, folder.with_suffix(".libs")):
            (tmp_path / part.name).symlink_to(part)
    command = [sys.executable, "-S", Path(__file__).with_name("app.py")]
    for kind in ERRORS:
        np.save(tmp_path / f"{kind}.npy", unseen_rows(name))
        command += [exported(name, kind).path, f"{kind}.npy"]
    subprocess.run(command, check=True, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})

    expected = cases(name)[0].encode(unseen_rows(name))
    for kind, allowed in ERRORS.items():
        codes = np.load(tmp_path / f"{kind}.npy.codes.npy")
        assert relative(codes, expected) < allowed, kind
        ours = TFLiteEncoder.load(exported(name, kind)).encode(unseen_rows(name))
        assert relative(ours, codes) < 2e-3, kind


def test_int8_holds_on_columns_of_very_different_sizes(cases, exported, frame):
    model, rows = cases("table")
    labels = frame[1]
    accuracies = [
        KNeighborsClassifier().fit(codes[:450], labels[:450]).score(codes[450:], labels[450:])
        for codes in (
            model.encode(rows),
            TFLiteEncoder.load(exported("table", "int8")).encode(rows),
        )
    ]
    assert accuracies[1] > max(0.9, accuracies[0] - 0.01)


@pytest.mark.parametrize("name", INPUTS)
def test_int8_only_has_one_row_and_no_float(name, exported):
    export = exported(name, "int8-only")
    interpreter = Interpreter(model_path=str(export.path))
    for (end,) in (interpreter.get_input_details(), interpreter.get_output_details()):
        assert (end["dtype"], end["shape_signature"][0]) == (np.int8, 1)
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details()} == {np.int8, np.int32}
    assert {op["op_name"] for op in interpreter._get_ops_details()} == set(export.operations)


def kernel_bytes(export):
    tensors = Interpreter(model_path=str(export.path)).get_tensor_details()
    return min(
        tensor["shape"].prod() * np.dtype(tensor["dtype"]).itemsize
        for tensor in tensors
        if tensor["shape"].tolist() == [128, 128]
    )


def test_weights_shrink(exported):
    full = exported("table", "float32")
    for kind, factor in {"float16": 2, "dynamic-range": 4, "int8": 4, "int8-only": 4}.items():
        export = exported("table", kind)
        assert kernel_bytes(export) * factor == kernel_bytes(full)
        assert export.size < full.size / factor + 12_000  # the graph, and a scale for each unit


def test_weights_are_aligned(exported):
    content = np.fromfile(exported("image", "int8").path, "uint8")
    model = schema.Model.GetRootAs(content)
    buffers = [model.Buffers(index) for index in range(model.BuffersLength())]
    starts = [b.DataAsNumpy().ctypes.data - content.ctypes.data for b in buffers if b.DataLength()]
    assert {start % 16 for start in starts} == {0}


def test_the_description_tells_an_app_what_it_needs(cases, exported, frame):
    model, _ = cases("table")
    export = exported("table", "int8")
    facts = json.loads(export.description_path.read_text())
    assert facts["input"] == {"name": "features", "dtype": "float32", "shape": [None, 5]}
    assert facts["output"] == {"name": "code", "dtype": "float32", "shape": [None, 8]}
    assert [column["name"] for column in facts["columns"]] == list(frame[0])
    assert set(facts["columns"][0]["categories"]) == {"red", "tan", "ash"}
    assert facts["classes"] == sorted(set(frame[1]))
    assert facts["distance"] == "euclidean"
    assert facts["operations"] == list(export.operations)
    assert facts["code_space"] == export.code_space == model.code_space()
    assert export.code_space.encode() in export.path.read_bytes()
    assert export.size == export.path.stat().st_size
    assert 0 < export.error < 0.05
    assert export.latency > 0


@pytest.mark.parametrize("kind", ["int8", "int8-only"])
def test_no_calibration_row_is_stored(kind, cases, exported):
    model, rows = cases("sequence")
    content = exported("sequence", kind).path.read_bytes()
    for row in (*rows[:300], *model.scaling(rows[:300]).numpy()):
        assert row.tobytes()[:8] not in content


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_export_is_silent_and_leaves_the_model_alone(cases, frame, tmp_path, capfd):
    model, rows = cases("table")
    before = model.code_space(), model.encode(rows)
    capfd.readouterr()
    export = export_tflite(model, tmp_path / "new" / "a.tflite", "int8", frame[0])
    assert capfd.readouterr() == ("", "")
    assert sorted(export.path.parent.iterdir()) == [export.path, export.description_path]
    assert model.code_space() == before[0]
    np.testing.assert_array_equal(model.encode(rows), before[1])


@pytest.mark.parametrize(("alias", "kind"), [(None, "float32"), ("dynamic", "dynamic-range")])
def test_aliases(alias, kind, cases, exported, tmp_path):
    export = export_tflite(cases("table")[0], tmp_path / "a.tflite", alias)
    assert export.quantize == kind
    assert export.path.read_bytes() == exported("table", kind).path.read_bytes()


def test_threads_can_export_at_once(cases, tmp_path, capfd):
    model = cases("table")[0]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda name: export_tflite(model, tmp_path / name), "ab")
    assert first.path.read_bytes() == second.path.read_bytes()
    os.write(2, b"still open")
    assert capfd.readouterr().err == "still open"
