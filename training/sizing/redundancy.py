"""Which units of a layer the others can best stand in for."""

from typing import NamedTuple

import numpy as np

_RIDGE = 1e-6
"""As a share of the mean variance. Copies and dead units make the covariance singular."""


class Substitution(NamedTuple):
    """All the units' values are about `values[:, kept] @ mix`, plus constants if centered."""

    kept: np.ndarray
    mix: np.ndarray


def substitute(values: np.ndarray, outgoing: np.ndarray, keep: int, centered: bool) -> Substitution:
    """Drops units, one at a time, until `keep` are left.

    With `C` the covariance of the units that are left, least squares on the others rebuilds unit
    `j` up to a variance of `1 / (C⁻¹)ⱼⱼ`. So losing it adds `‖wⱼ‖² / (C⁻¹)ⱼⱼ` to the squared error
    of the next layer's sums. The cheapest unit goes, and the others take over its weights `wⱼ`.

    Args:
        values: `(rows, units)`, what the units gave.
        outgoing: `(units, outputs)`, the weights that read them.
        centered: Whether the next layer has a bias, which can stand in for a constant.
    """
    mean = values.mean(axis=0, dtype="float64") * centered
    deviations = values - mean
    covariance = deviations.T @ deviations / len(values)
    covariance += np.eye(len(mean)) * (_RIDGE * covariance.diagonal().mean() + 1e-12)
    precision, products = np.linalg.inv(covariance), (outgoing @ outgoing.T).astype("float64")
    kept = np.arange(len(mean))
    while len(kept) > keep:
        unit = np.argmin(products.diagonal() / precision.diagonal())
        shares, own = precision[unit] / precision[unit, unit], products[unit]
        precision = precision - np.outer(shares, precision[unit])
        # The inner products of the rows of `outgoing − shares ⊗ outgoing[unit]`.
        change = np.outer(shares, own - own[unit] / 2 * shares)
        others = np.arange(len(kept)) != unit
        precision = precision[np.ix_(others, others)]
        products, kept = (products - change - change.T)[np.ix_(others, others)], kept[others]
    mix = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept])
    return Substitution(kept, mix)
