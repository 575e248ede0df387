import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.training.splits import folds, folds_in_time, nested, split, split_in_time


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


def test_time_order_keeps_the_latest_rows_for_the_test():
    assert [part.tolist() for part in split_in_time(5, 0, 0.01)] == [[0, 1, 2, 3], [], [4]]
    with pytest.raises(ValueError, match="none of the 2 rows is left for training"):
        split_in_time(2)
    days = np.repeat(["mon", "tue", "wed"], [3, 1, 2])
    found = [(a.tolist(), b.tolist()) for a, b in folds_in_time(6, days, 2)]
    assert found == [([0, 1, 2], [3]), ([0, 1, 2, 3], [4, 5])]
    with pytest.raises(ValueError, match="at least 4 rows or groups, but there are 3"):
        next(folds_in_time(6, days, 3))


def test_nested_sets_keep_every_class_and_the_proportions():
    labels = np.repeat(["a", "b", "c"], [82, 18, 2])
    sets = nested(labels, np.arange(2, 102), [0.01, 0.5, 1], None, seed=0)
    counts = [np.unique(labels[rows], return_counts=True)[1].tolist() for rows in sets]
    assert counts == [[1, 1, 1], [40, 9, 1], [80, 18, 2]]
    assert set(sets[0]) < set(sets[1]) and sets[2].tolist() == list(range(2, 102))
