import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine

import aezoo
from aezoo.layers import BatchNorm

generator = np.random.default_rng(0)


@given(st.integers(16, 40), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_a_full_batch_is_normalized_as_by_keras_and_sets_the_first_statistics(rows, shape):
    x = np.random.default_rng(rows).normal(3, 2, (rows, *shape)).astype("float32")
    layer, expected = BatchNorm("relu"), keras.layers.BatchNormalization()(x, training=True)
    np.testing.assert_allclose(layer(x, training=True), np.maximum(expected, 0), atol=1e-4)
    np.testing.assert_allclose(layer(x), np.maximum(expected, 0), atol=1e-4)


def test_a_last_batch_of_one_row_keeps_its_value_and_hardly_moves_the_statistics():
    layer, x = BatchNorm(), generator.normal(3, 2, (256, 4)).astype("float32")
    layer(x, training=True)
    before = layer(x)
    np.testing.assert_allclose(layer(x[:1], training=True), before[:1], atol=1e-5)
    np.testing.assert_allclose(layer(x), before, atol=0.03)


@pytest.mark.parametrize("batch_size", [1, 59])
def test_the_default_model_learns_in_batches_of_any_size(batch_size):
    x, y = load_wine(return_X_y=True)
    model = aezoo.DiscriminantAutoencoder(2, seed=0)
    model.compile()
    model.fit(x, y, batch_size, epochs=10, verbose=0)
    assert (model.classify(x) == y).mean() > 0.93


def test_a_small_spread_beside_a_large_mean_is_kept():
    x = np.random.default_rng(0).normal(1e4, 1, (64, 5)).astype("float32")
    np.testing.assert_allclose(np.std(aezoo.layers.BatchNorm()(x, training=True), 0), 1, atol=0.01)
