import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.training.splits import folds, split


@st.composite
def labeled(draw):
    generator = np.random.default_rng(draw(st.integers(0, 9999)))
    labels = np.repeat(np.arange(5), [60, 40, 9, 2, 1])
    groups = draw(
        st.sampled_from(
            [
                None,
                generator.integers(0, 25, len(labels)),
                10 * labels + generator.integers(0, 7, len(labels)),
            ]
        )
    )
    return labels, groups


@given(labeled(), st.integers(0, 99))
def test_a_split_is_a_partition_that_keeps_groups_whole_and_classes_in_training(data, seed):
    labels, groups = data
    parts = split(labels, groups, seed=seed)
    assert sorted(np.concatenate(parts)) == list(range(len(labels)))
    assert all(len(part) for part in parts)
    assert set(labels[parts.train]) == set(labels)
    assert set(np.flatnonzero(labels >= 3)) < set(parts.train)
    if groups is None:
        assert np.bincount(labels[parts.test])[:2].tolist() == [9, 6]
    else:
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


@given(labeled(), st.sampled_from([2, 5, None]))
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_folds_test_each_row_at_most_once_and_never_split_a_group(data, count):
    labels, groups = data
    units = np.arange(len(labels)) if groups is None else groups
    tested = []
    for train, test in folds(labels, groups, count):
        assert not set(units[train]) & set(units[test])
        tested += test.tolist()
    assert len(tested) == len(set(tested)) and (labels[tested] < 3).all()
    assert groups is not None or len(tested) == 109


def test_unlabeled_rows_stay_in_training():
    labels = np.array(["a", "b", None] * 20, object)
    parts = split(labels)
    assert None not in labels[np.concatenate(parts[1:])]
    assert len(parts.test) == 6
