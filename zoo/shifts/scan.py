"""Exhaustive Euclidean search within or outside a class, by matrix products in blocks."""

from functools import cached_property

import numpy as np

from aezoo.shifts.samples import members
from aezoo.shifts.search import block_rows

_GROUP = 32
_RESOLUTION = 1e-4
"""Float32 products can't rank squared distances below this share of the query's squared length."""


class Scan:
    """Points sorted by `labels`, so that a class is a slice of them and is never copied."""

    def __init__(self, points: np.ndarray, labels: np.ndarray) -> None:
        self.points, self.labels = points, labels
        self._halves = np.einsum("ij,ij->i", points, points) / 2

    def nearest(
        self, queries: np.ndarray, labels: np.ndarray, k: int, rivals: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `ranked`, for each query's `k` nearest points in its class, or in the others."""
        squares, rows = self.ranked(queries, self.shortlist(queries, labels, k, rivals), k)
        farthest = np.where(rows >= 0, squares, 0).max(axis=1)
        blurred = (farthest > 0) & (farthest < _RESOLUTION * np.square(queries).sum(axis=1))
        if blurred.any():
            again = self._precise.shortlist(queries[blurred], labels[blurred], k, rivals)
            squares[blurred], rows[blurred] = self.ranked(queries[blurred], again, k)
        return squares, rows

    @cached_property
    def _precise(self) -> "Scan":
        return Scan(self.points.astype("float64"), self.labels)

    def shortlist(
        self, queries: np.ndarray, labels: np.ndarray, k: int, rivals: bool
    ) -> np.ndarray:
        """The rows of those points, up to rounding and in any order. −1 where there are fewer."""
        found = np.full((len(queries), k), -1)
        if rivals:
            searches = [(np.arange(len(queries)), slice(0, len(self.points)))]
        else:
            searches = [(rows, self._span(label)) for label, rows in members(labels)]
        for asking, span in searches:
            size = span.stop - span.start
            step = block_rows(size)
            for start in range(0, len(asking) if size else 0, step):
                rows = asking[start : start + step]
                # The nearest p to q has the largest q·p − |p|²/2.
                scores = queries[rows] @ self.points[span].T
                scores -= self._halves[span]
                if rivals:
                    for label, own in members(labels[rows]):
                        scores[own, self._span(label)] = -np.inf
                best = _largest(scores, min(k, size))
                allowed = np.take_along_axis(scores, best, axis=1) > -np.inf
                found[rows, :size] = np.where(allowed, span.start + best, -1)
        return found

    def ranked(
        self, queries: np.ndarray, rows: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The squared distances and rows of each query's nearest `k` among its `rows`, nearest
        first. Row −1 is infinitely far."""
        import faiss

        squares = np.empty(rows.shape, "float32")
        # FAISS gets bare pointers, so each array must be contiguous and outlive the call.
        arrays = squares, np.ascontiguousarray(queries), self.points, np.maximum(rows, 0, order="C")
        measure = faiss.fvec_L2sqr_by_idx  # type: ignore[attr-defined]
        measure(*map(faiss.swig_ptr, arrays), queries.shape[1], *rows.shape)
        squares[rows < 0] = np.inf
        order = np.argsort(squares, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(squares, order, axis=1), np.take_along_axis(rows, order, axis=1)

    def _span(self, label: int) -> slice:
        return slice(*self.labels.searchsorted(np.array([label, label + 1], self.labels.dtype)))


def _largest(scores: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's `k` largest scores, in any order."""
    count, width = scores.shape
    groups = width // _GROUP
    if groups < 4 * k:
        return np.argpartition(scores, -k, axis=1)[:, -k:]
    # They lie in the k groups with the largest maxima, and maxima are ten times cheaper to find.
    whole = groups * _GROUP
    best = _largest(scores[:, :whole].reshape(count, _GROUP, groups).max(axis=1), k)
    columns = (best[:, :, None] + np.arange(0, whole, groups)).reshape(count, -1)
    columns = np.hstack([columns, np.tile(np.arange(whole, width), (count, 1))])
    chosen = np.argpartition(np.take_along_axis(scores, columns, axis=1), -k, axis=1)[:, -k:]
    return np.take_along_axis(columns, chosen, axis=1)
