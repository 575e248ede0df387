import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.labels import find_classes, stratified_holdout, to_indices


@pytest.mark.parametrize(
    "labels, classes, indices",
    [
        ([7, 3, -1, 7], [3, 7], [1, 0, -1, 1]),
        ([1, -1, 1], [-1, 1], [1, 0, 1]),
        (np.array([0, -1, 1], object), [-1, 0, 1], [1, 0, 2]),
        ([2.0, np.nan, 1.0], [1, 2], [1, -1, 0]),
        (["b", None, "a", "", np.nan], ["a", "b"], [1, -1, 0, -1, -1]),
        (np.array([b"b", b"a"]), ["a", "b"], [1, 0]),
        ([True, False], [False, True], [1, 0]),
        ([[0, 1], [1, 0], [0, 0]], [0, 1], [1, 0, -1]),
        ([[5], [4]], [4, 5], [1, 0]),
        (pd.Series([2, None, 1], dtype="Int64"), [1, 2], [1, -1, 0]),
        (pd.Series(["x", None, "y"], dtype="category"), ["x", "y"], [0, -1, 1]),
        (pd.Series([2, -1, 1], dtype="Int64"), [1, 2], [1, -1, 0]),
        ([-1.0, 0.0, 1.0], [-1, 0, 1], [0, 1, 2]),
        (pd.Series([1, "a"]), ["1", "a"], [0, 1]),
    ],
)
def test_every_spelling_of_labels(labels, classes, indices):
    found = find_classes(labels)
    assert found.tolist() == classes
    assert to_indices(labels, found).tolist() == indices


@pytest.mark.parametrize(
    "labels, cause", [([0.5, 1.0], "continuous"), ([[1, 1], [0, 1]], "one-hot"), ([np.inf], "inf")]
)
def test_what_is_not_a_class_is_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        find_classes(labels)


@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=8), st.floats(0.05, 0.9), st.integers(0, 99)
)
def test_a_holdout_takes_each_class_to_within_a_row_and_never_whole(sizes, share, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = np.bincount(labels, stratified_holdout(labels, share, seed))
    assert (np.abs(held - share * np.array(sizes)) < 1 + 1e-9).all()
    assert (held < sizes).all()
