"""Removing weights or units step by step, with retraining after each."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from aezoo.arguments import check_choice, check_count, check_number
from aezoo.training.sizing import networks
from aezoo.training.sizing.experiment import Experiment
from aezoo.training.sizing.masks import keep_zeros, zero_weakest
from aezoo.training.sizing.sizes import Sizes
from aezoo.training.sizing.surgery import resized
from aezoo.training.sizing.trials import Sizing, Trial

AMOUNTS = (0.5, 0.75, 0.875, 0.9375, 0.96875)
"""Each step halves what the last one left."""

_FACTORS = 2**14


def prune(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    validation_data: Any,
    by: str = "units",
    amounts: Sequence[float] = AMOUNTS,
    patience: int = 1,
    code: bool = False,
    **options: Any,
) -> Sizing:
    """Prunes and retrains copies of `model`, more at each step, and chooses how far to go.

    Args:
        model: A trained, compiled autoencoder or `MLP` of the zoo, or a `keras.Sequential`. It
            stays as it is, and a copy of it is the first trial.
        validation_data: `(x, y)` of rows that `model` has not learned from.
        by: "units" removes the same share of every hidden layer's units or filters, so that the
            model and its exports shrink; see `resize`. "weights" sets single weights to 0, which
            shows in an export only once it is compressed; see `keep_zeros`.
        amounts: For each step, the share of the model's weights that is gone after it. Those of a
            decoder don't count.
        patience: It stops once so many steps in a row are not within the tolerance of the best.
        code: Whether an autoencoder's code loses units too.
        **options: As in `grow`.
    """
    networks.check_trained(model, "Pruning")
    if check_choice("by", by, ("units", "weights")) == "units":
        networks.check_has_units(model, code)
    elif code:
        raise ValueError("`code=True` removes units of the code. It needs by='units'.")
    amounts, patience = _checked(amounts), check_count("patience", patience)
    experiment = Experiment(model, x, y, validation_data, **options)
    first = experiment.record("given", resized(model, networks.sizes_of(model)))
    keep_pruning(experiment, first, by, amounts, patience, code)
    return experiment.sizing


def _checked(amounts: Any) -> list[float]:
    listed = amounts if hasattr(amounts, "__iter__") else [amounts]
    shares = sorted(check_number("amounts", amount, maximum=1) for amount in listed)
    if not shares or shares[0] == 0 or shares[-1] == 1:
        raise ValueError(
            f"`amounts` must be one or more shares above 0 and below 1. Received: {amounts=}"
        )
    return shares


def keep_pruning(
    experiment: Experiment,
    first: Trial,
    by: str,
    amounts: Sequence[float],
    patience: int,
    code: bool,
) -> None:
    trial, waited = first, 0
    for amount in amounts:
        if trial.diverged or waited == patience:
            return
        if by == "weights":
            trial = _without_weights(experiment, trial, int((1 - amount) * first.weights))
        elif (sizes := _narrowed(first, 1 - amount, code)) != trial.sizes:
            trial = experiment.attempt("pruned", resized(trial.model, sizes, experiment.x))
        else:
            continue
        waited = 0 if experiment.sizing.admits(trial) else waited + 1


def _narrowed(trial: Trial, share: float, code: bool) -> Sizes:
    """The widest sizes of the same proportions with at most `share` of the weights, if any."""
    links = networks.counted_links(trial.model)

    def sizes(step: int) -> Sizes:
        return trial.sizes.scaled(step / _FACTORS, code)

    def weights(step: int) -> int:
        return networks.weights_at(links, sizes(step))

    return sizes(bisect_right(range(1, _FACTORS), share * weights(_FACTORS), key=weights))


def _without_weights(experiment: Experiment, trial: Trial, count: int) -> Trial:
    model = resized(trial.model, trial.sizes)
    zero_weakest(model, count)
    left = networks.count_weights(model)
    with keep_zeros(model):
        trial = experiment.attempt("pruned", model)
    if trial.weights > left and not trial.diverged:
        raise ValueError(
            "`fit` moved pruned weights away from 0. It must apply the variables' constraints, as "
            "Keras's optimizers do. Use one of those, or prune by='units'."
        )
    return trial
