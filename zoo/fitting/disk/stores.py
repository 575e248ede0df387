"""The places that the rows of a `DiskArray` can be in. None of them grows the process."""

import math
import mmap
import threading
import weakref
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

_HUGE_PAGE = 2**21


class OpenFile:
    """An unbuffered binary file that threads may share. It is closed with its last user."""

    def __init__(self, file: Any, name: str) -> None:
        self.name, self._file, self._lock = name, file, threading.Lock()
        weakref.finalize(self, file.close)

    def read(self, offset: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        values = np.empty(shape, dtype)
        left = values.reshape(-1).view("u1").data
        with self._lock:
            self._file.seek(offset)
            while left:
                if not (count := self._file.readinto(left)):
                    raise ValueError(f"{self.name} was cut short while it was being read.")
                left = left[count:]
        return values


class Store:
    """Rows of one shape and type.

    Attributes:
        sound_as: The kinds of input that all its values were found to be valid for.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        self.sound_as: set[str] = set()

    def span(self, start: int, stop: int) -> np.ndarray:
        """Those rows, as a new array."""
        raise NotImplementedError


class FileStore(Store):
    """Rows that follow one another in a file, from `offset` on."""

    def __init__(self, file: OpenFile, offset: int, shape: tuple[int, ...], dtype: Any) -> None:
        super().__init__(shape, dtype)
        self._file, self._offset = file, offset

    def span(self, start: int, stop: int) -> np.ndarray:
        shape = (stop - start, *self.shape[1:])
        return self._file.read(self._offset + start * self.row_bytes, shape, self.dtype)


class MappedStore(Store):
    """A caller's `np.memmap`, or a view of one, whose pages are given back once they are read."""

    def __init__(self, array: np.ndarray, mapping: mmap.mmap) -> None:
        super().__init__(array.shape, array.dtype)
        self._array, self._mapping = array, mapping
        self._base = byte_bounds(np.frombuffer(mapping, "u1"))[0]

    def span(self, start: int, stop: int) -> np.ndarray:
        view = self._array[start:stop]
        rows = np.array(view, order="C")
        if hasattr(mmap, "MADV_DONTNEED"):
            low, high = (address - self._base for address in byte_bounds(view))
            # A page fault maps the neighboring pages too.
            low = max(0, low // _HUGE_PAGE - 1) * _HUGE_PAGE
            self._mapping.madvise(mmap.MADV_DONTNEED, low, high - low + _HUGE_PAGE)
        return rows


def mapping_of(array: np.ndarray) -> mmap.mmap | None:
    """The mapping behind an `np.memmap` or a view of one, if its file holds what the array does."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        if isinstance(owner, np.memmap) and isinstance(base := owner.base, mmap.mmap):
            return None if owner.mode == "c" else base
        owner = owner.base
    return None


class JoinedStore(Store):
    """The rows of one array, and then those of another."""

    def __init__(self, first: Any, second: Any) -> None:
        shape = (len(first) + len(second), *first.shape[1:])
        super().__init__(shape, np.result_type(first.dtype, second.dtype))
        self._first, self._second = first, second

    def span(self, start: int, stop: int) -> np.ndarray:
        later = slice(*(max(0, row - len(self._first)) for row in (start, stop)))
        return np.concatenate([self._first[start:stop], self._second[later]])
