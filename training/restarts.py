"""Training from several random starts, of which the best is kept."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np

from aezoo.arguments import check_count
from aezoo.fitting.passes import DivergenceError
from aezoo.fitting.sources import is_stream
from aezoo.fitting.trainer import Trainer
from aezoo.training.second_order.examples import plain_parts


class Restarts(NamedTuple):
    """The best `model` with its `history`, and each start's loss, or NaN if it diverged."""

    model: Any
    history: keras.callbacks.History
    losses: list[float]


def best_of_restarts(
    make: Callable[[int], Any],
    x: Any,
    y: Any = None,
    restarts: int = 5,
    *,
    fit: Callable | None = None,
    validation_split: float = 0.15,
    validation_data: Any = None,
    seed: int = 0,
    **options: Any,
) -> Restarts:
    """Trains new models, and keeps the one that ends with the least validation loss.

    Args:
        make: Gives a new model for a seed.
        fit: Such as `fit_levenberg_marquardt`. By default the model's own `fit`.
        validation_split: The share of rows to choose on, which are the same for every start. With
            0 and no `validation_data`, the training loss chooses; or, after Bayesian
            regularization, minus the log evidence.
        seed: Fixes those rows, and the seeds that `make` gets.
        **options: For `fit`. Each start gets its own copy of the `callbacks`, but for checkpoints.

    >>> from aezoo.training import fit_levenberg_marquardt
    >>> x = np.linspace(0, 6, 60)[:, None]
    >>> best = best_of_restarts(
    ...     lambda seed: aezoo.MLP([3], seed=seed), x, np.sin(2 * x), restarts=2,
    ...     fit=fit_levenberg_marquardt, epochs=20, verbose=0,
    ... )
    >>> len(best.losses), best.model.predict(x, verbose=0).shape
    (2, (60, 1))
    """
    if isinstance(make, keras.Layer) or not callable(make):
        raise TypeError(
            "`make` must be a function from a seed to a new model, such as "
            f"`lambda seed: aezoo.MLP(seed=seed)`. Received: {type(make).__name__}"
        )
    seed = check_count("seed", seed, minimum=0)
    seeds = np.random.default_rng(seed).integers(2**31, size=check_count("restarts", restarts))
    held = {"validation_data": validation_data}
    held["validation_split"] = validation_split if validation_data is None else 0.0
    if is_stream(x) and held["validation_split"]:
        raise ValueError(
            "A data set can't be split. Pass `validation_data`, or `validation_split=0` to choose "
            "by the training loss."
        )
    best, losses = None, []
    for own in seeds.tolist():
        model = make(own)
        if best is not None and model is best.model:
            raise ValueError("`make` gave the same model twice. It must make a new one each time.")
        if isinstance(model, Trainer):
            model.split_seed = seed
            if not model.compiled:
                model.compile()
        callbacks = own_copies(options.get("callbacks"))
        try:
            history = (fit or type(model).fit)(
                model, x, y, **{**options, **held, "callbacks": callbacks}
            )
            if "log_evidence" in history.history and "val_loss" not in history.history:
                losses.append(-history.history["log_evidence"][-1])
            else:
                losses.append(_final_loss(model, x, y, options.get("sample_weight"), held))
        except DivergenceError:
            losses.append(math.nan)
        if math.isfinite(losses[-1]) and not np.nanmin(losses) < losses[-1]:
            best = Restarts(model, history, losses)
    if best is None:
        raise DivergenceError(f"each of the {restarts} starts reached a loss that is not finite")
    return best


def own_copies(callbacks: Any) -> list[Any]:
    """Callbacks for one more model. Early stopping must not remember another model's best, but a
    checkpoint must, or a worse model would overwrite it."""
    return [
        each if isinstance(each, keras.callbacks.ModelCheckpoint) else copy.copy(each)
        for each in keras.tree.flatten(callbacks or [])
    ]


def _final_loss(model: Any, x: Any, y: Any, weights: Any, held: dict[str, Any]) -> float:
    """Measured anew, since a callback may have restored earlier weights than the last logged."""
    if isinstance(model, Trainer):
        source, validation = model.sources_of(x, y, weights, **held)
        data = (source if validation is None else validation).as_arguments()
    else:
        kept, last = plain_parts(model, (x, y, weights), **held)
        data = last or kept
    return model.evaluate(*data[:2], 1024, 0, data[2], return_dict=True)["loss"]
