import numpy as np
import pytest

from aezoo.tables import infer_schema, to_features
from aezoo.training.data import find_groups, read_data

MICE = {"MouseID", "Genotype", "Treatment", "Behavior"}


@pytest.mark.parametrize(
    ("name", "label", "shape", "classes", "left_out", "test", "test_rows"),
    [
        ("letter-recognition.data", 1, (20000, 16), 26, set(), None, None),
        ("sat.trn", "last", (4435, 36), 6, set(), "sat.tst", 2000),
        ("pendigits.tra", 17, (7494, 16), 10, set(), "pendigits.tes", 3498),
        ("spambase.data", -1, (4601, 57), 2, set(), None, None),
        ("winequality-white.csv", "quality", (4898, 11), 7, set(), "winequality-red.csv", 1599),
        ("adult.data", -1, (32561, 14), 2, set(), "adult.test", 16281),
        ("Data_Cortex_Nuclear.csv", "class", (1080, 77), 8, MICE, None, None),
        ("Dry_Bean_Dataset.csv", "class", (13611, 16), 7, set(), None, None),
        ("golub_72x7129.csv", "cancer", (72, 7129), 2, {"patient"}, None, None),
    ],
)
def test_only_the_label_needs_naming(
    public_data, name, label, shape, classes, left_out, test, test_rows
):
    data = read_data(public_data / "tabular" / name, label=label)
    training = data.take(np.random.default_rng(0).random(len(data)) < 0.7)
    schema = infer_schema(training.x, training.y)
    assert set(schema.left_out) == left_out
    assert (to_features(data.x, schema).shape, len(set(data.y))) == (shape, classes)
    groups, column, _ = find_groups(data)
    assert np.bincount(groups).tolist() == [15] * 72 if left_out is MICE else column is None
    if groups is not None and column is None:  # letter, spambase and wine repeat rows
        assert groups.max() + 1 == len(data.x.drop_duplicates())
    if test:
        later = read_data(public_data / "tabular" / test, schema=schema, classes=np.unique(data.y))
        assert to_features(later.x, schema).shape == (test_rows, shape[1])
        assert set(later.y) <= set(data.y)


def test_the_two_bean_files_agree(public_data):
    quoted = read_data(public_data / "tabular" / "Dry_Bean_Dataset.csv")
    local = read_data(public_data / "tabular" / "Dry_Bean_Dataset_semicolon.csv")
    schema = infer_schema(quoted.x)
    expected = to_features(quoted.x, schema)
    np.testing.assert_allclose(to_features(local.x, schema), expected, rtol=1e-6)
    np.testing.assert_array_equal(local.y, quoted.y)
