"""Arrays on disk, made from rows or columns as they arrive."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from aezoo.fitting.disk.array import CHUNK_VALUES, Array, DiskArray
from aezoo.fitting.disk.limits import is_large, size_of
from aezoo.fitting.disk.scratch import Scratch
from aezoo.fitting.disk.stores import FileStore
from aezoo.fitting.disk.threads import ahead

_BAND_VALUES = 2**24


def unless_small(x: Array) -> Array:
    """`x`, read into memory if it is small."""
    return x if is_large(size_of(x.shape, x.dtype)) else np.asarray(x)


def from_bytes(parts: Iterable[bytes | np.ndarray]) -> Scratch:
    file = Scratch()
    for part in parts:
        file.write(part)
    return file


def collected(parts: Iterable[np.ndarray], lazily: bool) -> Array:
    """The rows of all `parts`: on disk if they may be and turn out to be large."""
    parts, held, size = iter(parts), [], 0
    for part in parts:
        held.append(part)
        size += size_of(part.shape, part.dtype)
        if lazily and is_large(size):
            file = from_bytes(itertools.chain(held, parts))
            shape = (file.size // part[0].nbytes, *part.shape[1:])
            return DiskArray(FileStore(file, 0, shape, part.dtype))
    return np.concatenate(held)


class Tiles:
    """Turns whole columns into rows. The file holds blocks of rows, each stored by column."""

    def __init__(self, columns: Iterable[np.ndarray], shape: tuple[int, ...], dtype: str) -> None:
        """`shape` is that of the array, which has a column for each element of a row."""
        self._file, self._shape, self._dtype = Scratch(), shape, np.dtype(dtype)
        rows, self._width = shape[0], int(np.prod(shape[1:]))
        step = max(1, CHUNK_VALUES // self._width)
        self._blocks = [(start, min(step, rows - start)) for start in range(0, rows, step)]
        band = np.empty((int(np.clip(_BAND_VALUES // rows, 1, self._width)), rows), dtype)
        for at, column in enumerate(columns):
            place = at % len(band)
            band[place] = column
            if place == len(band) - 1 or at == self._width - 1:
                for start, count in self._blocks:
                    offset = (start * self._width + (at - place) * count) * band.itemsize
                    self._file.write(band[: place + 1, start : start + count], offset)

    def blocks(self) -> Iterator[np.ndarray]:
        """All the rows, flat, in their order."""
        for start, count in self._blocks:
            offset = start * self._width * self._dtype.itemsize
            yield transposed(self._file.read(offset, (self._width, count), self._dtype))

    def finished(self) -> DiskArray:
        """The array. Its rows overwrite the blocks, so this is the last call."""
        offset = 0
        for block in ahead(self.blocks()):
            self._file.write(block, offset)
            offset += block.nbytes
        return DiskArray(FileStore(self._file, 0, self._shape, self._dtype))


def transposed(values: np.ndarray) -> np.ndarray:
    """`values.T` in C order, copied in strips that stay in the processor's cache."""
    result = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), 64):
        result[:, start : start + 64] = values[start : start + 64].T
    return result
