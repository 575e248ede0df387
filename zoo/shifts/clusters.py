"""Ways to divide one class into clusters."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from aezoo.shifts.search import Metric, block_rows

_POINTS_PER_CENTER = 256
"""k-means places its centers from a sample of this many points for each."""

_CHOOSERS = 512


def cluster_means(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The mean of each cluster's points, for cluster indices 0, 1, … that are all in use."""
    sizes = np.bincount(clusters)
    shares = (1 / sizes[clusters]).astype(points.dtype)
    return sparse.csr_array((shares, (clusters, np.arange(len(points))))) @ points


def k_means(points: np.ndarray, count: int | str, metric: Metric, seed: int) -> np.ndarray:
    """Each point's cluster among at most `count`. Under the cosine metric, by direction alone.

    "auto" is one cluster for every 50 points, and at most 3.
    """
    count = min(3, max(1, len(points) // 50)) if isinstance(count, str) else min(count, len(points))
    if count == 1:
        return np.zeros(len(points), int)
    if metric.name == "cosine":
        points = normalize(points)
    rows = np.random.default_rng(seed).permutation(len(points))[: count * _POINTS_PER_CENTER]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found = KMeans(count, max_iter=30, random_state=seed).fit(points[rows]).predict(points)
    return np.unique(found, return_inverse=True)[1]


def merge_pairwise(points: np.ndarray, rounds: int, metric: Metric) -> np.ndarray:
    """Each point's cluster after `rounds` of pairing, starting from one cluster per point.

    In a round, the cluster farthest from the class's mean joins its nearest one, then the
    farthest of those left, and so on. One cluster may stay alone.
    """
    clusters = np.arange(len(points))
    for _ in range(rounds):
        means = cluster_means(points, clusters)
        if len(means) == 1:
            break
        remoteness = metric(means, points.mean(axis=0, keepdims=True))[:, 0]
        merged = _pair(means, np.argsort(-remoteness, kind="stable"), metric)
        clusters = np.unique(merged[clusters], return_inverse=True)[1]
    return clusters


def _pair(points: np.ndarray, order: np.ndarray, metric: Metric) -> np.ndarray:
    """Lets each point in `order` choose its nearest free one. Gives each point's chooser."""
    choosers = np.arange(len(points))
    taken = np.zeros(len(points), bool)
    # Measuring only between points that are still free saves three quarters of the work.
    while len(free := np.flatnonzero(~taken)) > 1:
        block = order[~taken[order]][: min(_CHOOSERS, block_rows(len(free)))]
        for point, distances in zip(block, metric(points[block], points[free]), strict=True):
            if taken[point]:
                continue
            taken[point] = True
            partner = free[np.where(taken[free], np.inf, distances).argmin()]
            if not taken[partner]:
                taken[partner], choosers[partner] = True, point
    return choosers
