"""Layer-by-layer pretraining of a network with targets (Seyyedsalehi and Seyyedsalehi)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from aezoo.training.pretraining.association import associate
from aezoo.training.pretraining.links import Link, Weights
from aezoo.training.pretraining.schedule import Schedule
from aezoo.training.pretraining.stages import Stage, check_stages, train_stage
from aezoo.training.pretraining.supervised import read_supervised


def pretrain_bidirectional(
    model: Any,
    x: Any,
    targets: Any,
    *,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    verbose: Any = 0,
    callbacks: Sequence[Any] = (),
) -> list[dict[str, list[float]]]:
    """Sets all weights of a stack of dense layers, working inward from both of its ends.

    From the inputs, each layer is the encoder of a one-hidden-layer autoencoder on the activations
    before it. From the targets, each is the decoder of one on the activations after it. The two
    layers left in the middle learn to lead from the one side's codes to the other's. With an odd
    number of layers, the inputs' side has one more. Then fine-tune with `model.fit`.

    The weights change only once all stages have ended.

    Args:
        model: A Keras model of `Dense` layers, or an `aezoo.Classifier` on a dense encoder.
        x: What `model.fit` will get.
        targets: One-hot, binary or real-valued rows, or class indices. For a `Classifier`, labels.
        epochs: Of each stage. By default enough for about 500 steps, from 10 to 500. Long
            pretraining can harm generalization.
        batch_size: By default from 32 to 128, by the number of rows.
        learning_rate: The peak rate of `CosineAdam` in each stage.
        seed: Fixes the result. By default it is drawn from Python's generator, as in Keras.
        verbose, callbacks: For each stage's `fit`.

    Returns:
        Each stage's logs by epoch: the inputs' side, the targets' side, and the middle.

    >>> from sklearn.datasets import load_digits
    >>> x, y = load_digits(return_X_y=True)
    >>> hidden = [keras.layers.Dense(32, "sigmoid") for _ in range(3)]
    >>> model = keras.Sequential([*hidden, keras.layers.Dense(10, "softmax")])
    >>> len(pretrain_bidirectional(model, x, y, seed=0))
    3
    >>> bool((model.predict(x, verbose=0).argmax(axis=1) == y).mean() > 0.9)
    True
    """
    schedule = Schedule(epochs, batch_size, learning_rate, seed, verbose, callbacks)
    links, inputs, wanted, known = read_supervised(model, x, targets)
    outer = max(len(links) - 2, 0)
    start, stop = outer - outer // 2, len(links) - outer // 2
    weights, inputs = _forward(links[:start], inputs, schedule)
    last: list[Weights] = []
    for index in reversed(range(stop, len(links))):
        encoder = replace(links[index - 1], use_bias=True, layer=None)
        source = wanted
        if links[index].activation is keras.activations.linear:  # in any units, each counts alike
            source = wanted / np.where(np.ptp(wanted, axis=0) > 0, wanted.std(axis=0), 1)
        encoding, decoding = associate([encoder, links[index]], source, wanted, schedule)
        last.insert(0, decoding)
        wanted = encoder.apply(encoding, source)
    weights += associate(links[start:stop], inputs[known], wanted, schedule)
    for link, found in zip(links, weights + last, strict=True):
        link.write(found)
    return schedule.histories


def pretrain_forward(
    model: Any,
    x: Any,
    targets: Any,
    *,
    stages: Stage | Sequence[Stage] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    verbose: Any = 0,
    callbacks: Sequence[Any] = (),
) -> list[dict[str, list[float]]]:
    """`pretrain_bidirectional` from the inputs alone: each hidden layer is an autoencoder's
    encoder, and only the last layer learns from the targets.

    Args:
        stages: As in `pretrain_greedy`, instead of the autoencoders of `pretrain_bidirectional`.
    """
    schedule = Schedule(epochs, batch_size, learning_rate, seed, verbose, callbacks)
    data = read_supervised(model, x, targets)
    hidden, inputs = data.links[:-1], data.inputs
    if stages is None:
        weights, inputs = _forward(hidden, inputs, schedule)
    else:
        labels, weights = data.labels, []
        for stage, link in zip(
            check_stages(stages, hidden, labels is not None), hidden, strict=True
        ):
            weights.append(train_stage(stage, link, None, inputs, labels, schedule)[0])
            inputs = link.apply(weights[-1], inputs)
    weights += associate(data.links[-1:], inputs[data.known], data.targets, schedule)
    for link, found in zip(data.links, weights, strict=True):
        link.write(found)
    return schedule.histories


def _forward(
    links: Sequence[Link], inputs: np.ndarray, schedule: Schedule
) -> tuple[list[Weights], np.ndarray]:
    """The weights of `links`, and the activations that they end in."""
    weights = []
    for link in links:
        weights.append(associate([link, Link(inputs.shape[1])], inputs, None, schedule)[0])
        inputs = link.apply(weights[-1], inputs)
    return weights, inputs
