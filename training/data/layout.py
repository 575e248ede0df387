"""Finding the table among the rows of a file: below titles, around empty rows, above a total."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aezoo.fitting.disk import check_rows, is_large
from aezoo.tables import Schema
from aezoo.tables.disk_frame import DiskFrame, Frame, StoredColumn
from aezoo.tables.inference import check_width
from aezoo.training.data.column_file import ColumnFile
from aezoo.training.data.headers import (
    header_names,
    holds_units,
    is_header,
    is_value,
    line_up,
    numbered_names,
)

Row = tuple[int, list[str]]
"""The row's number in its file, and its cells."""

SAMPLE_ROWS = 100
_CELLS_PER_BATCH = 1_000_000
_TOTALS = ("total", "totals", "grand total", "sum")


def to_frame(
    rows: Iterable[Row],
    source: str,
    notes: list[str],
    expected: Collection[str] = (),
    schema: Schema | None = None,
    lazily: bool = False,
) -> Frame:
    """The table as text, indexed by the file's row numbers. Skipped rows are added to `notes`."""
    filled = _without_empty(rows, notes)
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"{source} is empty.")
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda width: (widths[width], width))
    check_width(width, source)
    extent = min(width, max(_extent(cells) for _, cells in sample[len(sample) // 2 :]))
    while len(sample) > 1 and _is_title(sample[0][1], sample[1][1], width, extent):
        number, cells = sample.pop(0)
        notes.append(f"Skipped row {number}, a title: {' '.join(cells).strip()[:60]!r}.")

    first = sample[0][1]
    body = [cells for _, cells in sample[1:] if len(cells) >= width]
    if len(first) == width - 1 and not any(map(is_value, first)):
        # R writes no name above its row names; other programs end each row with a separator.
        if not any(cells[-1].strip() for cells in body):
            first = [*first, ""]
        elif len({cells[0] for cells in body}) == len(body):
            first = ["", *first]
    header = None
    if is_header(_fitted((sample[0][0], first), width, source), body, expected, schema):
        header = first[:width]
        sample.pop(0)
        if len(body) > 1 and holds_units(sample[0][1], body[1:]):
            notes.append(f"Skipped row {sample.pop(0)[0]}, the columns' units.")

    numbers, columns = _columns(chain(sample, filled), width, source, lazily)
    if not len(numbers):
        raise ValueError(f"{source} has a header but no rows.")
    used = [at for at in range(width) if (header and header[at].strip()) or _has_text(columns[at])]
    if header:
        every_name = header_names(header)
        names = [every_name[at] for at in used]
    else:
        # An empty column holds its place, unless it only comes from a separator that ends each row.
        whole = schema and width in (len(schema.layout), len(schema.layout) - 1)
        used = list(range(width if whole else used[-1] + 1))
        names = line_up(len(used), schema, source) if schema else numbered_names(len(used))
        notes.append("The first row is data, not a header.")
    if header and schema and list(schema.layout) == numbered_names(len(schema.layout)):
        names = names if set(names) & set(schema.layout) else line_up(len(used), schema, source)
    if _ends_in_total(columns, used):
        notes.append(f"Skipped row {numbers[-1]}, a total.")
        numbers = numbers[:-1]

    def text(at: int) -> Any:
        return pd.array(columns[at][: len(numbers)], dtype="str")

    places = dict(zip(names, used, strict=True))
    if isinstance(columns, ColumnFile):
        stored = {name: StoredColumn(partial(text, at)) for name, at in places.items()}
        return DiskFrame(stored, pd.Index(numbers))
    return pd.DataFrame({name: text(at) for name, at in places.items()}, numbers, copy=False)


def _without_empty(rows: Iterable[Row], notes: list[str]) -> Iterator[Row]:
    skipped = pending = 0
    for row in rows:
        if any(map(str.strip, row[1])):
            skipped, pending = skipped + pending, 0
            yield row
        else:
            pending += 1
    if skipped:
        notes.append(f"Skipped empty rows: {skipped}.")


def _extent(cells: list[str]) -> int:
    return next(at for at in range(len(cells), 0, -1) if cells[at - 1].strip())


def _is_title(cells: list[str], below: list[str], width: int, extent: int) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if is_value(filled[0]):
        return False
    if filled[0].startswith("#") and len(filled[0]) > 1 and len(cells) != width:
        return True
    if 1 < len(cells) == width - 1 and any(map(is_value, below)):
        return False
    if _extent(cells) <= 2 and _extent(cells) < extent:
        return True
    other_width = len(cells) < width - 1 or _extent(cells) > width
    return other_width and sum(map(is_value, filled)) <= len(filled) / 2 and len(cells) != width + 1


def _fitted(row: Row, width: int, source: str) -> list[str]:
    number, cells = row
    if len(cells) < width or _extent(cells) > width:
        raise ValueError(
            f"{source}, row {number}: {len(cells)} cells where the other rows have {width}, in "
            f"{' '.join(cells)[:60]!r}. Complete or remove the row, and put quotation marks "
            "around cells that hold the separator."
        )
    return cells[:width]


def _columns(
    rows: Iterator[Row], width: int, source: str, lazily: bool
) -> tuple[np.ndarray, list[pa.ChunkedArray] | ColumnFile]:
    """Turns rows into columns a batch at a time, as Python's strings take many times the room."""
    numbers, count, size = [np.empty(0, int)], 0, 0
    held: list[list[pa.Array]] = [[] for _ in range(width)]
    file = None
    while batch := list(islice(rows, max(100, _CELLS_PER_BATCH // width))):
        numbers.append(np.array([number for number, _ in batch]))
        check_rows(count := count + len(batch), source)
        even = (row[1] if len(row[1]) == width else _fitted(row, width, source) for row in batch)
        cells = pa.array(list(chain.from_iterable(even)), pa.large_string())
        by_column = cells.take(np.arange(len(cells)).reshape(-1, width).T.ravel())
        for at, column in enumerate(held):
            column.append(by_column.slice(at * len(batch), len(batch)))
        size += cells.nbytes
        if lazily and is_large(size):
            file = file or ColumnFile()
            for at, column in enumerate(held):
                while column:
                    file.add(at, column.pop(0))
    whole = file or [pa.chunked_array(column, pa.large_string()) for column in held]
    return np.concatenate(numbers), whole


def _has_text(column: pa.ChunkedArray) -> bool:
    return any(cell.as_py().strip() for cell in column)


def _ends_in_total(columns: list[pa.ChunkedArray] | ColumnFile, used: list[int]) -> bool:
    """Whether the last row holds only a word such as "Total" and numbers."""
    for at in used[:20]:
        column = columns[at]
        word = column[-1].as_py()
        if len(column) <= 2 or word.strip(" :").lower() not in _TOTALS:
            continue
        last = (columns[other][-1].as_py() for other in used)
        others = (cell for cell in last if cell.strip() and cell != word)
        if pc.sum(pc.equal(column, word)).as_py() == 1 and all(map(is_value, others)):
            return True
    return False
