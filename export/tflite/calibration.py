"""The rows that set the ranges of an int8 file, and those that check it."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

_LEAST_ROWS = 10
_MOST_ROWS = 2000
_MOST_VALUES = 2**22
_CHECKED_ROWS = 128
_LEAST_VARIANCE = 0.05
"""Of the calibration rows, as a share of the training data's."""


class Calibration(NamedTuple):
    """`scaled` rows set the ranges, and `checked` are some of them in raw units.

    None is held out: a single outlier beyond the ranges would fail a good file.
    """

    scaled: np.ndarray
    checked: np.ndarray


def prepare_calibration(model: Any, calibration: Any) -> Calibration:
    """Samples raw rows, and refuses those that can't stand for the training data."""
    if calibration is None:
        raise ValueError(
            "An int8 export needs calibration data, to find the range of each layer's values. "
            "Pass a few hundred typical training rows as `calibration`, or choose "
            "'dynamic-range', which needs none."
        )
    try:
        rows = model.features(calibration, "calibration")
    except ValueError as error:
        raise ValueError(
            f"The calibration data doesn't fit the model: {error} Pass raw rows like the training "
            f"data, of shape (n, {', '.join(map(str, model.feature_shape))})."
        ) from error
    if len(rows) < _LEAST_ROWS:
        raise ValueError(
            f"Calibration needs at least {_LEAST_ROWS} rows. Received {len(rows)}. Pass a few "
            "hundred typical training rows."
        )
    count = min(_MOST_ROWS, max(_CHECKED_ROWS, _MOST_VALUES // math.prod(model.scaled_shape)))
    rows = rows[np.random.default_rng(0).permutation(len(rows))[:count]].astype("float32")
    scaled = model.in_batches(model.scaling, rows)
    tame = _tame(model, scaled)
    if tame.mean() < 0.5:
        raise _unlike("most of its rows lie far outside the training range")
    rows, scaled = rows[tame], scaled[tame]
    if scaled.var(axis=0).mean() < _LEAST_VARIANCE * model.scaling.variance.numpy():
        raise _unlike(f"its variance is under {_LEAST_VARIANCE:.0%} of the training data's")
    _warn_of_missing_classes(model, rows)
    return Calibration(scaled, rows[:_CHECKED_ROWS])


def _tame(model: Any, scaled: np.ndarray) -> np.ndarray:
    """Which rows stay near the training range. One wild value would use up all 256 levels."""
    low, high = model.scaling.scaled_ends(model.feature_shape)
    low, high = min(low, 0), max(high, 1)
    near = np.abs(scaled - (low + high) / 2) <= high - low
    return near.reshape(len(scaled), -1).all(axis=1)


def _unlike(reason: str) -> ValueError:
    return ValueError(
        f"The calibration data is unlike the training data: {reason}. Pass a random sample of "
        "training rows in their raw units, not rescaled or standardized."
    )


def _warn_of_missing_classes(model: Any, rows: np.ndarray) -> None:
    """The first rows of a file sorted by class give ranges that clip the other classes."""
    if model.classes_ is None or not hasattr(model, "classify"):
        return
    found, known = len(np.unique(model.classify(rows))), len(model.classes_)
    if found <= min(known, len(rows) // 10) / 2:
        warnings.warn(
            f"The calibration rows seem to hold only {found} of the {known} classes, so the codes "
            "of the others may be clipped. Pass a random sample of the training rows.",
            stacklevel=4,
        )
