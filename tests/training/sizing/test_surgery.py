import keras
import numpy as np
import pytest
from keras import layers

import aezoo
from aezoo.training.sizing import Sizes, networks, resize

DISCRIMINANT = aezoo.DiscriminantAutoencoder
MODELS = {
    "normalized": ((6,), lambda: DISCRIMINANT(3, (5, 4), normalize=True, decoder_units=[3])),
    "prepared": ((6,), lambda: aezoo.Autoencoder(3, (4,), log=[0], pca=5)),
    "tied": ((6,), lambda: aezoo.Autoencoder(3, (5, 4), tied=True, activation="sigmoid")),
    "tied images": ((9, 10), lambda: aezoo.Autoencoder(3, (4,), (3, 2), tied=True)),
    "mirrored sequences": ((1030, 4), lambda: aezoo.Autoencoder(3, (), (3, 2), normalize=True)),
    "mlp": ((6,), lambda: aezoo.MLP((5, 4), coding="one-hot")),
}


def shaken(model, *parts):
    """With every weight moved from its start, as after training."""
    generator = np.random.default_rng(0)
    for weight in {id(w): w for part in parts for w in part.weights}.values():
        low = 0.5 if "variance" in weight.name else -0.4
        weight.assign(generator.uniform(low, low + 0.9, weight.shape) / max(1, weight.ndim) ** 2)
    return model


def made(name):
    shape, make = MODELS[name]
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).integers(0, 255, (40, *shape))
    x = x.astype("uint8" if "images" in name else "float32")
    model = make()
    model.adapt(x, np.arange(40) % 3)
    parts = (model.encoder_network, getattr(model, "decoder_network", model.encoder_network))
    return shaken(model, *parts), x


@pytest.mark.parametrize("name", MODELS)
def test_growing_keeps_the_function_and_pruning_finds_the_new_units(name):
    model, x = made(name)
    own, features = networks.sizes_of(model), x.astype("float32")
    wide = own.changed(lambda width: width + 2)
    grown = resize(model, wide.hidden_units, wide.filters)
    assert networks.sizes_of(grown) == wide
    assert networks.weights_at(networks.counted_links(model), wide) == sum(
        link.kernel.size for link in networks.counted_links(grown)
    )
    assert all(link.kernel[..., -1].any() for link in networks.counted_links(grown))
    back = resize(grown, own.hidden_units, own.filters, x=x)
    for twin in (grown, back):
        np.testing.assert_allclose(twin.code_of(features), model.code_of(features), atol=2e-3)
        np.testing.assert_allclose(twin(features), model(features), rtol=2e-3, atol=2e-3)


def test_a_longer_code_keeps_the_classes_and_survives_saving(tmp_path):
    model, x = made("normalized")
    resize(model, (7, 4), code_dim=5).save(tmp_path / "grown.keras")
    grown = keras.saving.load_model(tmp_path / "grown.keras")
    assert grown.encode(x).shape == (40, 5)
    np.testing.assert_allclose(grown(x), model(x), rtol=1e-5)
    np.testing.assert_allclose(grown.prototypes.points[:, :3], model.prototypes.points)
    assert not np.any(grown.prototypes.points[:, 3:])


def test_the_others_take_over_from_a_filter_that_goes():
    def own_activation(values):
        return keras.ops.relu(values) + 1

    stack = [layers.Rescaling(2), layers.Conv1D(3, 2, activation=own_activation)]
    stack += [layers.MaxPooling1D(), layers.Flatten(), layers.Dense(4, use_bias=False)]
    stack += [layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.5), layers.Dense(2)]
    model = keras.Sequential([keras.Input((7, 2)), *stack])
    kernel, bias = shaken(model, model).layers[1].get_weights()
    kernel[..., 0], bias[0] = 3 * kernel[..., 2], 3 * bias[2]
    model.layers[1].set_weights([kernel, bias])
    x = np.random.default_rng(0).normal(size=(50, 7, 2))
    np.testing.assert_allclose(resize(model, filters=[2], x=x)(x), model(x), atol=1e-4)


def test_statistics_at_both_ends_reach_copies_and_new_networks():
    x = np.random.default_rng(0).normal(100, 10, (20, 2)).astype("float32")
    ends = layers.Normalization(), layers.Normalization(invert=True)
    model = keras.Sequential([keras.Input((2,)), ends[0], *map(layers.Dense, (3, 2)), ends[1]])
    for end in ends:
        end.adapt(x)
    np.testing.assert_allclose(resize(model, [5])(x), model(x), rtol=1e-5)
    new = networks.untrained(model, Sizes((), (4, 4), 2))
    np.testing.assert_allclose(new.layers[-1](new.layers[0](x)), x, rtol=1e-5)
    np.testing.assert_allclose(np.mean(new.layers[0](x)), 0, atol=1e-5)


def stacked(*hidden):
    return keras.Sequential([keras.Input((6,)), layers.Dense(4), *hidden, layers.Dense(1)])


def tied_sigmoid_images():
    model = aezoo.Autoencoder(2, (), (2,), tied=True, activation="sigmoid")
    model.adapt(np.arange(200, dtype="uint8").reshape(8, 5, 5))
    return model


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda: stacked(layers.LayerNormalization()), {}, "has weights of another kind"),
        (lambda: stacked(layers.UnitNormalization()), {}, "UnitNormalization layer .* may mix"),
        (lambda: stacked(layers.Activation("softmax")), {}, "an activation that mixes"),
        (lambda: keras.Sequential([layers.Dense(1)]), {}, "has no weights yet"),
        (stacked, {"hidden_units": [4, 4]}, r"each of the model's 1 .* now have \[4\]"),
        (stacked, {"hidden_units": [2]}, "Pass `x`"),
        (stacked, {"code_dim": 2}, "`code_dim` is for autoencoders"),
        (lambda: aezoo.Classifier(stacked()), {}, "of the class Classifier"),
        (lambda: aezoo.Autoencoder(encoder=stacked()), {}, "made with `encoder`"),
        (aezoo.Autoencoder, {}, "needs a trained model"),
        (lambda: made("tied")[0], {"code_dim": 4}, "the code can't grow"),
        (tied_sigmoid_images, {"filters": [3]}, "0 at 0.* gives 0.5"),
    ],
)
def test_refusals_name_the_cause(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        resize(make(), **arguments)
