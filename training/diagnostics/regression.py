"""How closely outputs follow their targets."""

import math
from typing import Any, NamedTuple

import numpy as np

from aezoo.training.diagnostics.columns import as_column, check_alike, is_constant


class Line(NamedTuple):
    """`output ≈ slope · target + intercept`. A perfect network has 1, 0, and an `r` of 1.

    Attributes:
        r: Pearson's correlation. It is NaN if either side is constant, and so is the line if the
            targets are.
        rmse: The root of the mean squared difference between target and output.
        rows: How many had both a target and an output.
    """

    slope: float
    intercept: float
    r: float
    rmse: float
    rows: int


def regression_line(targets: Any, outputs: Any) -> Line:
    """The least-squares line through one output against its target. Rows with NaN are left out.

    >>> regression_line([0, 1, 2], [[1], [3], [5]])[:3]
    (2.0, 1.0, 1.0)
    """
    t, y = as_column(targets, "targets"), as_column(outputs, "outputs")
    check_alike(targets=t, outputs=y)
    known = ~np.isnan(t - y)
    t, y = t[known], y[known]
    if not len(t):
        return Line(math.nan, math.nan, math.nan, math.nan, 0)
    rmse = math.sqrt(np.mean(np.square(t - y)))
    if is_constant(t):
        return Line(math.nan, math.nan, math.nan, rmse, len(t))
    dt, dy = t - t.mean(), y - y.mean()
    slope = float(dt @ dy / (dt @ dt))
    r = math.nan if is_constant(y) else slope * math.sqrt(dt @ dt / (dy @ dy))
    return Line(slope, float(y.mean() - slope * t.mean()), float(np.clip(r, -1, 1)), rmse, len(t))
