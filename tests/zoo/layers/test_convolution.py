import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from aezoo.layers import Conv2D, Conv2DTranspose

pairs = st.tuples(st.integers(1, 4), st.integers(1, 4))


def assert_same(ours, theirs, x):
    """In value, and in the gradients of the input and of the weights."""
    results = []
    for network in (ours, theirs):
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = network(x, training=True)
            loss = tf.reduce_sum(tf.sin(outputs))
        results.append([outputs, *tape.gradient(loss, [x, *network.weights])])
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(got), expected, atol=2e-4)
    np.testing.assert_allclose(ours(x), results[1][0], atol=1e-4)
    assert tuple(ours.compute_output_shape(x.shape)) == tuple(results[1][0].shape)


@given(pairs, pairs, st.sampled_from(["same", "valid"]), st.integers(1, 4), st.integers(1, 2))
def test_the_convolution_is_kerass(size, strides, padding, channels, pool):
    x = tf.random.stateless_normal((3, 13, 10, channels), (1, 2))
    start = {"bias_initializer": keras.initializers.RandomNormal(seed=0), "activation": "tanh"}
    ours = Conv2D(5, size, strides, padding, pool=pool, **start)
    theirs = keras.Sequential(
        [keras.layers.Conv2D(5, size, strides, padding, **start), keras.layers.MaxPooling2D(pool)]
    )
    ours(x), theirs(x)
    theirs.set_weights(ours.get_weights())
    assert_same(ours, theirs, x)


@given(pairs, st.booleans(), st.sampled_from(["same", "valid"]), st.integers(1, 3))
def test_the_transposed_convolution_is_kerass(size, tiles, padding, filters):
    x = tf.random.stateless_normal((3, 2, 3, 4), (1, 2))
    start = {"bias_initializer": keras.initializers.RandomNormal(seed=0), "activation": "tanh"}
    arguments = (filters, size, size if tiles else 1, padding)
    ours, theirs = (
        kind(*arguments, **start) for kind in (Conv2DTranspose, keras.layers.Conv2DTranspose)
    )
    ours(x), theirs(x)
    theirs.set_weights(ours.get_weights())
    assert_same(ours, theirs, x)


def test_a_pool_of_nothing_is_refused():
    with pytest.raises(ValueError, match="`pool` must be"):
        Conv2D(1, 1, pool=0)
