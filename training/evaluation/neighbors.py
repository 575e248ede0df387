"""The nearest reference rows, their vote, and how well they are ranked."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

from aezoo.arguments import check_count
from aezoo.training.data import Data

VOTERS = 5

_BLOCK_MEBIBYTES = 32


class Neighbors(NamedTuple):
    """Both `(queries, k)`, nearest first. `rows` are positions in the reference, from 0."""

    distances: np.ndarray
    rows: np.ndarray


def search(queries: np.ndarray, reference: np.ndarray, k: int) -> Neighbors:
    """Each query's `k` nearest reference points by Euclidean distance, or all if they are fewer."""
    index = NearestNeighbors(n_neighbors=min(k, len(reference))).fit(reference)
    return Neighbors(*index.kneighbors(queries))


def nearest_rows(model: Any, queries: Any, reference: Any, k: int = 5) -> Neighbors:
    """For each query, the distances to and the numbers of the `k` reference rows whose codes are
    nearest to its own. Both sets are arrays, data frames or `Data`."""
    queries, reference = (d.x if isinstance(d, Data) else d for d in (queries, reference))
    if check_count("k", k) > len(reference):
        raise ValueError(
            f"The reference has {len(reference)} rows, too few to find the {k} nearest. "
            "Ask for fewer, or give a larger reference."
        )
    return search(model.encode(queries), model.encode(reference), k)


def vote(labels: np.ndarray) -> np.ndarray:
    """The most frequent label in each row. A tie goes to the lowest, as in scikit-learn."""
    ordered = np.sort(labels, axis=1)
    support = (ordered[:, :, None] == ordered[:, None, :]).sum(axis=2)
    return ordered[np.arange(len(ordered)), support.argmax(axis=1)]


def average_precision_at_r(
    queries: np.ndarray, query_labels: np.ndarray, reference: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """For each query `1/R · Σ_{i ≤ R} P(i) · hit(i)`, whose mean is MAP@R.

    `R` is the number of reference points of the query's class, `hit(i)` whether the i-th nearest
    is one of them, and `P(i)` their share of the nearest i. It is NaN where `R` is 0. Among
    equally distant points the other classes rank first, so that collapsed codes earn nothing.
    """

    def precision(distances: np.ndarray, start: int) -> np.ndarray:
        own = query_labels[start : start + len(distances), None] == labels
        counts = own.sum(axis=1)
        # Floats that aren't negative sort as their bits do. With the hit in place of the unused
        # sign bit, a plain sort does the work of the far slower argsort.
        keys = distances.astype("float32").view("uint32") << 1 | own
        keys.sort(axis=1)
        ranks = np.arange(1, counts.max() + 1, dtype="float32")
        hits = (keys[:, : len(ranks)] & 1).astype(bool) & (ranks <= counts[:, None])
        total = (hits.cumsum(axis=1, dtype="float32") / ranks * hits).sum(axis=1, dtype="float64")
        return total / np.where(counts, counts, np.nan)

    blocks = pairwise_distances_chunked(
        queries, reference, reduce_func=precision, working_memory=_BLOCK_MEBIBYTES
    )
    return np.concatenate(list(blocks))
