"""Widening a network for as long as that lowers the validation error."""

import math
from typing import Any

from aezoo.arguments import check_count, check_number
from aezoo.training.sizing import networks
from aezoo.training.sizing.experiment import Experiment
from aezoo.training.sizing.surgery import resized
from aezoo.training.sizing.trials import Sizing, Trial


def grow(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    validation_data: Any,
    factor: float = 1.5,
    patience: int = 2,
    rounds: int = 8,
    code: bool = False,
    **options: Any,
) -> Sizing:
    """Trains a copy of `model`, then adds units and trains on, until validation stops improving.

    Each round starts from the function that the last one ended with; see `resize`.

    Args:
        model: A small, compiled autoencoder or `MLP` of the zoo, or a `keras.Sequential`. It may
            be trained already, and stays as it is.
        validation_data: `(x, y)` of other rows, which choose the size.
        factor: Each round multiplies the width of every hidden layer by this, rounding up.
        patience: How many rounds in a row may fail to lower the least error.
        rounds: The most rounds of growth.
        code: Whether an autoencoder's code grows too.
        **options: `tolerance`, `groups`, `error`, `fit`, `seed`, `watch`, and arguments of
            `model.fit`. `sizing.experiment.Experiment` describes them.
    """
    if check_number("factor", factor) <= 1:
        raise ValueError(f"`factor` must be above 1, or nothing grows. Received: {factor=}")
    patience, rounds = check_count("patience", patience), check_count("rounds", rounds)
    experiment = Experiment(model, x, y, validation_data, **options)
    start = networks.adapted(model, x, y)
    check_can_grow(start, code)
    first = experiment.attempt("given", resized(start, networks.sizes_of(start)))
    keep_growing(experiment, first, factor, patience, rounds, code)
    return experiment.sizing


def check_can_grow(model: Any, code: bool) -> None:
    """Raises now what the first round would, after all the training before it."""
    networks.check_has_units(model, code)
    resized(model, networks.sizes_of(model).changed(lambda width: width + 1, code))


def keep_growing(
    experiment: Experiment, trial: Trial, factor: float, patience: int, rounds: int, code: bool
) -> None:
    least, waited = trial.error, 0
    for _ in range(rounds):
        if trial.diverged or waited == patience:
            return
        sizes = trial.sizes.changed(lambda width: math.ceil(factor * width), code)
        trial = experiment.attempt("grown", resized(trial.model, sizes))
        least, waited = (trial.error, 0) if trial.error < least else (least, waited + 1)
