"""Tables as people publish them go through the whole job with only their label named."""

import numpy as np
import pytest

from aezoo.training import evaluate, train


@pytest.mark.parametrize(
    "name, label, other, rows, accuracy",
    [
        ("adult.data", "last", "adult.test", 16281, 0.8),
        ("sat.trn", 37, "sat.tst", 2000, 0.8),
        ("pendigits.tra", -1, "pendigits.tes", 3498, 0.9),
    ],
)
def test_a_table_trains_and_its_test_file_evaluates(
    public_data, shallow, tmp_path, name, label, other, rows, accuracy
):
    folder = public_data / "tabular"
    run = train(folder / name, tmp_path / "run", 8, label=label, epochs=2, preset=shallow)
    found = evaluate(run, folder / other, reference=folder / name, quick=True)
    assert len(run.encode(folder / other)) == rows
    assert found.scores["knn"]["value"] > accuracy
    assert evaluate(run, folder / name).protocol == "recorded"


def test_the_two_dry_bean_files_give_the_same_codes(public_data, shallow, tmp_path):
    quoted, semicolons = sorted((public_data / "tabular").glob("Dry_Bean*"))
    run = train(quoted, tmp_path / "run", 4, label="class", epochs=2, preset=shallow)
    np.testing.assert_allclose(run.encode(quoted), run.encode(semicolons), atol=1e-3)


def test_the_mice_are_split_by_mouse(public_data, tmp_path):
    mice = public_data / "tabular" / "Data_Cortex_Nuclear.csv"
    run = train(mice, tmp_path / "run", 8, label="class", epochs=20)
    knn = run.metrics["test"]["knn"]
    assert knn["rows"] == 15 * knn["units"] and knn["value"] < 0.95
    assert len(run.model.schema.columns) == 77
