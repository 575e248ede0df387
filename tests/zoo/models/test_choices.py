"""What a model picks from its input, and the arguments that it refuses."""

import keras
import numpy as np
import pytest

import aezoo
from aezoo.inputs import resolve_kind


@pytest.mark.parametrize(
    "shape, dtype, kind",
    [
        ((784,), "uint8", "table"),
        ((100, 3), "uint8", "image"),
        ((28, 28), "float32", "image"),
        ((8, 2), "float32", "sequence"),
        ((128, 9), "float32", "sequence"),
        ((5, 5, 3), "float32", "image"),
    ],
)
def test_the_kind_follows_from_shape_and_type(shape, dtype, kind):
    assert resolve_kind("auto", shape, np.dtype(dtype)) == kind


@pytest.mark.parametrize(
    "shape, arguments, convolutions",
    [
        ((30,), {}, []),
        ((30,), {"input_kind": "sequence"}, ["Conv1D"] * 2),
        ((28, 28), {}, ["Conv2D"] * 2),
        ((28, 28), {"hidden_units": (10,)}, []),
        ((1, 3, 1), {"input_kind": "image"}, ["Conv2D"] * 2),
        ((100, 75, 3), {}, ["Conv2D"] * 4),
    ],
)
def test_the_network_follows_from_the_kind(shape, arguments, convolutions):
    model = aezoo.Autoencoder(3, **arguments)
    assert model(np.zeros((2, *shape))).shape == (2, *shape)
    names = [type(layer).__name__ for layer in model.encoder_network.layers]
    assert [name for name in names if "Conv" in name] == convolutions


def test_a_model_built_before_it_knows_its_classes_still_trains():
    x, y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    model = aezoo.DiscriminantAutoencoder(2, (), seed=0)
    model.build((None, 4))
    model.compile(keras.optimizers.Adam(0.1))
    model.summary()
    model.fit(x + 9 * y[:, None], y, epochs=40, verbose=0)
    assert (model.classify(x + 9 * y[:, None]) == y).all()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"code_dim": 0}, "code_dim"),
        ({"hidden_units": 64}, "list of sizes"),
        ({"noise": 0.2}, "must be a layer"),
        ({"shift": "center"}, "aezoo.shifts"),
        ({"filters": (8,)}, "no order to convolve"),
        ({"global_pooling": np.True_}, "averages what convolutions find"),
        ({"global_pooling": True, "encoder": keras.layers.Dense(2)}, "that aezoo builds"),
        ({"input_kind": "image"}, "kind 'image'"),
        ({"tied": True, "encoder": keras.layers.Dense(2)}, "TiedDense"),
        ({"decoder": keras.layers.Dense(5)}, r"decoder must give rows of shape \(4,\)"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        aezoo.DiscriminantAutoencoder(**arguments).build((None, 4))


@pytest.mark.parametrize(
    ("arguments", "strides", "mirrored"),
    [({}, (4, 4), False), ({"filters": (2, 2)}, (2, 2), True)],
)
def test_large_images_get_a_cheaper_network_unless_filters_are_given(
    arguments, strides, mirrored, tmp_path
):
    x = np.random.default_rng(0).integers(256, size=(4, 70, 67), dtype="uint8")
    model = aezoo.DiscriminantAutoencoder(8, **arguments)
    model.adapt(x, [0, 1, 0, 1])
    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras")
    assert again.encoder_network.layers[1].strides == strides
    assert any("transpose" in layer.name for layer in again.decoder_network.layers) == mirrored
    np.testing.assert_allclose(again(x), model(x), atol=1e-3)
