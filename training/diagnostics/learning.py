"""The learning curve: error against the number of training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aezoo.arguments import check_count, check_number
from aezoo.training import splits
from aezoo.training.data import Data, find_groups
from aezoo.training.diagnostics.answers import reads_series
from aezoo.training.diagnostics.columns import as_columns
from aezoo.training.diagnostics.learners import Learner
from aezoo.training.evaluation.uncertainty import Estimate, estimate, exceeds
from aezoo.training.evaluation.wording import folds_text

_WORTHWHILE = 0.1
"""The share of the error by which it must fall for more data to count as a help."""


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """What `learning_curve` found.

    Attributes:
        measure: "error rate" or "mean squared error".
        rows: For each size, the mean number of training rows.
        training: `(sizes, folds)` errors on the rows that were learned.
        held_out: `(sizes, folds)` errors on each fold's own rows, which all sizes share.
        gain: How far the held-out error fell from about half the rows to all: its `value`, and
            the `low` and `high` of its 95% interval.
        more_data_helps: True, False, or None if the folds leave it open.
        verdict: The same in words.
        description: How the rows were divided, in words.
    """

    measure: str
    rows: np.ndarray
    training: np.ndarray
    held_out: np.ndarray
    gain: Estimate
    more_data_helps: bool | None
    verdict: str
    description: str


def learning_curve(
    estimator: Any,
    x: Any,
    y: Any = None,
    *,
    shares: Sequence[float] = (0.125, 0.25, 0.5, 1.0),
    folds: int = 5,
    groups: Any = None,
    ordered: bool = False,
    seed: int = 0,
    fit: Callable | None = None,
    **arguments: Any,
) -> LearningCurve:
    """Trains a new model on each share of each fold's training rows, and tests it on the fold.

    The smaller sets lie within the larger, and hold the classes in proportion.

    Args:
        estimator: A scikit-learn estimator, or a function that returns a new Keras model, compiled
            if `fit` needs that. A transformer such as `FeatureExtractor` is judged by the 5-NN
            error of its codes.
        y: Classes or numbers. A `TimeDelay` network needs none.
        groups: Rows of one group are trained on, tested or left out together. By default, a data
            frame's repeating identifier.
        ordered: Whether the rows are in time order, as they always are for a series model. Each
            fold then trains on the latest rows before those it tests.
        fit: Called as `fit(model, x, y, **arguments)`, instead of the model's own.
        **arguments: For `fit`, such as `epochs`.

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> x, y = load_digits(return_X_y=True)
    >>> learning_curve(KNeighborsClassifier(), x, y, shares=[0.2, 0.4]).more_data_helps
    True
    """
    shares = _checked_shares(shares)
    check_count("folds", folds, minimum=2)
    learner = Learner(estimator, fit, arguments)
    if reads_series(learner.sample, x):
        x, y = learner.sample.windows(x, y)
        groups = None if groups is None else np.asarray(groups)[learner.sample.window :]
    ordered = ordered or hasattr(learner.sample, "windows")
    data = _checked_data(x, y, groups, learner.classifies, ordered)
    strata = data.y if learner.classifies else len(data)
    if ordered:
        parts = list(splits.folds_in_time(len(data), data.groups, folds))
    else:
        parts = list(splits.folds(strata, data.groups, folds, seed))
    subsets = [
        splits.nested(strata, training, shares, data.groups, None if ordered else seed)
        for training, _ in parts
    ]
    rows = np.mean([list(map(len, fold)) for fold in subsets], axis=0)
    rows, distinct = np.unique(rows, return_index=True)
    if len(rows) < 2:
        raise ValueError(
            f"Every one of the shares {shares} comes to {rows[0]:.0f} training rows. A curve needs "
            "more rows or groups, or shares that lie farther apart."
        )
    errors = [
        [
            learner.errors(data.take(fold[at]), data.take(tested))
            for fold, (_, tested) in zip(subsets, parts, strict=True)
        ]
        for at in distinct
    ]
    means = np.array([[[each.mean() for each in pair] for pair in size] for size in errors])
    training, held_out = means[..., 0], means[..., 1]
    half = int(np.abs(np.log(2 * rows[:-1] / rows[-1])).argmin())
    before, after = (np.concatenate([pair[1] for pair in errors[at]]) for at in (half, -1))
    # The rows of a fold share the luck of its training runs, so they count as one unit.
    fold_of = np.repeat(np.arange(len(parts)), [len(pair[1]) for pair in errors[-1]])
    gain = estimate(np.subtract(before, after, dtype="float64"), fold_of)
    measure = "error rate" if learner.classifies else "mean squared error"
    ends = (float(before.mean()), float(after.mean()))
    helps, meaning = judge(gain, ends, (training[half].mean(), training[-1].mean()))
    shown = [f"{end:.1%}" if learner.classifies else f"{end:.3g}" for end in ends]
    verdict = (
        f"{meaning} The held-out {measure} is {shown[0]} with {rows[half]:,.0f} training rows, "
        f"and {shown[1]} with {rows[-1]:,.0f}."
    )
    description = folds_text(folds, len(parts), data.groups) + " in time order" * ordered
    return LearningCurve(measure, rows, training, held_out, gain, helps, verdict, description)


def judge(
    gain: Estimate, held_out: tuple[float, float], training: tuple[float, float]
) -> tuple[bool | None, str]:
    """Whether more data would help, from the errors with about half the rows and with all."""
    worthwhile = _WORTHWHILE * held_out[0]
    if not held_out[1]:
        return False, "More data can't help: no error is left."
    if exceeds(gain, 0) and gain["value"] >= worthwhile:
        if training[0] - training[1] >= gain["value"] / 2:
            return True, (
                "More data would probably help. But the training error fell too, so longer "
                "training may do as much."
            )
        return True, "More data would probably help."
    if gain["high"] is not None and gain["high"] < worthwhile:
        if training[1] >= (1 - _WORTHWHILE) * held_out[1]:
            return False, (
                "More data would help little. The training error is about as high, so what is "
                "left is noise, or needs a larger or longer-trained model."
            )
        return False, "More data would help little."
    return None, "The folds are too few, or differ too much, to tell whether more data would help."


def _checked_shares(shares: Any) -> list[float]:
    found = sorted({check_number("shares", each, maximum=1) for each in np.ravel(shares).tolist()})
    if len(found) < 2 or not found[0]:
        raise ValueError(
            f"`shares` must be at least two different numbers above 0. Received: {shares=}"
        )
    return found


def _checked_data(x: Any, y: Any, groups: Any, classifies: bool, ordered: bool) -> Data:
    if y is None:
        raise ValueError("`y` is missing. Pass the classes or targets; for an autoencoder, `x`.")
    y = np.asarray(y)
    if not classifies and (missing := np.isnan(as_columns(y, "y")).any(axis=1)).any():
        raise ValueError(f"Row {missing.argmax()} of `y` is NaN. Leave out rows without a target.")
    if not isinstance(x, pd.DataFrame):
        x = np.asarray(x)
    data = Data(x, y, None if groups is None else np.asarray(groups), source="`x`")
    if groups is None and not ordered and isinstance(x, pd.DataFrame):
        data.groups = find_groups(x, y if classifies else None)[0]
    return data
