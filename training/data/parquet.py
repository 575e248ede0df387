"""Parquet files. A large one stays where it is, and is read a column at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aezoo.fitting.disk import ahead, check_rows, is_large
from aezoo.fitting.disk.array import CHUNK_VALUES
from aezoo.fitting.disk.building import transposed
from aezoo.tables import Schema
from aezoo.tables.disk_frame import DiskFrame, Frame, StoredColumn
from aezoo.tables.inference import check_width
from aezoo.tables.names import ColumnNames, check_distinct
from aezoo.training.data.column_file import ColumnFile
from aezoo.training.data.vectors import as_vectors, elements, usual_length

_BUFFER_BYTES = 2**20
"""Without a buffer, a column's whole row group would be read at once."""

_STRETCH_VALUES = 2**23
_OPEN_COLUMN_BYTES = 3 * 2**20
_MOST_OPEN_BYTES = 2**29
"""While rows are read, each column holds its buffer, its dictionary and a page."""


def read_parquet(path: Path, lazily: bool) -> Frame:
    with _readable(path):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
        check_width(len(file.schema_arrow), path.name)
        rows, names = file.metadata.num_rows, [each.name for each in fields]
        if not lazily or not is_large(_size(file)):
            with file:
                return _as_frame(file.read().select(names), 1)
    check_rows(rows, path.name)
    check_distinct(pd.Index(names), path.name)
    lock = threading.Lock()
    stored = {
        each.name: StoredColumn(
            _Lists(file, path, each.name, lock)
            if pa.types.is_nested(each.type)
            else _Cells(file, path, each.name, lock),
            pa.types.is_floating(each.type),
        )
        for each in fields
    }
    return DiskFrame(stored, pd.RangeIndex(1, rows + 1))


def _size(file: pq.ParquetFile) -> int:
    """Roughly what the table takes in memory. Encoded values may take next to nothing."""
    chunks = (chunk for group in _column_chunks(file) for chunk in group)
    return sum(max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)


def _column_chunks(file: pq.ParquetFile) -> Iterator[list[pq.ColumnChunkMetaData]]:
    """Those of each row group."""
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        yield [group.column(at) for at in range(group.num_columns)]


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path.name} can't be read as Parquet: {error} Save it again.") from None


def _as_frame(table: pa.Table | pa.RecordBatch, first_row: int) -> pd.DataFrame:
    frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame.index = pd.RangeIndex(first_row, first_row + len(frame))
    return frame


def _batches(
    file: pq.ParquetFile, path: Path, names: list[str], size: int
) -> Iterator[pd.DataFrame]:
    row = 1
    with _readable(path):
        for batch in ahead(file.iter_batches(size, columns=names, use_threads=False)):
            frame = _as_frame(batch, row)
            frame.attrs["source"] = path.name
            row += len(frame)
            yield frame


@dataclass
class _Cells:
    """Calling it reads one column."""

    file: pq.ParquetFile
    path: Path
    name: str
    lock: Any

    @property
    def holds_dates(self) -> bool:
        return pa.types.is_timestamp(self.file.schema_arrow.field(self.name).type)

    def __call__(self) -> Any:
        with self.lock, _readable(self.path):
            table = self.file.read([self.name], use_threads=False)
            return _as_frame(table.select([self.name]), 1)[self.name].array


class _Lists(_Cells):
    """A column of lists may be most of the file."""

    def batches(self, size: int) -> Iterator[pd.Series]:
        return (frame[self.name] for frame in _batches(self.file, self.path, [self.name], size))


def stretches(frame: DiskFrame, schema: Schema) -> Iterator[pd.DataFrame] | None:
    """The columns of `schema` for some rows at a time, straight from a Parquet file.

    `None` if that is not possible, as when numbers or dates are text, whose meaning rests on all
    the cells of their column.
    """
    names, readers = ColumnNames(frame.columns, ""), []
    for column in schema.columns:
        at = names.find(column.name)
        stored = None if at is None else frame.stored[names.names[at]]
        if stored is None or type(stored.read) is not _Cells or frame.rows is not None:
            return None
        if not (stored.numeric or column.kind == "category" or stored.read.holds_dates):
            return None
        readers.append(stored.read)
    file, path = readers[0].file, readers[0].path
    if any(sum(map(_open_bytes, group)) > _MOST_OPEN_BYTES for group in _column_chunks(file)):
        return None
    size = min(2**18, max(1, _STRETCH_VALUES // len(readers)))
    return _batches(file, path, [reader.name for reader in readers], size)


def _open_bytes(chunk: pq.ColumnChunkMetaData) -> int:
    return min(chunk.total_uncompressed_size, _OPEN_COLUMN_BYTES)


def spread_on_disk(frame: DiskFrame, label: str | None) -> DiskFrame:
    """As `with_vectors_spread`."""
    stored: dict[str, StoredColumn] = {}
    for name, column in frame.stored.items():
        lists, length = column.read, 0
        if isinstance(lists, _Lists) and name != label:
            length = next(filter(None, map(usual_length, lists.batches(1024))), 0)
        if not isinstance(lists, _Lists) or not length:
            stored[name] = column
            continue
        check_width(frame.shape[1] + length - 1, lists.path.name)
        file, names = ColumnFile(), elements(name, length)
        for cells in lists.batches(min(2**16, max(1, CHUNK_VALUES // length))):
            for element, values in zip(names, transposed(as_vectors(cells, length)), strict=True):
                file.add(element, pa.array(values))
        stored |= {each: StoredColumn(partial(file.numbers, each), True) for each in names}
    return DiskFrame(stored, frame.numbers, frame.attrs)
