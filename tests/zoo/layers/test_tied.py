import keras
import numpy as np
import pytest

import aezoo
from aezoo.layers import TiedDense

X = np.random.default_rng(0).normal(size=(64, 6)).astype("float32")


@pytest.mark.parametrize("functional", [False, True])
def test_the_tie_survives_training_and_saving_in_anybodys_model(functional, tmp_path):
    dense, inputs = keras.layers.Dense(3, "tanh"), keras.Input((6,))
    if functional:
        model = keras.Model(inputs, TiedDense(dense)(dense(inputs)))
    else:
        model = keras.Sequential([inputs, dense, TiedDense(dense)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.save(tmp_path / "tied.keras")
    loaded = keras.saving.load_model(tmp_path / "tied.keras")
    loaded.fit(X, X, epochs=2, verbose=0)
    kernel, bias, output_bias = (weight.numpy() for weight in loaded.trainable_weights)
    assert not np.allclose(kernel, dense.kernel)
    np.testing.assert_allclose(
        loaded(X), np.tanh(X @ kernel + bias) @ kernel.T + output_bias, atol=1e-5
    )


@pytest.mark.parametrize("shape", [(17, 22), (11, 9, 3), (37, 2)])
def test_a_tied_linear_decoder_is_the_encoders_exact_transpose(shape):
    model = aezoo.Autoencoder(4, tied=True, activation=None, seed=0)
    model.build((None, *shape))
    x = np.random.default_rng(1).normal(size=(1, *shape)).astype("float32")
    code = np.array([[1.0, -2.0, 0.5, 3.0]], "float32")
    forward = np.sum(model.encoder_network(x) * code)
    assert np.sum(x * model.decoder_network(code)) == pytest.approx(forward, rel=1e-3)


def test_tying_to_an_unbuilt_layer_names_it():
    with pytest.raises(ValueError, match="'late', which has no kernel yet"):
        TiedDense(keras.layers.Dense(3, name="late"))(X)
