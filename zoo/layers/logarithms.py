"""A logarithm that is defined for every number, and the rule for where one is useful.

`sign(u) · log(1 + |u|)` with `u = (x − origin) / unit` rises everywhere and has an inverse. Where
origin and unit are both a column's least value, it is `log(x / least)` from that value up.
"""

from typing import Any

import numpy as np
from keras import ops

SKEWED = 1.0
"""The skewness above which a column's logarithm is tried."""

_LARGEST = float(np.finfo("float32").max)
_WIDEST_RATIO = 1e30
"""Of a column's values to its unit, which leaves float32 room for later values."""

_SERIES_BELOW = 0.02


def take_logarithms(numbers: Any, origin: Any, unit: Any) -> Any:
    """The logarithms of the `(n, columns)` numbers whose `unit` is above 0, and the others."""
    units = (numbers - origin) * ops.divide_no_nan(1.0, unit)
    size = ops.minimum(ops.abs(units), _LARGEST)
    # TFLite computes log(1 + u), which rounds away a column that varies little for its size.
    series = size * (1 - size * (1 / 2 - size / 3))
    logarithms = ops.sign(units) * ops.where(size < _SERIES_BELOW, series, ops.log1p(size))
    return ops.where(unit > 0, logarithms, numbers)


def undo_logarithms(values: Any, origin: Any, unit: Any) -> Any:
    """The inverse of `take_logarithms`, kept within float32."""
    units = ops.sign(values) * ops.expm1(ops.abs(values))
    return ops.where(unit > 0, ops.clip(origin + units * unit, -_LARGEST, _LARGEST), values)


def learn_logarithms(
    numbers: np.ndarray, ends: np.ndarray, wanted: np.ndarray, only_skewed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's float32 origin and unit. Both are 0 where no logarithm is to be taken.

    A positive column gets the plain logarithm. One with zeros or negatives has its origin at 0, and
    as its unit the tenth percentile of its other values' sizes, which for counts is mostly 1.

    Args:
        numbers: `(n, columns)` training values, with NaN for missing cells.
        ends: `(2, columns)`: the least and the greatest of all training values.
        wanted: Which columns to consider.
        only_skewed: Whether to take only those that have no negative value and a skewness above
            `SKEWED`, of which the logarithm leaves less than half.
    """
    origins, units = np.zeros((2, numbers.shape[1]), "float32")
    for column in np.flatnonzero(wanted):
        values = numbers[~np.isnan(numbers[:, column]), column].astype("float64")
        low, high = ends[:, column].tolist()
        skewness = _skewness(values)
        if only_skewed and (low < 0 or skewness <= SKEWED):
            continue
        origin, unit = _origin_and_unit(values, low, high)
        if only_skewed and abs(_skewness(np.log(unit + (values - origin).clip(0)))) >= skewness / 2:
            continue
        origins[column], units[column] = origin, unit
    return origins, units


def _origin_and_unit(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    sizes = np.abs(values[values != 0])
    unit = low if low > 0 else float(np.quantile(sizes, 0.1)) if len(sizes) else 1.0
    # Outside these limits the unit's reciprocal, or a value in such units, would overflow.
    unit = min(max(unit, max(-low, high, 1.0) / _WIDEST_RATIO), _WIDEST_RATIO)
    return max(low, 0.0), unit


def _skewness(values: np.ndarray) -> float:
    if not len(values) or values.min() == values.max():
        return 0.0
    deviations = values - values.mean()
    return float(np.mean(deviations**3) / np.mean(deviations**2) ** 1.5)
