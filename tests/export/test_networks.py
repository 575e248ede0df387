"""Exports of the networks whose code is a prediction, or the distances to a map's units."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from aezoo import MLP, SOM, TimeDelay
from aezoo.export import ExportError, TFLiteEncoder, export_saved_model, export_tflite
from aezoo.export.serving.loader import served

X = np.random.default_rng(0).uniform(-1, 1, (300, 2)).astype("float32")

PROGRAM = r"""
#include <stdio.h>
#include "m.tflite.h"
int main(void) {
    int8_t output[M_CODE_DIM] = {-128, 127};
    float code[M_CODE_DIM];
    m_dequantize(output, code);
    return printf("%.9g %.9g", code[0], code[1]) < 0;
}
"""


def test_int8_files_predict_in_the_targets_units_and_are_judged_by_their_spread(tmp_path):
    model = MLP([6], seed=0)
    model.adapt(X, X * [1, 1e-3] + [1e4, 0])
    expected = model.encode(X)
    for kind in ("int8", "int8-only"):
        export = export_tflite(model, tmp_path / "m.tflite", kind, X, c_array=True, overwrite=True)
        errors = TFLiteEncoder.load(export.path).encode(X) - expected
        assert (np.abs(errors).max(axis=0) < [0.02, 2e-5]).all()
        assert 1e-3 < export.error < 0.03
    facts = json.loads(export.description_path.read_text())
    assert facts["code_holds"] == "prediction"
    if shutil.which("cc"):
        command = ["cc", "-xc", "-std=c99", "-Wall", "-Werror", "-I.", "-", "-lm", "-o", "m"]
        subprocess.run(command, input=PROGRAM.encode(), cwd=tmp_path, check=True)
        printed = subprocess.run(tmp_path / "m", capture_output=True, check=True).stdout.split()
        scaled = (np.array([[-128, 127]]) - facts["output"]["zero_point"]) * facts["output"][
            "scale"
        ]
        np.testing.assert_allclose(np.float32([printed]), model.unscaling(scaled), rtol=1e-5)
    with pytest.raises(ValueError, match="needs a model that classifies"):
        export_saved_model(model, tmp_path / "serving", signatures="class")


def test_a_detrended_file_adds_each_windows_level_in_float(tmp_path):
    series = np.sin(np.arange(200)) + np.arange(200)
    model = TimeDelay(3, [4], detrend=True, seed=0)
    model.adapt(series)
    export = export_tflite(model, tmp_path / "m.tflite", "int8", series)
    later = model.windows(series + 5000)[0]
    np.testing.assert_allclose(
        TFLiteEncoder.load(export.path).encode(later), model.encode(series) + 5000, atol=0.03
    )


def test_a_map_serves_its_winners_and_refuses_a_file_that_would_lose_them(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = SOM((15, 15), rescale=False, seed=0)
    model.fit(frame, verbose=0)
    export = export_saved_model(model, tmp_path / "serving", signatures="winner")
    with served(export.path) as predict:
        winners = predict("winner_from_columns", {"a": X[:, 0], "b": X[:, 1]})["winner"]
    np.testing.assert_array_equal(winners, model.winners(frame))
    assert export_tflite(model, tmp_path / "m.tflite", "float16").error < 0.01
    with pytest.raises(ExportError, match="256 levels, so choose 'float16'"):
        export_tflite(model, tmp_path / "int8.tflite", "int8", frame)
    with pytest.raises(ValueError, match="only if the model scales them"):
        model.encode(frame.mask(frame > 0.9))
