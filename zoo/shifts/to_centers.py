"""Shifts toward the middle of a class, or of a cluster in it (Nousi 2014, section 4.1)."""

from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count
from aezoo.shifts.reference import Reference
from aezoo.shifts.samples import Samples
from aezoo.shifts.shift import Shift


@keras.saving.register_keras_serializable("aezoo")
class ToCenter(Shift):
    """`x + strength · (c − x)`; `c` is the class's mean, or the nearest of its `centers`.

    >>> ToCenter(0.5)([[0.0], [4.0], [9.0]], ["a", "a", "b"]).ravel().tolist()
    [1.0, 3.0, 9.0]
    """

    default_rule = "rival_center"

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        own = reference.own_center(samples, self.centers).rows[:, 0]
        return reference.centers(self.centers).values[own] - samples.values


@keras.saving.register_keras_serializable("aezoo")
class ToMergedCluster(Shift):
    """`x + strength · (c − x)`; `c` is the mean of a cluster that grows by merging pairwise.

    Each sample starts as a cluster of its own. Clusters of one class pair up `rounds` times, and
    once more at each refresh, until the class is a single cluster.
    """

    default_rule = "rival_center"

    def __init__(self, strength: float = 0.5, *, rounds: int = 1, **kwargs: Any) -> None:
        super().__init__(strength, **kwargs)
        self.rounds = check_count("rounds", rounds)

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        means, clusters = reference.merged(self.rounds + reference.refreshes)
        closest = reference.search(samples, reference.samples, 1).rows[:, 0]
        return means.values[clusters[closest]] - samples.values
