"""Each shift and rule against a slow version that reads like the thesis."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from aezoo import shifts
from aezoo.shifts import Samples, search

metrics = st.sampled_from(["euclidean", "cosine", "cityblock", "chebyshev"])
ks = st.integers(1, 9)


@st.composite
def labeled_points(draw):
    """Three classes: one of them may have a single point, and `k` may exceed any of them."""
    generator = np.random.default_rng(draw(st.integers(0, 10_000)))
    labels = np.repeat([0, 1, 2], [draw(st.integers(1, 12)) for _ in range(3)])
    generator.shuffle(labels)
    return generator.normal(size=(len(labels), 3)) + labels[:, None] * 0.5, labels


def ranked(x, i, allowed, k, metric):
    """The k nearest allowed rows to row i, and their distances."""
    distances = cdist(x[[i]], x, metric)[0]
    rows = [j for j in np.argsort(distances) if allowed[j] and j != i][:k]
    return np.array(rows, int), distances[rows]


def toward(x, i, rows, strength):
    return x[i] + strength * (x[rows].mean(axis=0) - x[i]) if len(rows) else x[i]


def problematic(shift, x, labels):
    samples = Samples(x, x, labels)
    return shift.problematic(samples, shift.prepare(samples))


@given(labeled_points(), st.floats(0, 1))
def test_to_center(data, strength):
    x, y = data
    expected = [toward(x, i, np.flatnonzero(y == y[i]), strength) for i in range(len(x))]
    np.testing.assert_allclose(shifts.ToCenter(strength)(x, y), expected, atol=1e-9)


@given(labeled_points(), ks, metrics)
def test_to_neighbors_away_from_rivals_and_their_sum(data, k, metric):
    x, y = data
    rows = range(len(x))
    pulled = np.array([toward(x, i, ranked(x, i, y == y[i], k, metric)[0], 0.3) for i in rows])
    pushed = np.array([toward(x, i, ranked(x, i, y != y[i], k, metric)[0], -0.2) for i in rows])
    pull = shifts.ToNeighbors(0.3, k=k, metric=metric)
    push = shifts.AwayFromRivals(0.2, k=k, metric=metric)
    np.testing.assert_allclose(pull(x, y), pulled, atol=1e-9)
    np.testing.assert_allclose(push(x, y), pushed, atol=1e-9)
    np.testing.assert_allclose((pull + push)(x, y), pulled + pushed - x, atol=1e-9)


@given(labeled_points(), ks, st.integers(1, 3), metrics)
def test_to_better_neighbor(data, k, count, metric):
    x, y = data
    moved = shifts.ToBetterNeighbor(0.4, k=k, count=count, metric=metric)(x, y)
    for i in np.flatnonzero(np.bincount(y)[y] != 2):  # two points tie for the center
        remoteness = cdist(x, [x[y == y[i]].mean(axis=0)], metric)[:, 0]
        better = [j for j in ranked(x, i, y == y[i], k, metric)[0] if remoteness[j] < remoteness[i]]
        np.testing.assert_allclose(moved[i], toward(x, i, better[:count], 0.4), atol=1e-9)


@given(labeled_points(), ks, metrics)
def test_every_rule(data, k, metric):
    x, y = data
    to_centers = cdist(x, [x[y == label].mean(axis=0) for label in range(3)], metric)
    own = to_centers[np.arange(len(x)), y]
    near = [ranked(x, i, y == y[i], k, metric)[1] for i in range(len(x))]
    rivals = [ranked(x, i, y != y[i], len(x), metric)[1] for i in range(len(x))]
    inside = np.array([(r <= n.max(initial=-1)).sum() for n, r in zip(near, rivals, strict=True)])
    to_near = np.array([n.mean() if len(n) else 0 for n in near])
    to_rivals = np.array([r[:k].mean() for r in rivals])

    def excess(values):
        return values - np.array([values[y == label].mean() for label in y])

    margins = {
        ("rival_center", None): own - np.where(np.eye(3)[y], np.inf, to_centers).min(axis=1),
        ("far_from_center", None): excess(own),
        ("far_from_center", 0.8): own - 0.8,
        ("far_from_neighbors", None): excess(to_near),
        ("far_from_neighbors", 0.8): to_near - 0.8,
        ("near_rivals", None): -excess(to_rivals),
        ("near_rivals", 0.8): 0.8 - to_rivals,
        ("any_rival", None): inside - 0.5,
        ("more_rivals", None): inside - np.array([len(n) for n in near]) - 0.5,
    }
    assert {rule for rule, _ in margins} == set(shifts.RULES)
    for (rule, threshold), margin in margins.items():
        shift = shifts.ToCenter(rule=rule, threshold=threshold, k=k, metric=metric)
        clear = np.abs(margin) > 1e-6
        np.testing.assert_array_equal(problematic(shift, x, y)[clear], margin[clear] > 0, rule)


@given(labeled_points())
def test_only_problematic_samples_move_when_asked(data):
    x, y = data
    shift = shifts.ToNeighbors(only_problematic=True)
    expected = np.where(problematic(shift, x, y)[:, None], shifts.ToNeighbors()(x, y), x)
    np.testing.assert_allclose(shift(x, y), expected)


LINE = np.array([[0.0], [1], [4], [6], [20], [21], [30], [33]])


def test_several_centers_keep_a_class_in_its_clusters():
    moved = shifts.ToCenter(1.0, centers=2)(LINE, [0] * 8)
    assert moved.ravel().tolist() == [2.75] * 4 + [26] * 4
    assert shifts.ToCenter(1.0, centers=50)(LINE, [0] * 8).tolist() == LINE.tolist()


def test_a_better_neighbor_is_in_the_samples_own_cluster():
    moved = shifts.ToBetterNeighbor(1.0, centers=2, k=7)(LINE, [0] * 8)
    assert moved.ravel().tolist() == [1, 4, 4, 4, 21, 30, 30, 30]


@pytest.mark.parametrize(
    "rounds, expected",
    [(1, [0.5, 0.5, 5, 5, 20.5, 20.5, 31.5, 31.5]), (2, [2.75] * 4 + [26] * 4), (9, [14.375] * 8)],
)
def test_clusters_merge_pairwise_with_each_round_and_each_refresh(rounds, expected):
    labels = np.zeros(8, int)
    assert shifts.ToMergedCluster(1.0, rounds=rounds)(LINE, labels).ravel().tolist() == expected
    shift, samples = shifts.ToMergedCluster(1.0), Samples(LINE, LINE, labels)
    offsets = shift.offsets(samples, shift.prepare(samples, refreshes=rounds - 1))
    assert (LINE + offsets).ravel().tolist() == expected


def test_the_most_remote_sample_chooses_its_partner_first():
    moved = shifts.ToMergedCluster(1.0)([[0.0], [2], [3], [10]], [0] * 4)
    assert moved.ravel().tolist() == [1, 1, 6.5, 6.5]


def test_a_duplicate_is_a_neighbor_but_the_sample_itself_is_not():
    moved = shifts.ToNeighbors(1.0, k=2)([[1.0], [1], [5]], [0, 0, 0])
    assert moved.ravel().tolist() == [3, 3, 1]


def test_unlabeled_points_neither_move_nor_pull_and_images_keep_their_shape():
    x = np.array([0, 4, 100], "uint8").reshape(3, 1, 1)
    assert shifts.ToCenter(0.5)(x, ["a", "a", None]).tolist() == [[[1]], [[3]], [[100]]]


def test_neighbors_are_found_by_position_but_values_are_moved():
    samples = Samples(np.array([[0.0], [1], [10]]), np.array([[0.0], [9], [1]]), np.zeros(3, int))
    shift = shifts.ToNeighbors(1.0, k=1)
    assert shift.offsets(samples, shift.prepare(samples)).ravel().tolist() == [10, 9, -10]


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "mahalanobis", "correlation"])
def test_blocks_do_not_change_the_result(metric, monkeypatch):
    x = np.random.default_rng(0).normal(size=(60, 4))
    x[0] = 1  # has no correlation with anything
    shift = shifts.ToNeighbors(metric=metric) + shifts.ToMergedCluster(metric=metric)
    whole = shift(x, np.arange(60) % 2)
    monkeypatch.setattr(search, "_BLOCK_CELLS", 100)
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(shift(x, np.arange(60) % 2), whole)


@keras.saving.register_keras_serializable("tests")
class ToOrigin(shifts.Shift):
    def __init__(self, origin, **kwargs):
        super().__init__(**kwargs)
        self.origin = origin

    def direction(self, samples, reference):
        return self.origin - samples.values


def test_shifts_serialize_with_a_users_own():
    shift = ToOrigin(3.0, strength=0.1) + shifts.ToBetterNeighbor(count=2, k=3, metric="cityblock")
    twin = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(shift))
    assert repr(twin) == repr(shift)
    np.testing.assert_array_equal(twin(LINE, [0] * 8), shift(LINE, [0] * 8))


@pytest.mark.parametrize(
    "arguments", [{"strength": 2}, {"k": 0}, {"rule": "odd"}, {"metric": "odd"}, {"centers": 1.5}]
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        shifts.ToCenter(**arguments)
