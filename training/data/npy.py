"""Arrays in NumPy's format, which are never unpickled. A large one is read where it lies."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from aezoo.fitting.disk import (
    Array,
    DiskArray,
    FileStore,
    OpenFile,
    Tiles,
    check_rows,
    from_bytes,
    is_large,
    size_of,
)

_ZIP_ENTRY = struct.Struct("<26xHH")
"""What precedes a member of a zip file. It ends with the lengths of two fields that follow it."""


class _Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype
    length: int


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                f"{path.name} is not a NumPy file of plain arrays, and Python objects are never "
                "unpickled. Save numbers or text with numpy.save, as in y.astype(str)."
            ) from None
        raise ValueError(f"{path.name} is damaged ({error}). Save or copy it again.") from None


def load_npy(path: Path, lazily: bool = False) -> Array:
    with path.open("rb") as file:
        header = _header_if_large(file, path, path.stat().st_size) if lazily else None
        if header is None:
            with readable(path):
                file.seek(0)
                return npy.read_array(file, allow_pickle=False)
    return _on_disk(_opened(path), header.length, header)


def load_member(archive: Any, key: str, path: Path, lazily: bool) -> Array:
    """An array of an `NpzFile`. A large compressed one is unpacked to a temporary file."""
    if lazily and f"{key}.npy" in archive.zip.namelist():
        entry = archive.zip.getinfo(f"{key}.npy")
        with readable(path):
            member = archive.zip.open(entry)
        with member:
            header = _header_if_large(member, path, entry.file_size)
            if header is not None and entry.compress_type != zipfile.ZIP_STORED:
                with readable(path):
                    unpacked = from_bytes(iter(partial(member.read, 2**22), b""))
                return _on_disk(unpacked, 0, header)
        if header is not None:
            file = _opened(path)
            fields = _ZIP_ENTRY.unpack(
                file.read(entry.header_offset, (_ZIP_ENTRY.size,), "u1").data
            )
            start = entry.header_offset + _ZIP_ENTRY.size + sum(fields)
            return _on_disk(file, start + header.length, header)
    with readable(path):
        return np.asarray(archive[key])


def _opened(path: Path) -> OpenFile:
    return OpenFile(path.open("rb", buffering=0), path.name)


def _header_if_large(file: IO[bytes], path: Path, size: int) -> _Header | None:
    with readable(path):
        first = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        header = _Header(*read(file), file.tell())
        shape, dtype = header.shape, header.dtype
        if len(shape) < 2 or dtype.kind not in "biuf" or not is_large(size_of(shape, dtype)):
            return None
        if size < header.length + np.prod(shape, dtype=object) * dtype.itemsize:
            raise EOFError(f"it ends before its {shape[0]:,} rows do")
    check_rows(shape[0], path.name)
    return header


def _on_disk(file: OpenFile, offset: int, header: _Header) -> DiskArray:
    shape, dtype = header.shape, header.dtype
    if not header.by_column:
        return DiskArray(FileStore(file, offset, shape, dtype))
    # Each row is strewn over the whole file, so the rows are first put together.
    places = np.arange(np.prod(shape[1:])).reshape(shape[1:], order="F").ravel().tolist()
    starts = (offset + place * shape[0] * dtype.itemsize for place in places)
    return Tiles(
        (file.read(start, shape[:1], dtype) for start in starts), shape, dtype.str
    ).finished()
