import itertools

import keras
import numpy as np
import pytest
from scipy.special import expit, logsumexp

from aezoo import RBM
from aezoo.optimizers import CosineAdam

generator = np.random.default_rng(0)
STATES = np.array(list(itertools.product((0.0, 1.0), repeat=6)))


def made(visible, x, scale, **kwargs):
    model = RBM(3, visible=visible, rescale=False, seed=0, **kwargs)
    model.adapt(x)
    for weight in model.trainable_weights:
        weight.assign(generator.normal(0, scale, weight.shape))
    return model, [weight.numpy() for weight in model.trainable_weights]


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_the_free_energy_sums_over_the_hidden_states(visible):
    model, (kernel, hidden, own) = made(visible, STATES, 1.0)
    units = STATES[:8, 3:]
    energies = -STATES @ kernel @ units.T - units @ hidden - (STATES @ own)[:, None]
    energies += (visible == "gaussian") * np.square(STATES).sum(axis=1, keepdims=True) / 2
    np.testing.assert_allclose(model.free_energy(STATES), -logsumexp(-energies, axis=1), atol=1e-4)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_a_step_follows_contrastive_divergence(visible):
    """On many copies of a row, the step is the mean over the hidden states that it may draw."""
    row = STATES[[44]]
    x = np.repeat(row, 40_000, axis=0)
    model, (kernel, hidden, own) = made(visible, STATES, 0.7)
    model.compile(keras.optimizers.SGD(6.0))  # the step is per input value
    model.fit(x, batch_size=len(x), verbose=0)

    on, units = expit(row @ kernel + hidden), STATES[:8, 3:]
    chances = np.where(units, on, 1 - on).prod(axis=1)
    rebuilt = (expit if visible == "binary" else np.asarray)(units @ kernel.T + own)
    again = expit(rebuilt @ kernel + hidden)
    steps = (
        row.T @ on - (rebuilt.T * chances) @ again,
        on[0] - chances @ again,
        row[0] - chances @ rebuilt,
    )
    for weight, before, step in zip(
        model.trainable_weights, (kernel, hidden, own), steps, strict=True
    ):
        np.testing.assert_allclose(weight.numpy() - before, step, atol=0.02)


def test_training_puts_the_probability_on_the_data():
    patterns = [7, 56]
    model = RBM(4, gibbs_steps=3, seed=0)
    model.compile(CosineAdam(0.1, kernel_decay=0))
    model.fit(STATES[patterns * 128], epochs=30, verbose=0)
    logits = -model.free_energy(STATES)
    assert np.exp(logits - logsumexp(logits))[patterns].sum() > 0.8


def test_refusals():
    with pytest.raises(ValueError, match="takes no `hidden_units`"):
        RBM(hidden_units=(4,))
    with pytest.raises(ValueError, match="`visible` must be one of"):
        RBM(visible="normal")
