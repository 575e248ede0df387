import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.datasets import load_wine

from aezoo import Autoencoder, Classifier
from aezoo.export import export_saved_model
from aezoo.optimizers import CosineAdam

X, Y = load_wine(return_X_y=True, as_frame=True)
NAMES = np.array(["barolo", "grignolino", "barbera"])[Y]


@pytest.fixture(scope="module")
def autoencoder():
    model = Autoencoder(6, (16,), seed=0)
    model.compile()
    model.fit(X, epochs=20, verbose=0)
    return model


@pytest.mark.parametrize("freeze", [False, True])
def test_it_starts_from_a_copy_and_leaves_the_original(autoencoder, freeze, tmp_path):
    codes, model = autoencoder.encode(X), Classifier(autoencoder, (8,), freeze=freeze)
    np.testing.assert_array_equal(model.encode(X), codes)
    model.compile(CosineAdam(0.02))
    model.fit(X[X.columns[::-1]], NAMES, epochs=20, verbose=0)
    assert (model.classify(X) == NAMES).mean() > 0.9
    assert np.array_equal(model.encode(X), codes) == freeze
    np.testing.assert_array_equal(autoencoder.encode(X), codes)
    assert autoencoder.encoder_network.trainable
    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(again.predict(X, verbose=0), model.predict(X, verbose=0))


@pytest.mark.parametrize("loss", [None, "categorical_crossentropy"])
def test_the_loss_and_metrics_skip_unlabeled_rows(autoencoder, loss):
    labels = np.where(np.arange(len(X)) % 3, Y, -1)
    model, known = Classifier(autoencoder), labels >= 0
    model.compile(loss=loss, metrics=["accuracy"])
    model.fit(X, labels, epochs=2, validation_split=0.2, verbose=0)
    chances = model.predict(X[known], verbose=0)
    expected = [
        -np.log(chances[np.arange(known.sum()), Y[known]]).mean(),
        (chances.argmax(axis=1) == Y[known]).mean(),
    ]
    assert model.evaluate(X, labels, verbose=0) == pytest.approx(expected, rel=1e-4)


def test_a_keras_encoder_keeps_its_weights_and_its_units():
    x = X.to_numpy("float32")
    normalize = keras.layers.Normalization()
    normalize.adapt(x)
    encoder = keras.Sequential([keras.Input((13,)), normalize, keras.layers.Dense(9, "tanh")])
    model = Classifier(encoder, freeze=True)
    model.compile(CosineAdam(0.05))
    model.fit(tf.data.Dataset.from_tensor_slices((x, Y)).batch(32), epochs=20, verbose=0)
    np.testing.assert_allclose(model.encode(x), encoder(x), atol=1e-5)
    assert (model.classify(x) == Y).mean() > 0.8


def test_refusals(autoencoder, tmp_path):
    with pytest.raises(ValueError, match="must be a Keras model"):
        Classifier("digits.keras")
    model = Classifier(autoencoder)
    model.compile()
    with pytest.raises(ValueError, match="has not been trained"):
        model.classify(X)
    with pytest.raises(ValueError, match="found no labels"):
        model.fit(X, verbose=0)
    model.fit(X, Y, verbose=0)
    with pytest.raises(ValueError, match="needs labels"):
        model.evaluate(X, verbose=0)
    with pytest.raises(ValueError, match="need a decoder"):
        export_saved_model(model, tmp_path, signatures=["novelty"])
