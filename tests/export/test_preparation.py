"""Logarithms and PCA in each export, through its own runtime."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import aezoo
from aezoo.export import export_saved_model, export_tflite
from aezoo.export.proof import relative_error
from aezoo.export.serving.loader import served
from aezoo.export.tflite import TFLiteEncoder
from aezoo.export.tflite.input_scaling import apply_scaling
from aezoo.export.tflite.kinds import KINDS

PROGRAM = r"""
#include <stdio.h>
#include "small.tflite.h"

int main(void) {
    float features[SMALL_FEATURE_COUNT];
    int8_t input[SMALL_INPUT_COUNT];
    while (fread(features, sizeof features, 1, stdin)) {
        small_quantize(features, input);
        fwrite(input, sizeof input, 1, stdout);
    }
    return !small_tflite[4] || !small_columns[0] || !small_classes[0];
}
"""


@pytest.fixture(scope="module")
def case():
    """A model, its training rows, and later rows with zeros, negatives, gaps and a new category."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    frame = pd.DataFrame(
        {
            "price": rng.lognormal(labels, 2),
            "color": np.array(["red", "tan", "ash"])[labels + rng.integers(2, size=200)],
            "count": rng.negative_binomial(1, 0.2, 200),
            "narrow": rng.normal(1e5, 1, 200),
            "far": rng.normal(1e6, 1, 200),
            "tail": np.append(rng.normal(size=199), 500),
        }
    )
    model = aezoo.DiscriminantAutoencoder(6, (), log=["price", "count", "narrow"], pca=6, seed=0)
    model.adapt(frame, labels)
    rows = model.features(frame)
    later = rows[:8].copy()
    later[:4, 0], later[4, 1], later[5, 2] = [0, -0.01, 1e-9, np.nan], -1, -1
    return model, rows, later


@pytest.mark.parametrize("kind", KINDS)
def test_every_tflite_kind(kind, case, tmp_path):
    model, rows, later = case
    export = export_tflite(model, tmp_path / "small.tflite", kind, rows, c_array=True)
    encoder = TFLiteEncoder.load(export.path)
    error = relative_error(encoder.encode(later), model.code_of(later).numpy())
    assert error < min(KINDS[kind].tolerance, 0.05)
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(row.tobytes() in written for row in (*rows, *model.scaling(rows).numpy()))
    if kind != "int8-only":
        return

    facts, scaled = encoder.description, model.scaling(later).numpy()
    np.testing.assert_allclose(apply_scaling(facts["input_scaling"], later), scaled, atol=1e-4)
    if not shutil.which("cc"):
        pytest.skip("there is no cc")
    strict = ["-xc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    command = ["cc", *strict, "-I", tmp_path, "-", "-lm", "-o", tmp_path / "program"]
    subprocess.run(command, input=PROGRAM.encode(), check=True)
    printed = subprocess.check_output(tmp_path / "program", input=later.tobytes())
    levels = np.clip(scaled / facts["input"]["scale"] + facts["input"]["zero_point"], -128, 127)
    np.testing.assert_allclose(np.frombuffer(printed, "int8"), levels.ravel(), atol=0.51)


def test_every_answer_of_a_saved_model(case, tmp_path):
    model, _, later = case
    export = export_saved_model(model, tmp_path, signatures=["reconstruction", "novelty"])
    expected = {
        ("serving_default", "code"): model.code_of(later),
        ("reconstruction", "reconstruction"): model(later),
        ("novelty", "novelty"): model.novelty_of(later),
    }
    with served(export.path) as predict:
        for (signature, output), values in expected.items():
            answer = predict(signature, {"features": later})[output]
            np.testing.assert_allclose(answer, values, rtol=1e-4, atol=1e-4)
