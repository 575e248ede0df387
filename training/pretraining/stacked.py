"""Pretraining of deep bottleneck networks: layer by layer, from RBMs, or by deepening."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from aezoo.models import Autoencoder
from aezoo.training.pretraining.bidirectional import pretrain_forward
from aezoo.training.pretraining.links import Link, find_links, leaves
from aezoo.training.pretraining.schedule import Schedule
from aezoo.training.pretraining.stages import RATE, STEPS, Stage, check_stages, train_stage


def pretrain_greedy(
    model: Autoencoder,
    x: Any,
    y: Any = None,
    *,
    stages: Stage | Sequence[Stage] = "denoising",
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    verbose: Any = 0,
    callbacks: Sequence[Any] = (),
) -> list[dict[str, list[float]]]:
    """Makes `model` a stacked autoencoder: each layer of its encoder, and the decoder's layer
    that undoes it, is trained as a one-layer model on the activations before it.

    `model.fit` then fine-tunes the whole as a deep bottleneck network.

    Args:
        model: An autoencoder of the zoo with dense layers. Its scaling is learned first.
        y: Labels, for a discriminant model or stage.
        stages: One for all layers of the encoder, or a list with one for each. A stage is
            "plain", "denoising", "sparse", "discriminant" or "rbm", or a dictionary with that as
            "kind" beside arguments of its model: `{"kind": "rbm", "gibbs_steps": 3}`.
        epochs: Of each stage. By default enough for about 2000 steps, from 10 to 500.
        seed: By default the model's.

    The other arguments, and the result, are as in `pretrain_bidirectional`.

    >>> x = np.random.default_rng(0).random((200, 12))
    >>> model = aezoo.Autoencoder(2, (8,), activation="sigmoid", seed=0)
    >>> len(pretrain_greedy(model, x, stages=["sparse", "denoising"], epochs=2))
    2
    """
    pairs, inputs = _pairs(model, x, y)
    seed = model.random_seed if seed is None else seed
    schedule = Schedule(epochs, batch_size, learning_rate, seed, verbose, callbacks)
    checked = check_stages(stages, [link for link, _ in pairs], y is not None)
    with _restored_on_error(model):
        for stage, (link, back) in zip(checked, pairs, strict=True):
            inputs = _train_pair(stage, link, back, inputs, y, schedule)
    return schedule.histories


def pretrain_dbn(model: Any, x: Any, y: Any = None, **options: Any) -> list[dict[str, list[float]]]:
    """Makes `model` a deep belief network: each layer starts as an RBM on the one before it.

    The hidden layers must be sigmoids. The first RBM is binary if its inputs are scaled to
    [0, 1], and else Gaussian. An autoencoder is unrolled from the RBMs, as by `pretrain_greedy`.
    Any other model takes its targets as `y`, as in `pretrain_forward`.
    """
    pretrain: Any = pretrain_greedy if isinstance(model, Autoencoder) else pretrain_forward
    return pretrain(model, x, y, **{"stages": "rbm", **options})


def pretrain_deepening(
    model: Autoencoder,
    x: Any,
    y: Any = None,
    *,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    verbose: Any = 0,
    callbacks: Sequence[Any] = (),
) -> list[dict[str, list[float]]]:
    """Grows `model` from a network with one hidden layer, by a pair of layers at a time.

    Each new pair goes in the middle and first learns to pass on what it gets, so that the deeper
    network starts near the shallower one. Then all layers so far train together on the inputs.
    The last such step is left to `model.fit`. The arguments are those of `pretrain_greedy`.
    """
    pairs, inputs = _pairs(model, x, y)
    seed = model.random_seed if seed is None else seed
    schedule = Schedule(epochs, batch_size, learning_rate, seed, verbose, callbacks)
    codes = inputs
    with _restored_on_error(model):
        for depth, (link, back) in enumerate(pairs, start=1):
            codes = _train_pair({"kind": "plain"}, link, back, codes, None, schedule)
            if 1 < depth < len(pairs):
                codes = _train_together(model, pairs[:depth], inputs, schedule)
    return schedule.histories


def _pairs(model: Any, x: Any, y: Any) -> tuple[list[tuple[Link, Link]], np.ndarray]:
    """Each layer of the encoder with its mirror in the decoder, and the scaled, flat inputs."""
    if not isinstance(model, Autoencoder):
        raise ValueError(
            f"This needs an autoencoder of the zoo. Received: {type(model).__name__}. For a "
            "network with targets there is `pretrain_forward`."
        )
    model.adapt(x, y)
    inputs = model.inputs_of(model.features(x))
    inputs = inputs.reshape(len(inputs), -1)
    preparing, there = find_links(list(leaves(model.encoder_network)))
    back = find_links(list(leaves(model.decoder_network)), tied=True)[1][::-1]
    widths = [inputs.shape[1], *(link.units for link in there[:-1])]
    if widths != [link.units for link in back] or any(layer.weights for layer in preparing):
        raise ValueError("Stacking needs a decoder whose layers mirror the encoder's.")
    return list(zip(there, back, strict=True)), inputs


def _train_pair(
    stage: dict[str, Any], link: Link, back: Link, inputs: np.ndarray, y: Any, schedule: Schedule
) -> np.ndarray:
    """Sets the weights of both layers, and gives the activations between them."""
    encoding, decoding = train_stage(stage, link, back, inputs, y, schedule)
    link.write(encoding)
    back.write(decoding)
    return link.apply(encoding, inputs)


def _train_together(
    model: Autoencoder, pairs: list[tuple[Link, Link]], inputs: np.ndarray, schedule: Schedule
) -> np.ndarray:
    """Trains `pairs` on as one autoencoder, and gives its codes."""
    there, back = zip(*pairs, strict=True)
    shallow = Autoencoder(
        there[-1].units,
        [link.units for link in there[:-1]],
        activation=there[0].activation,
        code_activation=there[-1].activation,
        output_activation=back[0].activation,
        rescale=False,
        tied=model.tied,
        noise=None,
        seed=schedule.next_seed(),
    )
    shallow.build(inputs.shape)
    chain = [*shallow.encoder_network.layers, *shallow.decoder_network.layers]
    twins = list(zip(find_links(chain, tied=True)[1], (*there, *reversed(back)), strict=True))
    for twin, link in twins:
        twin.write(link.read())
    schedule.run(shallow, inputs, None, "mse", RATE, STEPS)
    for twin, link in twins:
        link.write(twin.read())
    return shallow.encode(inputs)


@contextmanager
def _restored_on_error(model: Any) -> Iterator[None]:
    weights = model.get_weights()
    try:
        yield
    except BaseException:
        model.set_weights(weights)
        raise
