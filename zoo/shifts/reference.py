"""The bounded state of a shift: a labeled sample, and what has been found in it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aezoo.shifts.clusters import cluster_means, k_means, merge_pairwise
from aezoo.shifts.samples import Samples, members
from aezoo.shifts.search import Metric, nearest


class Found(NamedTuple):
    """Distances and row indices, nearest first. Infinity and −1 where nothing is left to find."""

    distances: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Reference:
    """The labeled points among which centers, neighbors and rivals are found.

    Attributes:
        samples: The points.
        metric: How distances between positions are measured.
        refreshes: How many refreshes came before this reference.
        seed: Seeds k-means.
        memory: What `remember` has computed.
    """

    samples: Samples
    metric: Metric
    refreshes: int
    seed: int
    memory: dict[Hashable, Any]

    @classmethod
    def of(
        cls, samples: Samples, metric: Any = "euclidean", refreshes: int = 0, seed: int = 0
    ) -> "Reference":
        return cls(samples, Metric.fitted(metric, samples.positions), refreshes, seed, {})

    def remember(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """`compute()`, worked out once for this reference."""
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def _about(self, samples: Samples, key: tuple, compute: Callable[[], Any]) -> Any:
        """Remembers a search only while its samples are the latest, to keep the state bounded."""
        latest, results = self.memory.get("latest", (None, {}))
        if latest is not samples:
            self.memory["latest"] = (samples, results := {})
        if key not in results:
            results[key] = compute()
        return results[key]

    def _clusters(self, divide: Callable[[np.ndarray], np.ndarray]) -> tuple[Samples, np.ndarray]:
        own = self.samples
        clusters = np.empty(len(own), int)
        labels: list[int] = []
        for label, rows in members(own.labels):
            parts = divide(own.positions[rows])
            clusters[rows] = len(labels) + parts
            labels += [label] * (parts.max() + 1)
        means = (cluster_means(points, clusters) for points in (own.values, own.positions))
        return Samples(next(means), next(means), np.array(labels)), clusters

    def centers(self, per_class: int | str = 1) -> Samples:
        """Each class's mean, or its `per_class` k-means centers."""

        def divide(points: np.ndarray) -> np.ndarray:
            return k_means(points, per_class, self.metric, self.seed)

        return self.remember(("centers", per_class), lambda: self._clusters(divide)[0])

    def merged(self, rounds: int) -> tuple[Samples, np.ndarray]:
        """The clusters' means after `rounds` of pairwise merging, and each point's cluster."""

        def divide(points: np.ndarray) -> np.ndarray:
            return merge_pairwise(points, rounds, self.metric)

        return self.remember(("merged", rounds), lambda: self._clusters(divide))

    def search(self, samples: Samples, among: Samples, k: int, rivals: bool = False) -> Found:
        """For each sample, the `k` nearest of `among` in its class, or in the other classes."""
        found = Found(np.empty((len(samples), k)), np.empty((len(samples), k), int))
        for label, rows in members(samples.labels):
            allowed = np.flatnonzero((among.labels == label) != rivals)
            found.distances[rows], indices = nearest(
                samples.positions[rows], among.positions[allowed], k, self.metric
            )
            found.rows[rows] = np.append(allowed, -1)[indices]
        return found

    def own_center(self, samples: Samples, per_class: int | str = 1) -> Found:
        """Each sample's nearest center in its own class, as rows of `centers(per_class)`."""
        centers = self.centers(per_class)
        return self._about(samples, ("own", per_class), lambda: self.search(samples, centers, 1))

    def neighbors(self, samples: Samples, k: int) -> Found:
        """Each sample's `k` nearest points of its own class, not counting the sample itself."""
        return self._about(samples, ("neighbors", k), lambda: self.others(samples, self.samples, k))

    def rivals(self, samples: Samples, k: int) -> Found:
        """Each sample's `k` nearest points of other classes."""
        return self._about(
            samples, ("rivals", k), lambda: self.search(samples, self.samples, k, rivals=True)
        )

    def others(self, samples: Samples, among: Samples, k: int) -> Found:
        """Like `search`, but leaves out one copy of the sample itself if `among` holds any."""
        found = self.search(samples, among, k + 1)
        # A stream's rows have no identity, so a sample is known by its values.
        dropped = np.full(len(samples), k)
        unseen = np.arange(len(samples))
        for rank in range(k):
            rows = found.rows[unseen, rank]
            same = (rows >= 0) & _equal(among.values[rows], samples.values[unseen])
            dropped[unseen[same]] = rank
            unseen = unseen[~same]
        kept = np.arange(k + 1) != dropped[:, None]
        return Found(found.distances[kept].reshape(-1, k), found.rows[kept].reshape(-1, k))


def _equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, up to the rounding by which a network's output varies with the batch size."""
    return np.abs(first - second).max(axis=1) <= 1e-5 * np.abs(second).max(axis=1)
