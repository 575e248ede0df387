"""Shifts that follow a sample's neighborhood (Nousi 2014, sections 4.2 to 4.4)."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np
from scipy import sparse

from aezoo.arguments import check_count
from aezoo.shifts.reference import Reference
from aezoo.shifts.samples import Samples
from aezoo.shifts.shift import Shift


def toward_mean(samples: Samples, reference: Reference, rows: np.ndarray) -> np.ndarray:
    """From each sample to the mean of its `rows` of the reference. −1 is no row; none gives 0."""
    owners, ranks = np.nonzero(rows >= 0)
    counts = np.bincount(owners, minlength=len(rows))
    shares = sparse.csr_array(
        ((1 / counts[owners]).astype(samples.values.dtype), (owners, rows[owners, ranks])),
        shape=(len(rows), len(reference.samples)),
    )
    return shares @ reference.samples.values - samples.values * (counts > 0)[:, None]


@keras.saving.register_keras_serializable("aezoo")
class ToNeighbors(Shift):
    """`x + strength · (n − x)`; `n` is the mean of the `k` nearest samples of the same class."""

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        return toward_mean(samples, reference, reference.neighbors(samples, self.k).rows)


@keras.saving.register_keras_serializable("aezoo")
class AwayFromRivals(Shift):
    """`x + strength · (x − r)`; `r` is the mean of the `k` nearest samples of other classes."""

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        return -toward_mean(samples, reference, reference.rivals(samples, self.k).rows)


@keras.saving.register_keras_serializable("aezoo")
class ToBetterNeighbor(Shift):
    """`x + strength · (b − x)`; `b` is a neighbor that lies nearer the center than `x` does.

    `b` is the nearest such sample among the `k` nearest of the class, or the mean of the nearest
    `count`. A sample with no better neighbor stays. With several `centers`, only the sample's
    own cluster is searched.
    """

    def __init__(self, strength: float = 0.5, *, count: int = 1, **kwargs: Any) -> None:
        super().__init__(strength, **kwargs)
        self.count = check_count("count", count)

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        points = reference.samples
        theirs = reference.remember(
            ("homes", self.centers), lambda: reference.own_center(points, self.centers)
        )
        own = reference.own_center(samples, self.centers)
        if self.centers == 1:
            rows = reference.neighbors(samples, self.k).rows
        else:
            in_clusters = replace(samples, labels=own.rows[:, 0])
            among = reference.remember(
                ("in clusters", self.centers), lambda: replace(points, labels=theirs.rows[:, 0])
            )
            rows = reference.others(in_clusters, among, self.k).rows
        better = (rows >= 0) & (theirs.distances[rows, 0] < own.distances)
        chosen = better & (better.cumsum(axis=1) <= self.count)
        return toward_mean(samples, reference, np.where(chosen, rows, -1))
