"""The small networks that bidirectional pretraining is made of."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from sklearn.neighbors import NearestNeighbors

from aezoo.layers import AdditiveGaussianNoise, NoScaling
from aezoo.layers.scaling import MAX_DEVIATIONS
from aezoo.models.encoding_model import EncodingModel
from aezoo.training.pretraining.links import Link, Weights
from aezoo.training.pretraining.schedule import Schedule

_RATE = 1e-2
_STEPS = 500
_WIDE = 64
"""Wider inputs are shrunk to this many units' length, so that one rate suits any width."""

_ALIKE = 3
_NOISE_PER_GAP = 0.8
"""The noise's length, as a share of the mean distance from a row to the nearest other one."""


class Association(EncodingModel):
    """Dense layers from inputs to any targets. It is a zoo model so as to train at their speed."""

    y_holds = "targets"

    def __init__(self, links: Sequence[Link], noise: float, seed: int) -> None:
        super().__init__(input_kind="table", seed=seed)
        self._layout.links = links
        self.noise = AdditiveGaussianNoise(noise, self.random_seed)

    def build_parts(self) -> None:
        stack = [
            keras.layers.Dense(
                link.units,
                link.activation,
                link.use_bias,
                keras.initializers.Orthogonal(seed=(self.random_seed + index) % 2**31),
            )
            for index, link in enumerate(self._layout.links)
        ]
        network = keras.Sequential([keras.Input(self.feature_shape), *stack])
        self.assemble_encoder(NoScaling(per_channel=False), network)

    def checked_targets(self, y: Any) -> np.ndarray:
        return y

    def inputs_of(self, features: np.ndarray) -> np.ndarray:
        return features

    def call(self, inputs: Any, training: bool = False) -> Any:
        values = inputs["clean"]
        if self.noise.stddev:
            values = self.noise(values, training=training)
        return self.encoder_network(values)


def associate(
    links: Sequence[Link], inputs: np.ndarray, targets: np.ndarray | None, schedule: Schedule
) -> list[Weights]:
    """Weights with which `links` lead from `inputs` to `targets`. Without targets they lead back
    to the inputs as training saw them, so that only the first layer is of use.

    Training sees the inputs centered and scaled, and so the targets of a linear last layer, which
    keeps sigmoids from saturating. Both changes are then folded into the weights. Noise
    that about bridges the gaps between the rows keeps it from learning them by heart.
    """
    center = inputs.mean(axis=0) * links[0].use_bias
    gain = min(1, math.sqrt(_WIDE / inputs.shape[1])) * _gains(inputs - center)
    x = (inputs - center) * gain
    loss, offset, spread = _loss_for(links[-1], targets), np.float32(0), np.float32(1)
    if targets is not None and links[-1].activation is keras.activations.linear:
        offset = targets.mean(axis=0) * links[-1].use_bias
        spread = np.sqrt(np.square(targets - offset).mean(axis=0))
        targets = (targets - offset) / np.where(spread > 0, spread, 1)
    seed = schedule.next_seed()
    stage = Association(links, _NOISE_PER_GAP * _gap(x, seed) / math.sqrt(x.shape[1]), seed)
    schedule.run(stage, x, x if targets is None else targets, loss, _RATE, _STEPS)

    trained = zip(links, stage.encoder_network.layers, strict=True)
    weights = [
        Link(link.units, use_bias=link.use_bias, layer=layer).read() for link, layer in trained
    ]
    kernel, bias = weights[0]
    weights[0] = kernel * gain[:, None], bias - (gain * center) @ kernel
    kernel, bias = weights[-1]
    weights[-1] = kernel * spread, bias * spread + offset
    return weights


def _gains(centered: np.ndarray) -> np.ndarray:
    """One factor for all columns that spread about alike, which keeps the distances between rows.
    A column in other units is brought near the rest, and a constant one gets 0."""
    deviations = np.sqrt(np.square(centered).mean(axis=0))
    spreads = np.maximum(deviations, np.abs(centered).max(axis=0) / MAX_DEVIATIONS)
    varies = np.ptp(centered, axis=0) > 0
    if not varies.any():
        return np.zeros_like(spreads)
    units = np.clip(np.median(spreads[varies]), spreads / _ALIKE, spreads * _ALIKE)
    gains = varies / np.where(varies, units, 1)
    return (gains / np.sqrt(np.square(deviations * gains).mean())).astype("float32")


def _gap(x: np.ndarray, seed: int) -> float:
    """The mean distance from a row to the nearest other one, for a sample of the rows."""
    if len(x) < 2:
        return 0.0
    rows = np.random.default_rng(seed).choice(len(x), min(len(x), 128), replace=False)
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(x)
    return float(search.kneighbors(x[rows])[0][:, 1].mean())


def _loss_for(link: Link, targets: np.ndarray | None) -> str:
    """The loss whose gradient does not vanish where the last layer saturates."""
    if targets is not None and link.activation is keras.activations.softmax:
        return "categorical_crossentropy"
    if targets is not None and link.activation is keras.activations.sigmoid:
        return "binary_crossentropy"
    return "mse"
