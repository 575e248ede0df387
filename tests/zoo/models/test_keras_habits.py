"""What people are used to doing with a Keras model gives right results or a clear error."""

import keras
import numpy as np
import pytest
from sklearn.datasets import load_iris

import aezoo

FRAME, Y = load_iris(return_X_y=True, as_frame=True)
SHADES = FRAME.assign(shade=np.resize(["red", "red", "blue"], 150))


def compiled(model_class=aezoo.DiscriminantAutoencoder, **arguments):
    model = model_class(2, (16,), seed=0, **arguments)
    model.compile(keras.optimizers.Adam(0.02))
    return model


def test_building_first_or_failing_once_does_not_change_how_a_frame_is_read():
    built, failed = compiled(), compiled()
    built.build((None, 4))
    with pytest.raises(ValueError, match="only one class"):
        failed.fit(FRAME.iloc[:, :2], np.zeros(150))
    for model in (built, failed):
        model.adapt(FRAME, Y)
        assert len(model.schema.columns) == 4
        np.testing.assert_array_equal(model.encode(FRAME.iloc[:, ::-1]), model.encode(FRAME))
    early = compiled()
    early.build((None, 5))
    with pytest.raises(ValueError, match="adapt"):
        early.fit(SHADES, Y)


@pytest.mark.filterwarnings("ignore:Skipping variable loading for optimizer")
def test_load_weights_brings_the_classes_and_categories_along(tmp_path):
    path = tmp_path / "model.weights.h5"
    for x in (FRAME, SHADES):
        trained, fresh = compiled(), compiled()
        trained.fit(x, Y + 10, epochs=3, verbose=0)
        trained.save_weights(path)
        if x is FRAME:
            fresh.build((None, 4))
        else:
            fresh.adapt(x.assign(shade=np.resize(["blue", "blue", "red"], 150)), Y)
        fresh.load_weights(path)
        np.testing.assert_array_equal(fresh.encode(x), trained.encode(x))
        np.testing.assert_array_equal(fresh.classify(x), trained.classify(x))


def test_a_checkpoint_classifies_without_the_prototype_loss(tmp_path):
    model = compiled(prototype_weight=0)
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "last.keras", save_freq=50)
    model.fit(FRAME, Y, epochs=10, verbose=0, callbacks=[checkpoint])
    classes = keras.saving.load_model(tmp_path / "last.keras").classify(FRAME)
    np.testing.assert_array_equal(classes, model.classify(FRAME))
    assert (classes == Y).mean() > 0.7


def test_a_frozen_encoder_stays_frozen_after_loading(tmp_path):
    model = compiled()
    model.adapt(FRAME, Y)
    model.encoder.trainable = False
    model.save(tmp_path / "frozen.keras")
    loaded = keras.saving.load_model(tmp_path / "frozen.keras")
    loaded.fit(FRAME, Y, verbose=0)
    np.testing.assert_array_equal(loaded.encode(FRAME), model.encode(FRAME))


@pytest.mark.parametrize("loss", ["binary_crossentropy", keras.losses.BinaryCrossentropy()])
def test_cross_entropy_needs_a_sigmoid_output(loss):
    with pytest.raises(ValueError, match="output_activation='sigmoid'"):
        aezoo.Autoencoder().compile("adam", loss)
    model = aezoo.Autoencoder(2, (), output_activation="sigmoid", seed=0)
    model.compile(keras.optimizers.Adam(0.05), loss)
    losses = model.fit(SHADES, SHADES.copy(), epochs=5, verbose=0).history["loss"]
    assert 0 < losses[-1] < losses[0]


def test_a_train_step_of_ones_own_keeps_its_logs():
    class Counting(aezoo.Autoencoder):
        def train_step(self, data):
            return {**super().train_step(data), "rows": keras.ops.shape(data[0]["clean"])[0]}

    assert compiled(Counting).fit(FRAME, batch_size=50, verbose=0).history["rows"] == [50]


def test_boolean_labels_take_weights_keyed_by_number():
    by_number, by_truth = compiled(), compiled()
    by_number.fit(FRAME, Y > 0, class_weight={0: 1, 1: 3}, verbose=0)
    by_truth.fit(FRAME, Y > 0, class_weight={True: 3}, verbose=0)
    np.testing.assert_array_equal(by_number.encode(FRAME), by_truth.encode(FRAME))


def test_encoding_is_traced_once_for_all_batch_sizes():
    traces = []

    class Watched(keras.layers.Dense):
        def call(self, inputs):
            traces.append(inputs.shape)
            return super().call(inputs)

    model = compiled(encoder=Watched(2))
    model.adapt(FRAME, Y)
    traces.clear()
    assert [len(model.encode(FRAME[:size])) for size in (1, 7, 150)] == [1, 7, 150]
    assert len(traces) == 1


def test_weights_of_another_default_network_are_refused_with_the_arguments_that_fit(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(240, 4)), np.arange(240) % 2
    small, large = aezoo.DiscriminantAutoencoder(2), aezoo.DiscriminantAutoencoder(2)
    small.adapt(x[:100], y[:100])
    large.adapt(x, y)
    small.save_weights(tmp_path / "small.weights.h5")
    assert (
        small.noises[0].directions.numpy().tobytes()
        not in (tmp_path / "small.weights.h5").read_bytes()
    )
    with pytest.raises(
        ValueError, match=r"hidden_units=\[256, 256\], decoder_units=\[128\], normalize=True"
    ):
        large.load_weights(tmp_path / "small.weights.h5")
