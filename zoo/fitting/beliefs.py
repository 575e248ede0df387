"""What the neighbors among the codes say of each row's class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from aezoo.labels import UNLABELED

CANDIDATES = 3
"""A belief holds this many classes for each row, so that its size does not grow with theirs."""

_MOST_VOTERS = 2**14
_MOST_CARRIERS = 2**14
_PROBED_ROWS = 4096
_LEAST_DOUBT = 0.05
"""Classes that merely overlap give estimates up to about this."""

_LINKS = 7
_ROUNDS = 30


def as_beliefs(labels: np.ndarray) -> dict[str, np.ndarray]:
    """Class indices as certain beliefs: the `likely` classes of each row, and their `chances`."""
    chances = np.zeros((len(labels), CANDIDATES), "float32")
    chances[:, 0] = labels != UNLABELED
    return {"likely": np.repeat(labels[:, None], CANDIDATES, 1).astype("int32"), "chances": chances}


@dataclass(frozen=True, eq=False)
class Voters:
    """Labeled codes, whose nearest `k` vote on a row's class."""

    search: Any
    labels: np.ndarray
    sizes: np.ndarray
    k: int

    def shares(self, codes: np.ndarray) -> np.ndarray:
        """`(n, classes)`. A row that is itself a voter has no vote."""
        distances, rows = self.search.kneighbors(codes, self.k + 1)
        itself = distances[:, :1] <= 1e-4 * distances[:, -1:]
        votes = self.labels[np.where(itself, rows[:, 1:], rows[:, :-1])]
        counts = np.zeros((len(codes), len(self.sizes)), "float32")
        np.add.at(counts, (np.arange(len(codes))[:, None], votes), 1)
        return counts / self.k

    def can_judge(self, labels: np.ndarray) -> np.ndarray:
        """A class with no more rows than there are votes looks like nothing but wrong labels."""
        return (labels != UNLABELED) & (self.sizes[labels] > self.k)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Infers classes for any rows from a bounded sample of codes.

    Attributes:
        doubt: The estimated share of wrong labels.
        carried: The chances of the classes at each code of `carriers`, if any row is unlabeled.
    """

    voters: Voters
    doubt: float
    carriers: Any
    carried: np.ndarray | None

    @classmethod
    def of(
        cls, codes: np.ndarray, labels: np.ndarray, classes: int, least_doubt: float, seed: int
    ) -> "Beliefs | None":
        """`None` if there are too few labeled rows to vote.

        Args:
            least_doubt: An earlier estimate. A network hides wrong labels as it learns them.
        """
        order = np.random.default_rng(seed).permutation(len(codes))
        labeled, others = order[labels[order] != UNLABELED], order[labels[order] == UNLABELED]
        chosen = labeled[:_MOST_VOTERS]
        k = int(np.clip(len(chosen) // classes // 2, 3, 30))
        if len(chosen) < 2:
            return None
        sizes = np.bincount(labels[chosen], minlength=classes)
        voters = Voters(_index(codes[chosen]), labels[chosen], sizes, min(k, len(chosen) - 1))
        probed = chosen[voters.can_judge(labels[chosen])][:_PROBED_ROWS]
        found = _wrong_share(voters.shares(codes[probed]), labels[probed]) if len(probed) else 0.0
        doubt = max(least_doubt, found if found >= _LEAST_DOUBT else 0.0)
        if not len(others):
            return cls(voters, doubt, None, None)
        kept = labeled[: max(_MOST_CARRIERS // 2, _MOST_CARRIERS - len(others))]
        kept = np.concatenate([kept, others])[:_MOST_CARRIERS]
        carriers = _index(codes[kept])
        return cls(voters, doubt, carriers, _propagate(carriers, labels[kept], classes))

    def __call__(self, codes: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """As `as_beliefs`, the likeliest class first."""
        beliefs = as_beliefs(labels)
        unlabeled = labels == UNLABELED
        if self.carried is not None and unlabeled.any():
            nearest = self.carriers.kneighbors(codes[unlabeled], 1, return_distance=False)[:, 0]
            _keep_likeliest(beliefs, unlabeled, self.carried[nearest])
        doubted = self.voters.can_judge(labels)
        if self.doubt and doubted.any():
            shares = self.voters.shares(codes[doubted])
            _keep_likeliest(beliefs, doubted, _posterior(shares, labels[doubted], self))
        return beliefs


def _index(codes: np.ndarray) -> NearestNeighbors:
    return NearestNeighbors(algorithm="kd_tree" if codes.shape[1] <= 4 else "brute").fit(codes)


def _wrong_share(shares: np.ndarray, labels: np.ndarray) -> float:
    """How often labels differ from their neighbors' choice, where that is clearest."""
    top = shares.max(axis=1)
    outvoted = shares[np.arange(len(labels)), labels] < top
    return min(0.5, float(outvoted[top >= np.median(top)].mean()))


def _posterior(shares: np.ndarray, labels: np.ndarray, beliefs: Beliefs) -> np.ndarray:
    """Bayes's rule, with the neighbors' votes as the prior and the given label as the evidence."""
    classes, sizes = shares.shape[1], beliefs.voters.sizes
    stray = beliefs.doubt / (classes - 1)
    votes = np.maximum(shares - stray, 0) + 0.1 / beliefs.voters.k / classes
    # A larger class gets no say for its size alone, or it would swallow the rare ones.
    prior = (votes * np.minimum(1, sizes[labels, None] / np.maximum(sizes, 1))) ** 1.5
    return prior * np.where(labels[:, None] == np.arange(classes), 1 - beliefs.doubt, stray)


def _propagate(search: NearestNeighbors, labels: np.ndarray, classes: int) -> np.ndarray:
    """Lets the labels spread along the graph of nearest neighbors (Zhu and Ghahramani, 2002)."""
    graph = search.kneighbors_graph(None, min(_LINKS, len(labels) - 1)).astype("float32")
    graph += graph.T
    graph = sparse.diags_array(1 / np.asarray(graph.sum(axis=1)).ravel()) @ graph
    known = labels != UNLABELED
    chances = given = (labels[:, None] == np.arange(classes)).astype("float32")
    for _ in range(_ROUNDS):
        chances = graph @ chances
        chances[known] = given[known]
    # Each class keeps its share of the labels, or a well-connected one would swallow the rest.
    chances *= given.sum(axis=0) / np.maximum(chances.sum(axis=0), 1e-9)
    return np.square(chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-30))


def _keep_likeliest(beliefs: dict[str, np.ndarray], rows: np.ndarray, odds: np.ndarray) -> None:
    likely = np.argsort(-odds, axis=1)[:, :CANDIDATES]
    odds = np.take_along_axis(odds, likely, axis=1)
    count = likely.shape[1]
    beliefs["likely"][rows, :count] = likely
    beliefs["chances"][rows, :count] = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-30)
