"""Coordinates in which a metric ranks points as the Euclidean distance does."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import assert_all_finite

METRICS = ("euclidean", "l2", "sqeuclidean", "cosine")
"""The metrics that have such coordinates."""


@dataclass(frozen=True, eq=False)
class Space:
    """Float32 coordinates near the origin and of about unit size, where rounding harms least."""

    metric: str
    origin: np.ndarray
    unit: float

    @classmethod
    def around(cls, positions: np.ndarray, metric: str) -> "Space":
        """From some typical positions. Medians keep an outlier from setting the scale."""
        if metric == "cosine":
            return cls(metric, np.zeros(()), 1.0)
        origin = np.median(positions, axis=0).astype(np.result_type(positions, "float32"))
        return cls(metric, origin, float(np.median(np.abs(positions - origin).max(axis=1))) or 1.0)

    def coordinates(self, positions: np.ndarray, queries: bool) -> np.ndarray:
        """May overwrite `positions`."""
        assert_all_finite(positions, input_name="positions")
        if self.metric == "cosine":
            # A zero vector is at right angles to everything, other zero vectors included.
            own_axis = np.outer(~positions.any(axis=1), [queries, not queries])
            return np.ascontiguousarray(np.hstack([normalize(positions), own_axis]), "float32")
        moved = positions.astype(self.origin.dtype, copy=False)
        moved -= self.origin
        moved /= self.unit
        return np.ascontiguousarray(moved, "float32")

    def distances(self, squares: np.ndarray) -> np.ndarray:
        """The metric's distances, from squared Euclidean ones between coordinates."""
        squares = squares.astype("float64") * self.unit**2
        if self.metric == "cosine":
            return squares / 2
        return squares if self.metric == "sqeuclidean" else np.sqrt(squares)
