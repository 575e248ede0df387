import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.layers import Scaling, TableScaling


def adapted(layer, x):
    layer.adapt(np.asarray(x, "float32"))
    return layer


@given(st.integers(0, 999), st.sampled_from([None, (0, 1), (-1, 1)]), st.integers(2, 300))
def test_a_table_comes_back_from_its_scaled_form_whatever_its_units(seed, value_range, rows):
    generator = np.random.default_rng(seed)
    sizes = 10.0 ** generator.integers(-6, 7, 4)
    x = np.column_stack([generator.normal(size=(rows, 3)), generator.lognormal(0, 3, rows)]) * sizes
    x = np.insert(x, 1, generator.integers(0, 3, rows), axis=1).astype("float32")
    layer = adapted(TableScaling(value_range, categories=[0, 3, 0, 0, 0]), x)
    scaled = np.asarray(layer(x))
    bottom, top = value_range or (-8, 8)
    assert scaled.shape == (rows, 7)
    assert bottom - 1e-3 <= scaled.min() and scaled.max() <= top + 1e-3
    assert (np.abs(np.asarray(layer.invert(scaled)) - x) <= 1e-4 * np.abs(x).max(axis=0)).all()


def test_ordinary_columns_are_standardized():
    x = np.random.default_rng(0).normal([5, -1e4], [0.1, 300], (500, 2))
    expected = (x - x.mean(axis=0)) / x.std(axis=0)
    np.testing.assert_allclose(adapted(TableScaling(), x)(x), expected, atol=1e-3)


def test_an_outlier_does_not_flatten_the_rest_of_its_column():
    x = np.append(np.random.default_rng(0).normal(size=999), 1e9)[:, None]
    assert np.asarray(adapted(TableScaling(), x)(x))[:-1].std() > 0.25


def test_missing_cells_become_the_median_and_unknown_categories_zeros():
    layer = adapted(
        TableScaling(categories=[0, 2, 0]), [[1, 0, np.nan], [2, 1, np.nan], [9, 1, np.nan]]
    )
    scaled = np.asarray(layer(np.array([[np.nan, np.nan, 4], [2, -1, np.nan]], "float32")))
    np.testing.assert_array_equal(scaled[0], scaled[1])
    assert scaled[0, 1:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("layer", [TableScaling(), Scaling((0, 1))])
def test_a_constant_column_cannot_move_the_code(layer):
    adapted(layer, [[7, 0], [7, 1]])
    scaled = np.asarray(layer(np.array([[7, 1], [1e9, 1]], "float32")))
    np.testing.assert_array_equal(scaled[0], scaled[1])
    assert np.asarray(layer.invert(scaled + 0.3))[:, 0].tolist() == [7, 7]


def test_sequences_scale_per_channel_and_know_their_range():
    x = np.random.default_rng(0).normal([0, 500], [1, 40], (50, 20, 2)).astype("float32")
    layer = adapted(Scaling(), x)
    np.testing.assert_allclose(np.asarray(layer(x)).std(axis=(0, 1)), 1, rtol=1e-4)
    x[3, 7, 0] = 100
    assert np.flatnonzero(layer.outside(x)).tolist() == [3]
