"""The bounded state of a shift: a labeled sample, and what has been found in it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aezoo.shifts.clusters import cluster_means, k_means, merge_pairwise
from aezoo.shifts.index import Index, worth_indexing
from aezoo.shifts.samples import Samples, members
from aezoo.shifts.search import Metric, nearest


class Found(NamedTuple):
    """Distances and row indices, nearest first. Infinity and −1 where nothing is left to find."""

    distances: np.ndarray
    rows: np.ndarray


@dataclass(eq=False)
class Searches:
    """What searching leaves behind: an index for each set of points while that set lives, and
    the results for the latest samples alone, to keep the state bounded."""

    indexes: WeakKeyDictionary[Samples, Index] = field(default_factory=WeakKeyDictionary)
    latest: Samples | None = None
    results: dict[tuple, Found] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Reference:
    """The labeled points among which centers, neighbors and rivals are found.

    Attributes:
        samples: The points.
        metric: How distances between positions are measured.
        refreshes: How many refreshes came before this reference.
        seed: Seeds k-means and the index.
        memory: What `remember` has computed.
        searches: Indexes and results, which references to the same points may share.
    """

    samples: Samples
    metric: Metric
    refreshes: int
    seed: int
    memory: dict[Hashable, Any]
    searches: Searches = field(default_factory=Searches)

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

    def sharing(self, others: list[Any]) -> "Reference":
        """This reference, with the searches of the first of `others` that would find the same."""
        for other in others:
            if isinstance(other, Reference) and other._identity() == self._identity():
                return replace(self, searches=other.searches)
        return self

    def _identity(self) -> tuple:
        return type(self), self.samples, self.metric.name, self.seed

    def _about(self, samples: Samples, key: tuple, compute: Callable[[], Found]) -> Found:
        searches = self.searches
        if searches.latest is not samples:
            searches.latest, searches.results = samples, {}
        if key not in searches.results:
            searches.results[key] = compute()
        return searches.results[key]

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
        """For each sample, the `k` nearest of `among` in its class, or in the other classes.

        A large `among` is indexed, once for as long as the same object is passed.
        """
        if worth_indexing(len(among), self.metric):
            indexes = self.searches.indexes
            if among not in indexes:
                indexes[among] = Index(among.positions, among.labels, self.metric, self.seed)
            return Found(*indexes[among].nearest(samples.positions, samples.labels, k, rivals))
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
        kept = np.arange(k + 1) != _first_copy(samples, among, found.rows[:, :k])[:, None]
        return Found(found.distances[kept].reshape(-1, k), found.rows[kept].reshape(-1, k))


def _first_copy(samples: Samples, among: Samples, rows: np.ndarray) -> np.ndarray:
    """Where in its `rows` of `among` each sample first finds itself, or else their number.

    A stream's rows have no identity, so a sample is known by its values, up to the rounding by
    which a network's output varies with the batch size.
    """
    column = np.abs(samples.values).argmax(axis=1)[:, None]
    largest = np.take_along_axis(samples.values, column, axis=1)
    tolerance = 1e-5 * np.abs(largest)
    # One column rules out most candidates, without their whole rows being gathered.
    possible = (rows >= 0) & (np.abs(among.values[rows, column] - largest) <= tolerance)
    ranks = np.full(len(samples), rows.shape[1])
    for rank in range(rows.shape[1]):
        asking = np.flatnonzero(possible[:, rank] & (ranks > rank))
        gaps = np.abs(among.values[rows[asking, rank]] - samples.values[asking]).max(axis=1)
        ranks[asking[gaps <= tolerance[asking, 0]]] = rank
    return ranks
