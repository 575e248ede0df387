"""Approximate search in large data, with as much effort as its measured recall calls for."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from aezoo.shifts.cells import Cells, Effort
from aezoo.shifts.scan import Scan
from aezoo.shifts.search import Metric
from aezoo.shifts.space import METRICS, Space

EXACT_ROWS = 5000
"""Up to this many points, the search is exact."""

_RECALL = 0.96
"""What the probes' recall must reach, less three standard errors."""

_PROBES = 512
_FEW_CANDIDATES = 1000
_BLOCK_ROWS = 2**13


def worth_indexing(points: int, metric: Metric) -> bool:
    return points > EXACT_ROWS and metric.name in METRICS


class Index:
    """Finds the nearest of labeled `positions` in a query's class, or in the other classes.

    Each kind of search is first tried on some of the positions themselves, against an exhaustive
    scan. It visits as many cells as their recall needs, or scans if that is cheaper. So an answer
    never depends on which other queries came with it.
    """

    def __init__(self, positions: np.ndarray, labels: np.ndarray, metric: Metric, seed: int):
        self._seed = seed % 2**31
        self._probes = np.random.default_rng(seed).permutation(len(labels))[:_PROBES]
        self._space = Space.around(positions[self._probes], metric.name)
        order = np.argsort(labels, kind="stable")
        self._scan = Scan(self._space.coordinates(positions[order], False), labels[order])
        self._rows = np.append(order, -1)
        self._efforts: dict[tuple[int, bool], Effort | None] = {}

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self._scan, self._seed)

    def nearest(
        self, positions: np.ndarray, labels: np.ndarray, k: int, rivals: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows, nearest first. Infinity and −1 where nothing is left to find."""
        effort = self.effort(k, rivals)
        squares, rows = np.empty((len(labels), k), "float32"), np.full((len(labels), k), -1)
        for block in _blocks(np.argsort(labels, kind="stable")):
            queries, classes = self._space.coordinates(positions[block], True), labels[block]
            if effort:
                found = self._cells.nearest(queries, classes, k, rivals, effort)
                squares[block], rows[block], _ = found
            if (short := rows[block, -1] < 0).any():
                rest = self._scan.nearest(queries[short], classes[short], k, rivals)
                squares[block[short]], rows[block[short]] = rest
        return self._space.distances(squares), self._rows[rows]

    def effort(self, k: int, rivals: bool) -> Effort | None:
        """What such a search takes, or `None` if it scans all points."""
        if (k, rivals) not in self._efforts:
            self._efforts[k, rivals] = self._calibrate(k, rivals)
        return self._efforts[k, rivals]

    def _calibrate(self, k: int, rivals: bool) -> Effort | None:
        scan = self._scan
        queries, labels = scan.points[self._probes], scan.labels[self._probes]
        share = 1.0 if rivals else np.bincount(scan.labels)[labels].mean() / len(scan.labels)
        if share * len(scan.labels) < _FEW_CANDIDATES:
            return None
        # In its own class a probe finds itself first, which proves nothing.
        asked = k + (not rivals)
        radii = scan.nearest(queries, labels, asked, rivals)[0][:, -1:]
        cells, width = self._cells, queries.shape[1]
        budget = share * (_scanning(len(scan.labels), width) - _choosing(cells))

        def attempt(effort: Effort) -> tuple[bool, bool]:
            """Whether it finds enough, and whether it is cheaper than a scan."""
            squares, _, visited = cells.nearest(queries, labels, asked, rivals, effort)
            recalls = (squares[:, -k:] <= radii).mean(axis=1)
            least = recalls.mean() - 3 * recalls.std() / np.sqrt(len(recalls))
            cost = _visiting(visited / len(queries), cells) + _measuring(effort.candidates, width)
            return least >= _RECALL, cost < budget

        # Projection blurs the order of the points, so more of them must be measured in full.
        spare = 2 * (cells.width < width)
        for reach in _reaches(len(cells.sizes)):
            effort = Effort(reach, asked + spare * (asked + reach))
            enough, cheaper = attempt(effort)
            if not cheaper:
                break
            if enough:
                while (half := effort.candidates // 2) >= asked and attempt(Effort(reach, half))[0]:
                    effort = Effort(reach, half)
                return effort
        return None


def _reaches(cells: int) -> Iterator[int]:
    reach = 2
    while reach < cells:
        yield reach
        reach += max(1, reach // 4)


# Rough nanoseconds for one query. A clock would suit the machine better, but break seeded runs.


def _scanning(points: float, width: int) -> float:
    return points * (1.4 + 0.022 * width)


def _choosing(cells: Cells) -> float:
    return _scanning(len(cells.sizes), cells.width) + 4 * len(cells.sizes)


def _visiting(points: float, cells: Cells) -> float:
    return points * (7 + 0.11 * cells.width)


def _measuring(points: float, width: int) -> float:
    return points * (100 + 0.3 * width)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS)]
