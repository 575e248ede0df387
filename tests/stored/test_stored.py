"""Run folders of every released format keep opening. Never regenerate them: add a new folder.

Each holds a small model, and in `expected.npz` some features with what it answered at release.
The exports and the report are left out, since `load_run` does not read them.
"""

from pathlib import Path

import keras
import numpy as np
import pytest

from aezoo.training import load_run
from aezoo.training.run_folder import FORMAT_VERSION

RUNS = sorted(path.parent for path in Path(__file__).parent.glob("format-*/*/manifest.json"))
NETWORKS = sorted(Path(__file__).parent.glob("format-*/networks/*.keras"))


def test_there_are_runs_of_the_present_format():
    assert any(run.parent.name == f"format-{FORMAT_VERSION}" for run in RUNS)


@pytest.mark.parametrize("folder", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_stored_run_answers_as_it_did_and_trains_on(folder):
    run, expected = load_run(folder), np.load(folder / "expected.npz")
    model, x = run.model, expected["x"]
    assert model.code_space() == run.manifest["code_space"]
    np.testing.assert_allclose(model.encode(x), expected["codes"], atol=1e-5)
    np.testing.assert_allclose(model.decode(expected["codes"]), expected["rebuilt"], atol=1e-3)
    np.testing.assert_array_equal(model.classify(x), expected["classes"])
    steps = int(model.optimizer.iterations)
    model.fit(x, expected["classes"], batch_size=len(x), verbose=0)
    assert int(model.optimizer.iterations) == steps + 1 > 1


def test_weights_of_format_1_load_into_a_new_model_with_the_same_arguments():
    folder = Path(__file__).parent / "format-1" / "table"
    old, expected = load_run(folder).model, np.load(folder / "expected.npz")
    model = type(old).from_config(old.get_config())
    model.schema = old.schema
    model.adapt(expected["x"], np.resize(old.classes_, len(expected["x"])))
    model.load_weights(folder / "model.keras")
    np.testing.assert_allclose(model.encode(expected["x"]), expected["codes"], atol=1e-5)


@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_stored_network_answers_as_it_did(path):
    model, expected = keras.saving.load_model(path), np.load(path.with_name("expected.npz"))
    codes = model.encode(expected[f"{path.stem} x"])
    np.testing.assert_allclose(codes, expected[f"{path.stem} codes"], atol=1e-5)
