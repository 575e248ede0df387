"""Finding the ends of a column that hold noise: spikes, stuck sensors, or −999 for "missing".

A true extreme goes with the rest of its row: it has the traits of the merely high values, or more
of them. An impulse hits any row alike, so the rows that hold one look average.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from aezoo.shifts.clusters import cluster_means

_FEWEST_ROWS = 200
_MOST_COLUMNS = 2048
_VALUES = 2**20
_SHARES = (0.01, 0.4)
"""The least and the most of a column's cells that one end can give up."""

_EVIDENCE = 10.0
"""The log-likelihood ratio from which an end is taken for noise."""

_EVIDENCE_IF_DIRTY = 1.0
"""Once many columns are known to be hit, the others are likely to be."""

_FAINT = 0.15
"""An end must show less than this share of the traits that the values next to it show."""


def trusted_range(numbers: np.ndarray, labels: np.ndarray, seed: int = 0) -> np.ndarray:
    """`(2, columns)`: the bounds outside which values are impulses; infinite where none are.

    Args:
        numbers: `(n, columns)`, with NaN for missing cells.
        labels: One class for each row. An end that tells of the class is never noise.
    """
    width = numbers.shape[1]
    if len(numbers) < _FEWEST_ROWS or not 0 < width <= _MOST_COLUMNS:
        return np.repeat([[-np.inf], [np.inf]], width, axis=1)
    rows = np.random.default_rng(seed).permutation(len(numbers))[: max(2000, _VALUES // width)]
    numbers, labels = numbers[rows], np.unique(labels[rows], return_inverse=True)[1]
    bounds = _Traits.of(numbers, labels).bounds(numbers, _EVIDENCE)
    if is_dirty(np.isfinite(bounds)):
        for _ in range(2):  # with the impulses found so far left out, the traits get clearer
            kept = np.where(ruled_out(numbers, bounds), np.nan, numbers)
            bounds = _Traits.of(kept, labels).bounds(numbers, _EVIDENCE_IF_DIRTY)
    return bounds


def ruled_out(numbers: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return (numbers < bounds[0]) | (numbers > bounds[1])


def is_dirty(hit: np.ndarray) -> bool:
    """Whether the `(2, columns)` ends that are `hit` speak of the table, not of a column or two."""
    return bool(hit.any(axis=0).sum() >= max(2, 0.1 * hit.shape[1]))


@dataclass(frozen=True, eq=False)
class _Traits:
    """Each cell's standardized rank in its column, and what the rest of its row suggests for it."""

    ranks: np.ndarray
    expected: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, labels: np.ndarray) -> "_Traits":
        ranks = pd.DataFrame(numbers).rank()
        ranks = _standardized(np.ascontiguousarray((ranks - ranks.mean()).fillna(0), "float32"))
        correlations = ranks.T @ ranks / len(ranks)
        np.fill_diagonal(correlations, 0)
        by_columns = _standardized(ranks @ (correlations * np.abs(correlations)))
        by_columns *= (by_columns * ranks).mean(axis=0)
        return cls(ranks, _standardized(by_columns + cluster_means(ranks, labels)[labels]), labels)

    def bounds(self, numbers: np.ndarray, evidence: float) -> np.ndarray:
        cuts = [
            [self._cut(sign * values, sign, at, evidence) for at, values in enumerate(numbers.T)]
            for sign in (-1, 1)
        ]
        return np.array(cuts) * [[-1], [1]]

    def _cut(self, values: np.ndarray, sign: int, column: int, needed: float) -> float:
        """The value above which `expected` fits a mean of 0 better than the upper half's mean."""
        known = np.count_nonzero(values == values)
        order = np.argsort(-values)[:known]
        high = order[values[order] > values[order[known // 2 :][:1]].max(initial=-np.inf)]
        expected = sign * self.expected[high, column]
        if len(high) < 2 or (mean := expected.mean()) <= 0:
            return np.inf
        shares = np.arange(1, len(high)) / len(values)
        allowed = (np.diff(values[high]) < 0) & (_SHARES[0] <= shares) & (shares <= _SHARES[1])
        evidence = np.where(allowed, np.cumsum(mean * (mean / 2 - expected))[:-1], -np.inf)
        end, inner = np.split(high, [evidence.argmax() + 1])
        if evidence.max() < needed or not self._is_average(end, inner, column):
            return np.inf
        return float(values[end[-1]] / 2 + values[inner[0]] / 2)

    def _is_average(self, end: np.ndarray, inner: np.ndarray, column: int) -> bool:
        """Whether the rows `end` are like any others, in their classes and their other columns."""
        shares = np.bincount(self.labels) / len(self.labels)

        def of_classes(rows: np.ndarray) -> float:
            found = np.bincount(self.labels[rows], minlength=len(shares)) / len(rows)
            return (np.square(found - shares) / shares).sum()

        def of_columns(rows: np.ndarray) -> float:
            means = np.delete(self.ranks[rows].mean(axis=0), column)
            return np.square(means).sum() - len(means) / len(rows)

        by_chance = {
            of_classes: special.chdtri(max(1, len(shares) - 1), 1e-3),
            of_columns: 3 * np.sqrt(2 * (self.ranks.shape[1] - 1)),
        }
        return all(
            traits(end) <= chance / len(end) or traits(end) < _FAINT * traits(inner)
            for traits, chance in by_chance.items()
        )


def _standardized(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.sqrt(np.square(values).mean(axis=0)), 1e-12)
