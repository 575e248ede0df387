"""An array whose rows stay on disk until they are asked for."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from aezoo.fitting.disk.stores import JoinedStore, Store
from aezoo.fitting.disk.threads import ahead

CHUNK_VALUES = 2**22
_SKIPPED_BYTES = 2**14
"""Reading through a gap this short costs less than another read."""

_SPAN_BYTES = 2**22

RowNumbers = range | np.ndarray


class DiskArray:
    """Some `rows` of a `store`. Taking rows gives another such view; `np.asarray` reads them."""

    def __init__(
        self, store: Store, rows: RowNumbers | None = None, shape: tuple[int, ...] | None = None
    ) -> None:
        self.store, self.dtype = store, store.dtype
        self.rows = range(store.shape[0]) if rows is None else rows
        self.shape = (len(self.rows), *(shape or store.shape[1:]))
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Any:
        """One row's values, or a view of the rows that a slice, a mask or indices select."""
        if isinstance(rows, int | np.integer):
            return np.asarray(self[np.array([rows])])[0]
        return DiskArray(self.store, selected(self.rows, rows), self.shape[1:])

    def take(self, rows: Any, axis: int = 0) -> "DiskArray":
        if axis:
            raise ValueError(f"Only rows can be taken of an array on disk. Received: {axis=}")
        return self[rows]

    def reshape(self, rows: int, *shape: int) -> "DiskArray":
        """The same rows in another shape."""
        return DiskArray(self.store, self.rows, np.empty(self.shape[1:]).reshape(shape).shape)

    def astype(self, dtype: Any) -> np.ndarray:
        return np.asarray(self, dtype)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        rows = self.rows
        if isinstance(rows, range) and rows.step == 1 and rows:
            values = self.store.span(rows.start, rows.stop)
        else:
            values = _gathered(self.store, np.asarray(rows, "int64"))
        return np.asarray(values, dtype).reshape(self.shape)


Array = np.ndarray | DiskArray


def selected(rows: RowNumbers, choice: Any) -> RowNumbers:
    """`rows[choice]`, without spelling out a range."""
    if isinstance(choice, slice):
        return rows[choice]
    choice = np.asarray(choice)
    if isinstance(rows, np.ndarray):
        return rows[choice]
    choice = np.flatnonzero(choice) if choice.dtype == bool else choice
    if len(choice) and not -len(rows) <= choice.min() <= choice.max() < len(rows):
        raise IndexError(f"There are {len(rows)} rows, but row {choice.max()} was asked for.")
    return (choice % max(len(rows), 1)).astype("int32") * rows.step + rows.start


def _gathered(store: Store, rows: np.ndarray) -> np.ndarray:
    """Reads in the file's order, and neighboring rows at once."""
    values = np.empty((len(rows), *store.shape[1:]), store.dtype)
    order = np.argsort(rows)
    rows = rows[order]
    apart = (np.diff(rows) - 1) * store.row_bytes > _SKIPPED_BYTES
    cuts = np.flatnonzero(apart | (np.diff(rows * store.row_bytes // _SPAN_BYTES) > 0)) + 1
    for start, stop in itertools.pairwise([0, *cuts.tolist(), len(rows)] if len(rows) else []):
        first, last = int(rows[start]), int(rows[stop - 1])
        values[order[start:stop]] = store.span(first, last + 1)[rows[start:stop] - first]
    return values


def chunks(x: Array) -> Iterator[np.ndarray]:
    """All the rows in their order, a bounded number at a time."""
    step = max(1, CHUNK_VALUES // math.prod(x.shape[1:]))
    parts = (np.asarray(x[start : start + step]) for start in range(0, len(x), step))
    return ahead(parts) if isinstance(x, DiskArray) and len(x) > step else parts


def concatenated(first: Array, second: Array) -> Array:
    if isinstance(first, DiskArray) or isinstance(second, DiskArray):
        return DiskArray(JoinedStore(first, second))
    return np.concatenate([first, second])
