"""The search in large data against brute force."""

import gc
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from aezoo import shifts
from aezoo.fitting.targets import Targets
from aezoo.shifts import Reference, Samples, index, reference
from aezoo.shifts.scan import Scan

ROWS, HELD_OUT = 8000, 300


def made(kind):
    generator = np.random.default_rng(0)
    count = ROWS + HELD_OUT
    y = generator.integers(0, 1000 if kind == "many classes" else 2, count)
    x = generator.normal(size=(count, 64 if kind == "isotropic" else 3))
    if kind == "wide":
        x = x @ generator.normal(size=(3, 160)) + 0.2 * generator.normal(size=(count, 160))
    elif kind == "duplicates":
        x = np.round(2 * x)
    elif kind == "collapsed":
        x = 0 * x
    elif kind == "far apart":
        x += 3000 * y[:, None]
    elif kind == "offset":
        x = 1e-3 * x + 1e6
    elif kind == "zeros":
        x[::500] = 0
    elif kind == "apart":
        x += 4 * y[:, None]
    return Samples(x, x, y)


def recall(found, queries, among, rivals, metric):
    """By distance, since equally near points are equally right."""
    every = cdist(queries.positions, among.positions, metric)
    every[np.isnan(every)] = 1
    every[(queries.labels[:, None] == among.labels) == rivals] = np.inf
    true = np.where(found.rows >= 0, np.take_along_axis(every, found.rows, axis=1), np.inf)
    np.testing.assert_allclose(found.distances, true, rtol=1e-2, atol=1e-6)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found.rows)
    k = found.rows.shape[1]
    return (true <= np.partition(every, k - 1, axis=1)[:, [k - 1]] * (1 + 1e-6)).mean()


@pytest.mark.parametrize(
    "kind, metric, approximate",
    [
        ("apart", "euclidean", True),
        ("wide", "sqeuclidean", True),
        ("zeros", "cosine", True),
        ("duplicates", "euclidean", True),
        ("offset", "euclidean", True),
        ("far apart", "euclidean", False),
        ("isotropic", "euclidean", False),
        ("collapsed", "euclidean", False),
        ("many classes", "euclidean", False),
    ],
)
def test_recall_for_rows_that_the_index_has_not_seen(kind, metric, approximate):
    samples = made(kind)
    queries, among = samples.take(slice(HELD_OUT)), samples.take(slice(HELD_OUT, None))
    state = Reference.of(among, metric)
    for rivals in (False, True):
        found = state.search(queries, among, 5, rivals)
        assert recall(found, queries, among, rivals, metric) >= 0.95
    assert (state.searches.indexes[among].effort(5, False) is not None) == approximate


def test_small_data_and_other_metrics_are_searched_exactly():
    samples = made("apart")
    for among, metric in [(samples, "cityblock"), (samples.take(slice(5000)), "euclidean")]:
        state, queries = Reference.of(among, metric), among.take(slice(50))
        assert recall(state.rivals(queries, 5), queries, among, True, metric) == 1
        assert not state.searches.indexes


@pytest.mark.parametrize("k", [1, 7, 1100])
def test_a_scan_is_exact_even_where_float32_products_are_not(k):
    x = np.random.default_rng(0).normal(size=(2013, 3)).astype("float32")
    y = np.sort(np.arange(2013) % 2)
    x[y == 1] += 3000
    every = cdist(x[::20], x, "sqeuclidean")
    every[y[::20, None] != y] = np.inf
    squares, rows = Scan(x, y).nearest(x[::20], y[::20], k, rivals=False)
    np.testing.assert_allclose(squares, np.sort(every)[:, :k], rtol=1e-5)
    np.testing.assert_array_equal(rows < 0, np.isinf(squares))


def test_tiny_absent_and_lone_classes():
    x = made("apart").positions
    among = Samples(x, x, np.append([1, 1, 1], np.zeros(len(x) - 3, int)))
    state, queries = Reference.of(among), Samples(x[:3], x[:3], np.array([1, 0, 7]))
    assert (state.neighbors(queries, 5).rows >= 0).sum(axis=1).tolist() == [2, 5, 0]
    assert (state.rivals(queries, 5).rows >= 0).sum(axis=1).tolist() == [5, 3, 5]
    assert state.rivals(queries.take(slice(0)), 5).rows.shape == (0, 5)
    np.testing.assert_array_equal(shifts.AwayFromRivals()(x, np.zeros(len(x), int)), x)


def test_values_that_are_not_finite_are_named():
    samples = made("apart")
    samples.positions[-1, 0] = np.nan
    with pytest.raises(ValueError, match="contains NaN"):
        shifts.ToNeighbors()(samples.positions, samples.labels)


def test_a_seed_fixes_the_result_whichever_rows_come_together():
    among = made("wide")
    whole = Reference.of(among, seed=3).neighbors(among, 5).rows
    part = Reference.of(among, seed=3).neighbors(among.take(slice(100, 900)), 5).rows
    np.testing.assert_array_equal(part, whole[100:900])
    assert (whole != np.arange(len(among))[:, None]).all()


@pytest.mark.parametrize(
    "shift, indexes",
    [
        (shifts.ToCenter(centers=2), 0),
        (shifts.ToMergedCluster(), 1),
        (shifts.ToNeighbors() + shifts.AwayFromRivals(), 1),
        (shifts.ToNeighbors() + shifts.AwayFromRivals(metric="cosine"), 2),
        (shifts.ToBetterNeighbor(centers=2), 2),
    ],
)
def test_targets_agree_with_exact_ones_and_index_once_for_all_blocks(shift, indexes, monkeypatch):
    samples, built = made("apart").take(slice(3000)), []
    x, y = samples.values.astype("float32"), samples.labels

    def columns():
        targets = Targets(shift, x, y, seed=0)
        targets.count_problematic = True
        return targets(x, y)

    exact = columns()
    monkeypatch.setattr(index, "EXACT_ROWS", 100)
    monkeypatch.setattr("aezoo.fitting.targets._BLOCK_VALUES", 3000)
    monkeypatch.setattr(reference, "Index", lambda *given: built.append(1) or index.Index(*given))
    found = columns()
    assert len(built) == indexes
    # One miss among the ten rows behind a target changes it.
    assert np.isclose(found["target"], exact["target"], atol=1e-5).all(axis=1).mean() > 0.75
    assert (found["problematic"] == exact["problematic"]).mean() > 0.99


def test_an_index_goes_with_its_points():
    samples = made("apart")
    state = Reference.of(samples)
    state.search(samples.take(slice(5)), samples.take(slice(6000)), 1)
    gc.collect()
    assert not state.searches.indexes


def test_a_scan_holds_no_matrix_of_all_pairs():
    x = np.random.default_rng(0).normal(size=(12_000, 40)).astype("float32")
    tracemalloc.start()
    shifts.AwayFromRivals()(x, np.arange(len(x)) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x) ** 2 * 4 / 4
