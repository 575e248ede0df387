import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import skew

from aezoo.layers import TableScaling

LARGEST = np.finfo("float32").max
SEEDS = st.integers(0, 2**16)


def adapted(*columns, **arguments):
    x = np.stack(columns, axis=1).astype("float32")
    scaling = TableScaling(**{"log": range(len(columns)), **arguments})
    scaling.adapt(x)
    return scaling, x


def standardized(values):
    return (values - values.mean()) / values.std()


@settings(max_examples=8)
@given(SEEDS, st.integers(-20, 20), st.sampled_from([1e-5, 1e-2, 1, 4]))
def test_a_positive_column_is_its_standardized_logarithm(seed, power, spread):
    values = np.random.default_rng(seed).lognormal(0, spread, 50) * 10.0**power
    scaling, x = adapted(values)
    np.testing.assert_allclose(scaling(x), standardized(np.log(x.astype("float64"))), atol=1e-4)


def test_counts_are_log1p_and_signed_values_keep_their_sign():
    counts = np.array([0, 0, 1, 1, 1, 2, 5, 40, 3000.0])
    signed = counts * [1, 1, -1, 1, 1, -1, 1, -1, 1]
    scaling, x = adapted(counts, signed)
    expected = [standardized(np.log1p(counts)), standardized(np.sign(signed) * np.log1p(counts))]
    np.testing.assert_allclose(scaling(x), np.transpose(expected), atol=1e-5)


@settings(max_examples=8)
@given(SEEDS, st.sampled_from([0, -1, 0.5]), st.sampled_from([None, (0, 1)]))
def test_every_later_value_is_finite_keeps_its_order_and_comes_back(seed, shift, value_range):
    values = np.random.default_rng(seed).lognormal(0, 2, 30)
    scaling, _ = adapted(values - values.min() + shift, value_range=value_range)
    later = np.array([-LARGEST, -1e9, -3, -0.1, 0, 0.1, 0.4, 2, 1e9, LARGEST], "float32")[:, None]
    scaled = scaling(later).numpy()
    assert np.isfinite(scaled).all() and (np.diff(scaled[:, 0]) > 0).all()
    np.testing.assert_allclose(scaling.invert(scaled)[1:-1], later[1:-1], rtol=1e-4, atol=1e-5)
    assert np.isfinite(scaling.invert(np.array([[-1e30], [1e30]], "float32"))).all()


def test_gaps_constants_and_empty_columns():
    nan = np.nan
    scaling, x = adapted([1, 10, nan, 1000], [7, 7, 7, 7], [nan] * 4, [0] * 4, [1e-44, 1, 3e38, 5])
    scaled = scaling(x).numpy()
    assert np.isfinite(scaled).all() and not scaled[:, 1:4].any()
    np.testing.assert_allclose(scaling.invert(scaled)[2, :4], [10, 7, 0, 0], rtol=1e-5)


def test_the_least_value_is_that_of_all_the_data_and_not_of_the_sample():
    scaling = TableScaling(log=[0])
    scaling.adapt(np.array([[10.0], [100], [1000]]), np.array([[0.01], [1000]]))
    steps = np.diff(scaling(np.array([[0.01], [0.1], [1], [10], [100]])).numpy()[:, 0])
    np.testing.assert_allclose(steps, steps[0], rtol=1e-4)


def test_the_rule_takes_the_columns_whose_skew_a_logarithm_mends():
    rng = np.random.default_rng(0)
    columns = {
        "income": rng.lognormal(10, 1, 500),
        "height": rng.normal(170, 10, 500),
        "visits": rng.negative_binomial(1, 0.05, 500),
        "flag": rng.random(500) < 0.05,
        "balance": rng.lognormal(0, 1, 500) - 2,
        "far": rng.lognormal(0, 1, 500) + 1e5,
    }
    scaling, x = adapted(*columns.values(), only_skewed=True)
    assert [name for name, s in zip(columns, skew(x), strict=True) if s <= 1] == ["height"]
    assert np.array(list(columns))[scaling.log_columns].tolist() == ["income", "visits"]
    plain, _ = adapted(*columns.values(), log=())
    others = [1, 3, 4, 5]
    assert np.array_equal(scaling(x).numpy()[:, others], plain(x).numpy()[:, others])


def test_a_category_has_no_logarithm():
    with pytest.raises(ValueError, match="indices of number columns"):
        adapted([0, 1], [1, 2], categories=[2, 0])
