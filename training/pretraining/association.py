"""The small network that a stage of pretraining trains, and how long it trains."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count, check_number
from aezoo.layers import NoScaling
from aezoo.models.encoding_model import EncodingModel
from aezoo.optimizers import CosineAdam
from aezoo.training.pretraining.links import Link, Weights

STEPS = 1000
WIDE = 64
NOISE = 0.0
RATE = 1e-2


@dataclass
class Schedule:
    """How each stage trains. What is `None` follows from the number of rows.

    Attributes:
        histories: Each stage's logs by epoch, as they come.
    """

    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    seed: int | None
    verbose: Any
    callbacks: Sequence[Any]
    histories: list[dict[str, list[float]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, least in (("epochs", 1), ("batch_size", 1), ("seed", 0)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate)
        # Python's generator, as Keras uses it, so that `set_random_seed` holds here too.
        self._seeds = np.random.default_rng(
            random.getrandbits(31) if self.seed is None else self.seed
        )

    def next_seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def run(self, stage: Any, x: np.ndarray, y: Any, loss: Any, rate: float) -> None:
        batch_size = self.batch_size or min(128, max(32, 2 ** round(math.log2(math.sqrt(len(x))))))
        epochs = self.epochs or int(np.clip(STEPS / math.ceil(len(x) / batch_size), 10, 500))
        stage.compile(CosineAdam(self.learning_rate or rate, kernel_decay=0), loss)
        history = stage.fit(x, y, batch_size, epochs, self.verbose, list(self.callbacks))
        self.histories.append(history.history)


class Association(EncodingModel):
    """Dense layers from inputs to any targets. It is a zoo model so as to train at their speed."""

    y_holds = "targets"

    def __init__(self, links: Sequence[Link], seed: int) -> None:
        super().__init__(input_kind="table", seed=seed)
        self._layout.links = links

    def build_parts(self) -> None:
        stack = [
            keras.layers.Dense(
                link.units,
                link.activation,
                link.use_bias,
                keras.initializers.GlorotUniform((self.random_seed + index) % 2**31),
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
        v = inputs["clean"]
        for i, layer in enumerate(self.encoder_network.layers):
            if i and NOISE:
                import tensorflow as tf

                v = v + NOISE * tf.random.normal(tf.shape(v))
            v = layer(v)
        return v

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        return super().compute_loss(x, x.get("target", x["clean"]), y_pred, None, training)


def associate(
    links: Sequence[Link], inputs: np.ndarray, targets: np.ndarray | None, schedule: Schedule
) -> list[Weights]:
    """Weights with which `links` lead from `inputs` to `targets`, or back to the inputs.

    Training sees the inputs centered and scaled, and so the targets of a linear last layer, which
    keeps sigmoids from saturating. Both changes are then folded into the weights.
    """
    center = inputs.mean(axis=0) * links[0].use_bias
    x = inputs - center
    gain = min(1, math.sqrt(WIDE / x.shape[1])) / (math.sqrt(np.square(x).mean()) or 1)
    x *= gain
    loss, offset, spread = _loss_for(links[-1], targets), np.float32(0), np.float32(1)
    if targets is None:
        offset, spread = center, np.float32(1 / gain)
    elif links[-1].activation is keras.activations.linear:
        offset = targets.mean(axis=0) * links[-1].use_bias
        spread = np.sqrt(np.square(targets - offset).mean(axis=0))
        targets = (targets - offset) / np.where(spread > 0, spread, 1)
    stage = Association(links, schedule.next_seed())
    schedule.run(stage, x, x if targets is None else targets, loss, RATE)

    trained = zip(links, stage.encoder_network.layers, strict=True)
    weights = [
        Link(link.units, use_bias=link.use_bias, layer=layer).read() for link, layer in trained
    ]
    kernel, bias = weights[0]
    weights[0] = kernel * gain, bias - gain * center @ kernel
    kernel, bias = weights[-1]
    weights[-1] = kernel * spread, bias * spread + offset
    return weights


def _loss_for(link: Link, targets: np.ndarray | None) -> str:
    """The loss whose gradient does not vanish where the last layer saturates."""
    if targets is not None and link.activation is keras.activations.softmax:
        return "categorical_crossentropy"
    if targets is not None and link.activation is keras.activations.sigmoid:
        return "binary_crossentropy"
    return "mse"
