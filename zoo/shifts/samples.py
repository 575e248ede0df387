"""Labeled points, as a shift sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Samples:
    """Labeled points.

    Attributes:
        values: `(n, d)`, what is moved.
        positions: `(n, p)`, where distances are measured. They are the values themselves until a
            refresh replaces them by codes or reconstructions.
        labels: `(n,)` class indices.
    """

    values: np.ndarray
    positions: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray | slice) -> "Samples":
        values = self.values[rows]
        positions = values if self.positions is self.values else self.positions[rows]
        return Samples(values, positions, self.labels[rows])


def members(groups: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct group index with the rows that hold it."""
    order = np.argsort(groups, kind="stable")
    names, starts = np.unique(groups[order], return_index=True)
    return zip(names.tolist(), np.split(order, starts[1:]), strict=False)
