"""One pass over the data before training: its classes, its range, and a bounded sample."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aezoo.fitting.disk import ahead
from aezoo.fitting.sources import Rows
from aezoo.labels import find_classes

SAMPLE_ROWS = 2**16
SAMPLE_VALUES = 2**26
"""The sample, in which shifts find centers and neighbors, is at most this many rows and values."""

_PIECE_VALUES = 2**23


@dataclass(frozen=True, eq=False)
class Survey:
    """What one pass found.

    Attributes:
        sample: All rows if they are few enough, else a random sample that holds every class.
        extremes: Two rows with the least and the greatest value of each element.
        classes: The sorted classes, or `None` without labels.
    """

    sample: Rows
    extremes: np.ndarray
    classes: np.ndarray | None

    @classmethod
    def of(cls, parts: Iterable[Rows], seed: int, width: int = 1) -> "Survey":
        """The result does not depend on how the rows are divided into `parts`.

        Args:
            width: How many values a row will have once it is scaled, if more than it has now.
        """
        reservoir, labels = _Reservoir(seed, width), []
        ends: list[np.ndarray] = []
        for part in ahead(piece for rows in parts for piece in _in_memory(rows, width)):
            ends = [*ends, np.fmin.reduce(part.x), np.fmax.reduce(part.x)]
            ends = [np.fmin.reduce(ends), np.fmax.reduce(ends)]
            if part.labels is not None:
                labels.append(part.labels[~pd.Index(part.labels).duplicated()])
            reservoir.add(part)
        if not ends:
            raise ValueError("The data has no rows: the data set yielded no batch.")
        classes = find_classes(np.concatenate(labels)) if labels else None
        return cls(reservoir.sample(), np.stack(ends), classes)


def fits_the_sample(rows: Rows) -> bool:
    return len(rows) <= _room(rows, 1)


def _room(rows: Rows, width: int) -> int:
    return max(64, min(SAMPLE_ROWS, SAMPLE_VALUES // max(width, math.prod(rows.x.shape[1:]))))


def _in_memory(rows: Rows, width: int) -> Iterable[Rows]:
    if len(rows) <= _room(rows, width):
        return [rows.loaded()]
    return rows.pieces(max(1, _PIECE_VALUES // math.prod(rows.x.shape[1:])))


class _Reservoir:
    """A random sample that is kept up to date in place, since it is the largest thing in memory."""

    def __init__(self, seed: int, width: int) -> None:
        self._generator, self._width = np.random.default_rng(seed), width
        self._first: Rows | None = None
        self._slots: dict[str, np.ndarray] = {}
        # One for each kept row, in the order of arrival.
        self._small: dict[str, np.ndarray] = {}
        self._priorities, self._places = np.empty(0), np.empty(0, int)

    def add(self, part: Rows) -> None:
        room = _room(part, self._width)
        if self._first is None and not self._slots and len(part) <= room:
            self._first = part  # if it stays the only one, nothing is copied
            return
        if self._first is not None:
            self._merge(self._first, room)
            self._first = None
        self._merge(part, room)

    def _merge(self, part: Rows, room: int) -> None:
        fields = {name: values for name, values in vars(part).items() if values is not None}
        small = {
            name: np.concatenate([self._small.get(name, values[:0]), values])
            for name, values in fields.items()
            if name in ("labels", "weights")
        }
        held = len(self._places)
        priorities = np.append(self._priorities, self._generator.random(len(part)))
        kept = choose(small.get("labels"), priorities, room)
        staying, new = self._places[kept[kept < held]], kept[kept >= held] - held
        free = np.ones(max(len(kept), room, staying.max(initial=0) + 1), bool)
        free[staying] = False
        places = np.flatnonzero(free)[: len(new)]
        for name in fields.keys() - small.keys():
            values = fields[name]
            # The model reads float32, and memory that is never written to costs nothing.
            dtype = "float32" if values.dtype.itemsize > 4 else values.dtype
            slots = self._slots.get(name, np.empty((0, *values.shape[1:]), dtype))
            if len(slots) < len(free) or not np.can_cast(dtype, slots.dtype):
                larger = np.empty((len(free), *slots.shape[1:]), np.result_type(slots, dtype))
                larger[staying] = slots[staying]
                slots = larger
            slots[places] = values[new]
            self._slots[name] = slots
        self._small = {name: values[kept] for name, values in small.items()}
        self._priorities, self._places = priorities[kept], np.append(staying, places)

    def sample(self) -> Rows:
        """The kept rows, in the order of the data."""
        large = {name: slots[self._places] for name, slots in self._slots.items()}
        return self._first or Rows(**large, **self._small)


def choose(labels: np.ndarray | None, priorities: np.ndarray, size: int) -> np.ndarray:
    """The rows of lowest priority, after a quarter of the room is shared among the classes."""
    if len(priorities) <= size:
        return np.arange(len(priorities))
    if labels is not None:
        classes, names = pd.factorize(labels)
        order = np.argsort(priorities)
        ranks = pd.Series(order).groupby(classes[order]).cumcount().to_numpy()
        reserved = order[ranks < max(1, size // (4 * max(len(names), 1)))]
        priorities, size = priorities.copy(), max(size, len(reserved))
        priorities[reserved] -= 1
    return np.sort(np.argpartition(priorities, size - 1)[:size])
