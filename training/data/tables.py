"""Tables from files and frames, parted into features, labels and identifiers."""

import json
import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aezoo.fitting.disk import Array
from aezoo.tables import Column, Schema, to_features
from aezoo.tables.cells import as_text, holds_numbers, source_of
from aezoo.tables.disk_frame import DiskFrame, Frame, StoredColumn, numeric_columns
from aezoo.tables.identifiers import named_as_identifier
from aezoo.tables.inference import check_width
from aezoo.tables.names import ColumnNames, listed, name_key, with_text_names
from aezoo.tables.numbers import table_mark, with_numbers
from aezoo.training.data.column_file import ColumnFile
from aezoo.training.data.dataset import Data
from aezoo.training.data.delimited import find_separator, read_rows
from aezoo.training.data.labels import LABEL_NAMES
from aezoo.training.data.layout import to_frame
from aezoo.training.data.parquet import read_parquet, spread_on_disk
from aezoo.training.data.vectors import with_vectors_spread
from aezoo.training.data.workbooks import WORKBOOK_SUFFIXES, read_sheet


def read_table(
    path: Path,
    notes: list[str],
    expected: Collection[str] = (),
    schema: Schema | None = None,
    lazily: bool = False,
) -> Frame:
    """Every column of a file. Names that are `expected` help to recognize its header."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        frame = read_parquet(path, lazily)
    elif suffix in WORKBOOK_SUFFIXES:
        frame = to_frame(read_sheet(path, notes), path.name, notes, expected, schema)
    else:
        separator = find_separator(path)
        frame = to_frame(read_rows(path, separator), path.name, notes, expected, schema, lazily)
        if separator == ";":
            # Spreadsheets write semicolons where the comma is the decimal mark.
            frame.attrs["decimal"] = "?"
    frame.attrs["source"] = path.name
    return frame


def split_table(
    frame: Frame,
    label: str | int | None,
    id_column: str | int | None,
    schema: Schema | None,
    find_label: bool = True,
) -> Data:
    """Takes the label out of the table, as it is written there, and types the other columns."""
    source = source_of(frame)
    check_width(frame.shape[1], source)
    frame = with_text_names(frame)
    names = ColumnNames(frame.columns, source)
    attrs, notes, y, ids = {**frame.attrs, "source": source}, [], None, None
    if id_column is not None:
        attrs["id_column"] = names.names[names.choose(id_column, "--id-column")]
        ids = frame[attrs["id_column"]].to_numpy()

    position = _label_position(names, label, schema) if find_label else None
    label_name = None if position is None else names.names[position]
    spread: Any = spread_on_disk if isinstance(frame, DiskFrame) else with_vectors_spread
    frame = spread(frame, label_name)
    attrs |= {"label": label_name, "layout": json.dumps(list(frame.columns))}
    if label_name is not None:
        y, frame = _values(frame[label_name]), frame.drop(columns=label_name)
        if len(y) and isinstance(y[0], list | np.ndarray):
            y = np.stack(list(y))
        notes.append(f"The label is {label_name!r}.")
    frame.attrs = attrs
    categories = {name_key(c.name): c for c in (schema.columns if schema else ()) if c.categories}
    as_is = [name for name in frame.columns if name_key(name) in categories]
    for name in as_is:
        text = as_text(frame[name]).dropna()
        if len(unseen := text[~text.isin(categories[name_key(name)].categories)]):
            examples = listed(unseen.unique(), 3)
            notes.append(f"Rows with an unseen category in {name!r}: {len(unseen)} ({examples}).")
    x = (
        _numbers_on_disk(frame, as_is)
        if isinstance(frame, DiskFrame)
        else with_numbers(frame, as_is)
    )
    return Data(x, y, ids=ids, source=source, label=label_name, notes=notes)


def _label_position(
    names: ColumnNames, label: str | int | None, schema: Schema | None
) -> int | None:
    if label is not None:
        return names.choose(label, "--label")
    if schema and schema.label is not None and (found := names.find(schema.label)) is not None:
        return found
    known = set() if schema is None else set(map(name_key, schema.layout))
    usual = [at for at, name in enumerate(names.names) if name_key(name) in {*LABEL_NAMES} - known]
    return usual[0] if len(usual) == 1 else None


def _values(cells: pd.Series) -> np.ndarray:
    """As an array, in which equal texts are one object rather than one for each row."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.to_numpy()
    indices, distinct = pd.factorize(cells, use_na_sentinel=False)
    return distinct.to_numpy()[indices]


def _numbers_on_disk(frame: DiskFrame, as_is: Collection[str]) -> DiskFrame:
    """As `with_numbers`. The numbers are kept in a temporary file, and not parsed again."""
    stored, file = dict(frame.stored), ColumnFile()

    def convert(decimal: str) -> set[str]:
        """Converts the columns that `decimal` leaves no doubt about, and says what they prove."""
        left = {name: column for name, column in stored.items() if not column.numeric}
        marks = set()
        for part in DiskFrame(left, frame.numbers, {**frame.attrs, "decimal": decimal}).parts():
            typed, (name,) = with_numbers(part, as_is), part.columns
            marks.add(typed.attrs["decimal"])
            if holds_numbers(part[name]):
                stored[name] = stored[name]._replace(numeric=True)
            elif holds_numbers(typed[name]):
                file.add(name, pa.array(typed[name].to_numpy()))
                stored[name] = StoredColumn(partial(file.numbers, name), numeric=True)
        return marks - {"?"}

    decimal = table_mark(convert("?"), frame.attrs.get("decimal", ""))
    convert(decimal)
    return replace(frame, stored=stored, attrs={**frame.attrs, "decimal": decimal})


def table_as_array(frame: Frame, input_shape: tuple[int, ...]) -> Array:
    """A table's numbers, in order, for a model that was trained on an array."""
    size = math.prod(input_shape)
    names = [name for name in frame.columns if name != frame.attrs.get("id_column")]
    if len(names) != size:
        numeric = numeric_columns(frame)
        names = [name for name in names if name in numeric and not named_as_identifier(name)]
    if len(names) != size:
        raise ValueError(
            f"{source_of(frame)} has {len(names)} columns of numbers, but the model takes {size}. "
            "If one is the label, name it with --label."
        )
    schema = Schema(tuple(Column(name) for name in names))
    return to_features(frame, schema).reshape(-1, *input_shape)
