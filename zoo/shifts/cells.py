"""A FAISS inverted file whose cells each hold one class."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from aezoo.shifts.samples import members
from aezoo.shifts.scan import Scan

_WIDEST = 128
_AXES = 64
"""Points of more than `_WIDEST` coordinates are filed by this many principal components."""

_AXES_SAMPLE = 2048


class Effort(NamedTuple):
    """How many cells a query visits, and how many of their points it measures in full."""

    cells: int
    candidates: int


class Cells:
    """Because no cell mixes classes, one index serves neighbors and rivals of every class, and a
    search for rivals spends nothing on the query's own class, however much of it lies between.

    Attributes:
        width: The number of coordinates that the cells hold for each point.
        sizes: The number of points in each cell.
    """

    def __init__(self, scan: Scan, seed: int) -> None:
        import faiss
        from faiss.contrib.ivf_tools import add_preassigned

        self._scan = scan
        self._axes = _principal_axes(scan.points, seed)
        points = self._projected(scan.points)
        self.width = points.shape[1]
        size = max(32, math.isqrt(len(points)) // 3)
        parts = {label: _centers(points[rows], size, seed) for label, rows in members(scan.labels)}
        labels = np.repeat(list(parts), [len(part) for part in parts.values()])
        self._centers = Scan(np.concatenate(list(parts.values())), labels)
        homes = self._centers.shortlist(points, scan.labels, 1, rivals=False).ravel()
        self.sizes = np.bincount(homes, minlength=len(labels))
        quantizer = faiss.IndexFlatL2(self.width)
        quantizer.add(self._centers.points)
        layout = quantizer, self.width, len(labels)
        self._file: Any  # FAISS's stubs describe its C++ methods, not their Python wrappers
        if self._axes is None:
            self._file = faiss.IndexIVFFlat(*layout)
        else:  # only a shortlist comes of it, and half precision is faster to read
            half = faiss.ScalarQuantizer.QT_fp16
            self._file = faiss.IndexIVFScalarQuantizer(*layout, half, faiss.METRIC_L2, False)
            self._file.train(points[:1])
        self._file.parallel_mode = 3  # by query; otherwise `search_preassigned` uses one thread
        add_preassigned(self._file, points, homes)

    def _projected(self, points: np.ndarray) -> np.ndarray:
        return points if self._axes is None else points @ self._axes

    def nearest(
        self, queries: np.ndarray, labels: np.ndarray, k: int, rivals: bool, effort: Effort
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """As `Scan.nearest` within each query's nearest cells, and how many points those hold."""
        projected = self._projected(queries)
        self._file.nprobe = min(effort.cells, len(self.sizes))
        cells = self._centers.shortlist(projected, labels, self._file.nprobe, rivals)
        _, rows = self._file.search_preassigned(projected, effort.candidates, cells, None)
        visited = self.sizes[cells[cells >= 0]].sum()
        return *self._scan.ranked(queries, rows, k), visited


def _principal_axes(points: np.ndarray, seed: int) -> np.ndarray | None:
    if points.shape[1] <= _WIDEST:
        return None
    sample = points[np.random.default_rng(seed).permutation(len(points))[:_AXES_SAMPLE]]
    return randomized_svd(sample - sample.mean(axis=0), _AXES, n_iter=2, random_state=seed)[2].T


def _centers(points: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Of cells of about `size` points. A rough k-means will do."""
    import faiss

    if len(points) < 2 * size:
        return points.mean(axis=0, keepdims=True)
    means = faiss.Kmeans(
        points.shape[1],
        len(points) // size,
        niter=6,
        seed=seed,
        min_points_per_centroid=1,
        max_points_per_centroid=48,
    )
    means.train(points)
    return np.asarray(means.centroids)
