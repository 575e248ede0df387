"""Finding the table among the rows of a file: below titles, around empty rows, above a total."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from aezoo.tables import Schema
from aezoo.tables.inference import check_width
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
) -> pd.DataFrame:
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

    numbers, columns = _columns(chain(sample, filled), width, source)
    if not numbers:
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
    table = {name: pd.array(columns[at], dtype="str") for name, at in zip(names, used, strict=True)}
    return _without_total(pd.DataFrame(table, index=numbers, copy=False), notes)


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
    rows: Iterator[Row], width: int, source: str
) -> tuple[list[int], list[pa.ChunkedArray]]:
    """Turns rows into columns a batch at a time, as Python's strings take many times the room."""
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, max(100, _CELLS_PER_BATCH // width))):
        numbers.extend(number for number, _ in batch)
        even = (row[1] if len(row[1]) == width else _fitted(row, width, source) for row in batch)
        cells = pa.array(list(chain.from_iterable(even)), pa.large_string())
        by_column = cells.take(np.arange(len(cells)).reshape(-1, width).T.ravel())
        for at, column in enumerate(chunks):
            column.append(by_column.slice(at * len(batch), len(batch)))
    return numbers, [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _has_text(column: pa.ChunkedArray) -> bool:
    return any(cell.as_py().strip() for cell in column)


def _without_total(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leaves out a last row that holds only a word such as "Total" and numbers."""
    for at in range(min(frame.shape[1], 20)):
        column = frame.iloc[:, at]
        word = column.iloc[-1]
        if len(frame) > 2 and word.strip(" :").lower() in _TOTALS and (column == word).sum() == 1:
            others = [cell for cell in frame.iloc[-1] if cell.strip() and cell != word]
            if all(map(is_value, others)):
                notes.append(f"Skipped row {frame.index[-1]}, a total.")
                return frame.iloc[:-1]
    return frame
