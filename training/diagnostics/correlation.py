"""Whether residuals still hold something that their past, or the inputs, could have predicted."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, stats

from aezoo.arguments import check_count
from aezoo.training.diagnostics.columns import as_column, check_alike, is_constant

_USUAL_LAGS = 20
_FEWEST_STEPS = 3
_QUANTILE = float(stats.norm.ppf(0.975))


class Correlation(NamedTuple):
    """The correlation at each lag. If a series is constant, `values` and `p_value` are NaN.

    Attributes:
        band: Without any true correlation, 95% of the values lie within ± this.
        p_value: The chance of correlations this strong, over all the lags, if there are none.
    """

    lags: np.ndarray
    values: np.ndarray
    band: float
    p_value: float


def autocorrelation(residuals: Any, lags: int | None = None) -> Correlation:
    """`r(k) = Σ e(t) e(t − k) / Σ e(t)²` of centered residuals, for `k` from 1 to `lags`.

    The p-value is that of Ljung and Box's `n (n + 2) Σ r(k)² / (n − k)`, with `lags` degrees of
    freedom.

    Args:
        residuals: In time order. A NaN keeps its place in time, and adds to no sum.
        lags: By default 20, or a quarter of the steps if that is less.

    >>> autocorrelation([1, -1, 1, -1], lags=2).values.round(2).tolist()
    [-0.75, 0.5]
    """
    errors = as_column(residuals, "residuals")
    steps, most = _sizes(errors, lags)
    k, unit = np.arange(1, most + 1), _unit(errors)
    r = _products(unit, unit, k)
    statistic = steps * (steps + 2) * np.sum(r**2 / (steps - k))
    return Correlation(k, r, _QUANTILE / math.sqrt(steps), float(stats.chi2.sf(statistic, most)))


def cross_correlation(residuals: Any, inputs: Any, lags: int | None = None) -> Correlation:
    """The correlation of `e(t)` with one input's `u(t − k)`, for `k` from `−lags` to `lags`.

    A peak at a positive lag is a delay that the network lacks. Two smooth series correlate more
    by chance, so the variance is Bartlett's `Σ r_e(k) r_u(k) / n`, and at least `1 / n`. The
    p-value is that of the strongest lag, times the number of lags.
    """
    errors, given = as_column(residuals, "residuals"), as_column(inputs, "inputs")
    check_alike(residuals=errors, inputs=given)
    steps, most = _sizes(errors + given, lags)
    k, e, u = np.arange(-most, most + 1), _unit(errors), _unit(given)
    r = _products(e, u, k)
    deviation = math.sqrt(np.fmax(1, _products(e, e, k) @ _products(u, u, k)) / steps)
    chance = 2 * len(k) * stats.norm.sf(np.abs(r).max() / deviation)
    return Correlation(k, r, _QUANTILE * deviation, float(np.minimum(chance, 1)))


def _sizes(values: np.ndarray, lags: int | None) -> tuple[int, int]:
    """The number of known steps, and the longest lag."""
    steps = int(np.count_nonzero(~np.isnan(values)))
    if steps < _FEWEST_STEPS:
        raise ValueError(
            f"A correlation needs at least {_FEWEST_STEPS} steps that are not NaN, but there are "
            f"{steps}. Pass a longer series."
        )
    if lags is None:
        return steps, max(1, min(_USUAL_LAGS, steps // 4))
    if check_count("lags", lags) >= steps:
        raise ValueError(f"`lags` must be less than the {steps} known steps. Received: {lags=}")
    return steps, lags


def _unit(values: np.ndarray) -> np.ndarray:
    """Centered, with a length of 1 and 0 in the gaps. All NaN if there is no variation."""
    known = values[~np.isnan(values)]
    if is_constant(known):
        return np.full(len(values), np.nan)
    centered = np.nan_to_num(values - known.mean())
    return centered / np.linalg.norm(centered)


def _products(later: np.ndarray, earlier: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """`Σ later(t) earlier(t − k)` for each lag `k`."""
    return signal.fftconvolve(later, earlier[::-1])[len(earlier) - 1 + lags]
