"""The kinds of one-layer model that a stack is built from."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_choice
from aezoo.layers import AdditiveGaussianNoise, KLSparsity, MaskingNoise, TiedDense
from aezoo.models import RBM, Autoencoder, DiscriminantAutoencoder
from aezoo.presets.building import build_object
from aezoo.training.pretraining.links import Link, Weights, find_links, leaves
from aezoo.training.pretraining.schedule import Schedule

KINDS = ("plain", "denoising", "sparse", "discriminant", "rbm")

Stage = str | Mapping[str, Any]
"""One of `KINDS`, or a dictionary with that as "kind" beside further arguments of its model."""

RATE = 3e-3
STEPS = 2000


def check_stages(
    stages: Stage | Sequence[Stage], links: Sequence[Link], labeled: bool
) -> list[dict]:
    """One dictionary for each of `links`."""
    listed = [stages] * len(links) if isinstance(stages, str | Mapping) else list(stages)
    if len(listed) != len(links):
        raise ValueError(
            f"`stages` must be one stage, or one for each of the {len(links)} layers to pretrain. "
            f"Received {len(listed)}."
        )
    checked = [{"kind": s} if isinstance(s, str) else {"kind": "plain", **s} for s in listed]
    for stage, link in zip(checked, links, strict=True):
        kind = check_choice("stages", stage["kind"], KINDS)
        if kind in ("sparse", "rbm") and link.activation is not keras.activations.sigmoid:
            raise ValueError(
                f"A stage of kind '{kind}' needs sigmoid units, but layer '{link.layer.name}' has "
                f"{getattr(link.activation, '__name__', 'others')} ones."
            )
        if kind == "discriminant" and not labeled:
            raise ValueError("A stage of kind 'discriminant' needs labels.")
        if not link.use_bias:
            raise ValueError(
                f"A stage of kind '{kind}' needs a bias, which layer '{link.layer.name}' lacks."
            )
    return checked


def train_stage(
    stage: dict[str, Any],
    link: Link,
    back: Link | None,
    inputs: np.ndarray,
    labels: Any,
    schedule: Schedule,
) -> tuple[Weights, Weights]:
    """Weights for `link`, and for `back`, the layer that undoes it, if the model has one."""
    arguments = build_object(dict(stage))
    kind = arguments.pop("kind")
    unit_range = inputs.min() >= 0 and inputs.max() <= 1
    output = keras.activations.sigmoid if unit_range else keras.activations.linear
    output = output if back is None else back.activation
    shared: dict[str, Any] = {"rescale": False, "input_kind": "table", "seed": schedule.next_seed()}
    if kind == "rbm":
        visible = "binary" if output is keras.activations.sigmoid else "gaussian"
        if unit_range and visible == "gaussian" and "visible" not in arguments:
            raise ValueError(
                "Inputs from 0 to 1 need a binary RBM. Make the model with "
                "output_activation='sigmoid'."
            )
        model: Any = RBM(link.units, **{"visible": visible, **arguments}, **shared)
    else:
        defaults: dict[str, Any] = {"noise": None}
        if kind in ("denoising", "discriminant"):
            # Zero is a value's usual state only where none is negative.
            masks = inputs.min() >= 0
            defaults["noise"] = (
                MaskingNoise(0.2) if masks else AdditiveGaussianNoise(0.3 * float(inputs.std()))
            )
        if kind == "sparse":
            defaults |= {"sparsity": KLSparsity(0.1, 0.1 / inputs.shape[1]), "tied": True}
        if back is not None and isinstance(back.layer, TiedDense):
            arguments["tied"] = True
        model = (DiscriminantAutoencoder if kind == "discriminant" else Autoencoder)(
            link.units,
            (),
            code_activation=link.activation,
            output_activation=output,
            **defaults | arguments,
            **shared,
        )
    schedule.run(model, inputs, labels if kind == "discriminant" else None, "mse", RATE, STEPS)
    chain = [*leaves(model.encoder_network), *leaves(model.decoder_network)]
    there, again = find_links(chain, tied=True)[1]
    return there.read(), again.read()
