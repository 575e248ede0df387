"""The mean of per-row outcomes, with a 95% interval that respects groups of rows."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

Estimate = dict[str, Any]
"""`value`, `standard_error`, the interval's `low` and `high`, and the `rows` and the independent
`units` behind them. One unit shows no spread, so then the three in the middle are None."""


def estimate(
    values: np.ndarray,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    share: bool = False,
) -> Estimate:
    """The weighted mean `m = Σ wᵢvᵢ`, with `Σ wᵢ = 1`, of rows in `G` independent groups.

    Its variance is the cluster-robust `G / (G − 1) · Σ_g (Σ_{i ∈ g} wᵢ(vᵢ − m))²`, or that of
    independent rows if it is greater, as can happen by chance with few groups.

    Args:
        groups: By default, and where it is missing, a row is a group of its own.
        share: Whether the values lie in [0, 1]. The interval is then Wilson's for the effective
            number of rows, so that ten right out of ten is not taken for certainty.

    >>> round(estimate(np.ones(10), share=True)["low"], 2)
    0.66
    """
    values = np.asarray(values, "float64")
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    weights = weights / weights.sum()
    units = _units(groups, len(values))
    count = int(units.max()) + 1
    error = low = high = None
    if count > 1:
        deviations = weights * (values - mean)
        error = max(_error(np.bincount(units, deviations)), _error(deviations))
        quantile = float(stdtrit(count - 1, 0.975))
        low, high = mean - quantile * error, mean + quantile * error
        if share:
            size = 1 / np.square(np.bincount(units, weights)).sum()
            if error > 1e-12:
                size = mean * (1 - mean) / error**2
            low, high = _wilson(mean, float(size), quantile)
    return {
        "value": mean,
        "standard_error": error,
        "low": low,
        "high": high,
        "rows": len(values),
        "units": count,
    }


def exceeds(figure: Estimate, level: float) -> bool:
    """Whether the whole interval lies above `level`."""
    return figure["low"] is not None and figure["low"] > level


def lead(first: np.ndarray, second: np.ndarray, groups: np.ndarray | None = None) -> int:
    """1 or −1 if `first` is surely above or below `second` on the same rows, else 0."""
    difference = np.subtract(first, second, dtype="float64")
    return exceeds(estimate(difference, groups), 0) - exceeds(estimate(-difference, groups), 0)


def _error(totals: np.ndarray) -> float:
    return math.sqrt(len(totals) / (len(totals) - 1) * np.square(totals).sum())


def _units(groups: np.ndarray | None, rows: int) -> np.ndarray:
    members = np.full(rows, -1) if groups is None else pd.factorize(groups)[0]
    return pd.factorize(np.where(members < 0, rows + np.arange(rows), members))[0]


def _wilson(share: float, size: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / size
    center = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, center - reach)), min(1.0, max(share, center + reach))
