import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.training.data import Data
from aezoo.training.evaluation import nearest_rows
from aezoo.training.evaluation.neighbors import average_precision_at_r, vote
from aezoo.training.evaluation.points import sample_rows, shared_classes

seeds = st.integers(0, 2**31)


@given(seeds, st.integers(1, 40), st.integers(1, 5))
def test_average_precision_follows_its_definition(seed, rows, classes):
    generator = np.random.default_rng(seed)
    queries, reference = generator.normal(size=(7, 3)), generator.normal(size=(rows, 3))
    truth, labels = generator.integers(classes, size=7), generator.integers(classes, size=rows)
    expected = []
    for query, own in zip(queries, truth, strict=True):
        hits = labels[np.argsort(np.linalg.norm(reference - query, axis=1))] == own
        count = hits.sum()
        total = sum(hits[: rank + 1].mean() for rank in range(count) if hits[rank])
        expected.append(total / count if count else np.nan)
    found = average_precision_at_r(queries, truth, reference, labels)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_collapsed_codes_rank_nothing_right_whatever_their_order():
    labels = np.array([0, 0, 1, 1])
    found = average_precision_at_r(np.ones((4, 2)), labels, np.ones((4, 2)), labels)
    assert found.tolist() == [0] * 4


def test_ranking_holds_no_matrix_of_all_pairs():
    points = np.random.default_rng(0).normal(size=(8000, 2)).astype("float32")
    labels = (points[:, 0] > 0).astype(int)
    tracemalloc.start()
    found = average_precision_at_r(points, labels, points, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 8000 * 4 / 2
    np.testing.assert_allclose(
        found[-3:], average_precision_at_r(points[-3:], labels[-3:], points, labels), atol=1e-4
    )


@given(seeds, st.integers(1, 5))
def test_the_vote_is_the_lowest_of_the_most_frequent(seed, voters):
    labels = np.random.default_rng(seed).integers(4, size=(30, voters))
    assert vote(labels).tolist() == [np.bincount(row).argmax() for row in labels]


@given(seeds, st.integers(1, 120))
def test_a_sample_keeps_each_class_within_a_row_of_its_share(seed, limit):
    labels = np.random.default_rng(seed).choice(3, 100, p=[0.8, 0.15, 0.05])
    rows = sample_rows(labels, limit, seed)
    assert len(np.unique(rows)) == min(limit, 100)
    due = np.bincount(labels, minlength=3) * len(rows) / 100
    assert np.abs(np.bincount(labels[rows], minlength=3) - due).max() <= 1


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([0, 1, 2], [-1, 1], [-1, 1]),
        ([-1, 1], [-1], [0]),
        ([1, 2], np.array(["2", None, "x"], object), [1, -1, 2]),
        (["a", "b"], None, [-1]),
    ],
)
def test_a_class_has_one_index_in_both_sets(first, second, expected):
    sets = [
        Data(np.zeros((size, 1)), None if labels is None else np.asarray(labels))
        for labels, size in ((first, len(first)), (second, len(expected)))
    ]
    assert shared_classes(*sets)[1][1].tolist() == expected


def test_nearest_rows_are_those_of_the_nearest_codes(model, reference, held_out):
    distances, rows = nearest_rows(model, held_out.x, reference, 3)
    every = np.linalg.norm(model.encode(held_out.x)[:, None] - model.encode(reference.x), axis=2)
    np.testing.assert_array_equal(rows, np.argsort(every)[:, :3])
    np.testing.assert_allclose(distances, np.sort(every)[:, :3], atol=1e-4)
    with pytest.raises(ValueError, match="has 2 rows, too few to find the 3 nearest"):
        nearest_rows(model, held_out.x, reference.x[:2], 3)
