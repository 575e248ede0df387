import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.training.sizing import Sizes, Sizing, Trial
from aezoo.training.sizing.masks import strongest
from aezoo.training.sizing.redundancy import substitute

seeds = st.integers(0, 2**31)


def substituted(values, found, centered):
    mean = values.mean(axis=0) * centered
    return (values - mean)[:, found.kept] @ found.mix + mean


@given(seeds, st.integers(1, 6), st.booleans())
def test_units_go_as_a_search_by_least_squares_would_drop_them(seed, keep, centered):
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(60, 12)) @ generator.normal(size=(12, 7)) + 2
    outgoing = generator.normal(size=(7, 3))

    def rebuilt(kept):
        design = np.c_[values[:, kept], np.full(60, float(centered))]
        return design @ np.linalg.lstsq(design, values)[0]

    kept = list(range(7))
    while len(kept) > keep:
        options = [[unit for unit in kept if unit != lost] for lost in kept]
        kept = min(options, key=lambda rest: np.square((rebuilt(rest) - values) @ outgoing).sum())
    found = substitute(values, outgoing, keep, centered)
    assert found.kept.tolist() == kept
    np.testing.assert_allclose(substituted(values, found, centered), rebuilt(kept), atol=1e-2)


def test_copies_constants_and_dead_units_go_first_and_cost_nothing():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    values = np.stack([a, np.zeros(50), 3 * a, np.full(50, 5), 0.1 * b], axis=1)
    found = substitute(values, np.ones((5, 2)), 2, centered=True)
    np.testing.assert_allclose(substituted(values, found, True), values, atol=1e-3)
    assert len(substitute(np.zeros((1, 4)), np.ones((4, 1)), 2, centered=True).kept) == 2


@given(seeds, st.integers(2, 36), st.floats(1e-3, 1e3))
def test_the_strongest_weights_by_their_formula_at_any_scale(seed, count, scale):
    generator = np.random.default_rng(seed)
    kernels = [generator.normal(size=shape) for shape in [(5, 6), (6, 1)]]
    scores = [[w**2 / np.square(k[abs(k) >= abs(w)]).sum() for w in k.flat] for k in kernels]
    least = sorted(np.concatenate(scores))[-count]
    masks = strongest([kernels[0], scale * kernels[1]], count)
    assert [mask.ravel().tolist() for mask in masks] == [[s >= least for s in k] for k in scores]
    assert all(mask.any() for mask in masks)


def trial(code_dim, weights, error, standard_error=0.01):
    return Trial("anew", Sizes((), (), code_dim), weights, error, standard_error, None)


@pytest.mark.parametrize(("tolerance", "place"), [(None, 2), (0.0, 0), (0.005, 1), (1.0, 3)])
def test_the_choice_is_the_shortest_code_and_then_the_fewest_weights(tolerance, place):
    trials = [trial(8, 900, 0.06), trial(8, 10, 0.064), trial(4, 500, 0.07), trial(4, 99, 0.071, 1)]
    sizing = Sizing([*trials, trial(1, 1, np.inf)], "error rate", tolerance)
    assert sizing.best is trials[0] and sizing.chosen is trials[place]


def test_an_error_bar_that_ends_at_almost_zero_does_not_stretch_the_plot():
    trials = [trial(4, 100, 0.02, 0.02 - 4e-18), trial(4, 10, 0.5)]
    low, high = Sizing(trials, "error rate").plot().axes[0].get_ylim()
    assert 0.005 < low < 0.02 and 0.51 < high < 1
