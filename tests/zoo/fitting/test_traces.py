"""A model that reuses an earlier one's traced loop must train as if it had traced its own."""

import functools

import keras
import numpy as np
import pytest

import aezoo
from aezoo.fitting import traces

Y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 5)) + Y[:, None]


def trained(seed=0, optimizer=None, loss=None, change=lambda model: None, **arguments):
    model = aezoo.DiscriminantAutoencoder(2, (4,), seed=seed, **arguments)
    model.adapt(X, Y)
    change(model)
    model.compile(optimizer and optimizer(), loss)
    model.fit(X, Y, epochs=2, verbose=0)
    return model


def freeze(model):
    model.encoder_network.layers[0].trainable = False


@pytest.fixture(scope="module")
def kept():
    """What is kept after one model, and that model with its weights."""
    traces._kept.clear()
    first = trained()
    return dict(traces._kept), first, first.get_weights()


@pytest.mark.parametrize(
    ("difference", "reused"),
    [
        ({"seed": 1, "optimizer": lambda: aezoo.optimizers.CosineAdam(0.1)}, True),
        ({"optimizer": lambda: aezoo.optimizers.CosineAdam(beta_1=0.5)}, False),
        ({"activation": "tanh"}, False),
        ({"loss": aezoo.losses.Correntropy()}, False),
        ({"change": lambda model: setattr(model, "prototype_weight", 9.0)}, False),
        ({"change": lambda model: setattr(model.noises[0], "strength", 9.0)}, False),
        ({"change": freeze}, False),
    ],
)
def test_only_the_same_arithmetic_is_reused(difference, reused, kept, monkeypatch):
    earlier, first, weights = kept
    monkeypatch.setattr(traces, "_kept", dict(earlier))
    model = trained(**difference)
    assert (traces._kept.keys() == earlier.keys()) == reused
    np.testing.assert_equal(first.get_weights(), weights)
    if reused:
        traces._kept.clear()
        np.testing.assert_equal(model.get_weights(), trained(**difference).get_weights())


def test_parts_without_a_config_still_train():
    class Falling(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return 0.1 / (1 + keras.ops.cast(step, "float32"))

    leaky = functools.partial(keras.ops.leaky_relu, negative_slope=0.1)
    for odd in ({"optimizer": lambda: keras.optimizers.Adam(Falling())}, {"activation": leaky}):
        assert trained(**odd).optimizer.iterations.numpy() == 4


def test_functions_that_share_a_name_are_never_taken_for_each_other():
    def scaled(factor):
        def activation(x):
            return factor * keras.ops.tanh(x)

        return trained(activation=activation).history.history["loss"]

    assert scaled(1.0) != scaled(3.0)
