"""Exact nearest-neighbor search under any metric of scikit-learn's, in blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

_BLOCK_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric of `sklearn.metrics.pairwise_distances`, with its parameters fixed."""

    name: Any
    parameters: dict[str, Any]

    @classmethod
    def fitted(cls, name: Any, positions: np.ndarray) -> "Metric":
        """Fixes the parameters that scikit-learn would estimate anew for each pair of blocks."""
        if name == "seuclidean":
            variance = positions.var(axis=0, ddof=1, dtype="float64")
            return cls(name, {"V": np.where(variance > 0, variance, 1.0)})
        if name == "mahalanobis":
            covariance = np.atleast_2d(np.cov(positions, rowvar=False))
            return cls(name, {"VI": np.linalg.pinv(covariance, hermitian=True)})
        return cls(name, {})

    def __call__(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        distances = pairwise_distances(queries, points, metric=self.name, **self.parameters)
        # Some metrics are 0/0 for constant rows. Such a pair counts as far, but not as absent.
        if np.isnan(distances.sum()):
            distances[np.isnan(distances)] = np.nanmax(distances, initial=1.0)
        return distances


def block_rows(columns: int) -> int:
    """How many rows of a distance matrix with `columns` columns to hold at a time."""
    return max(1, _BLOCK_CELLS // max(columns, 1))


def nearest(
    queries: np.ndarray, points: np.ndarray, k: int, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to and indices of each query's `k` nearest points, nearest first.

    Where there are fewer than `k` points, the rest is infinity and −1.
    """
    distances = np.full((len(queries), k), np.inf)
    indices = np.full((len(queries), k), -1)
    found = min(k, len(points))
    step = block_rows(len(points))
    for start in range(0, len(queries) if found else 0, step):
        rows = slice(start, start + step)
        block = metric(queries[rows], points)
        if found == 1:
            best = block.argmin(axis=1)[:, None]
        else:
            best = np.argpartition(block, found - 1, axis=1)[:, :found]
        lengths = np.take_along_axis(block, best, axis=1)
        order = np.lexsort((best, lengths))
        distances[rows, :found] = np.take_along_axis(lengths, order, axis=1)
        indices[rows, :found] = np.take_along_axis(best, order, axis=1)
    return distances, indices
