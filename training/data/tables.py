"""Tables from files and frames, parted into features, labels and identifiers."""

import json
import math
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aezoo.tables import Column, Schema, to_features
from aezoo.tables.cells import as_text, cell_error, holds_numbers, source_of
from aezoo.tables.identifiers import named_as_identifier
from aezoo.tables.inference import check_width
from aezoo.tables.names import ColumnNames, listed, name_key, with_text_names
from aezoo.tables.numbers import with_numbers
from aezoo.training.data.dataset import Data
from aezoo.training.data.delimited import find_separator, read_rows
from aezoo.training.data.labels import LABEL_NAMES
from aezoo.training.data.layout import to_frame
from aezoo.training.data.workbooks import WORKBOOK_SUFFIXES, read_sheet


def read_table(
    path: Path, notes: list[str], expected: Collection[str] = (), schema: Schema | None = None
) -> pd.DataFrame:
    """Every column of a file. Names that are `expected` help to recognize its header."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        frame = _read_parquet(path)
    elif suffix in WORKBOOK_SUFFIXES:
        frame = to_frame(read_sheet(path, notes), path.name, notes, expected, schema)
    else:
        separator = find_separator(path)
        frame = to_frame(read_rows(path, separator), path.name, notes, expected, schema)
        if separator == ";":
            # Spreadsheets write semicolons where the comma is the decimal mark.
            frame.attrs["decimal"] = "?"
    frame.attrs["source"] = path.name
    return frame


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            check_width(len(file.schema_arrow), path.name)
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path.name} can't be read as Parquet: {error} Save it again.") from None
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    frame = table.select(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame


def split_table(
    frame: pd.DataFrame,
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
    frame = _with_vectors_spread(frame, label_name)
    attrs |= {"label": label_name, "layout": json.dumps(list(frame.columns))}
    if label_name is not None:
        y, frame = frame[label_name].to_numpy(), frame.drop(columns=label_name)
        if len(y) and isinstance(y[0], list | np.ndarray):
            y = np.stack(y)
        notes.append(f"The label is {label_name!r}.")
    frame.attrs = attrs
    categories = {name_key(c.name): c for c in (schema.columns if schema else ()) if c.categories}
    as_is = [name for name in frame.columns if name_key(name) in categories]
    for name in as_is:
        text = as_text(frame[name]).dropna()
        if len(unseen := text[~text.isin(categories[name_key(name)].categories)]):
            examples = listed(unseen.unique(), 3)
            notes.append(f"Rows with an unseen category in {name!r}: {len(unseen)} ({examples}).")
    return Data(
        with_numbers(frame, as_is), y, ids=ids, source=source, label=label_name, notes=notes
    )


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


def _with_vectors_spread(frame: pd.DataFrame, label: str | None) -> pd.DataFrame:
    """Turns a column `v` of lists into the columns `v[0]`, `v[1]` and so on."""
    parts, start = [], 0
    for at, (name, dtype) in enumerate(frame.dtypes.items()):
        if not pd.api.types.is_object_dtype(dtype) or name == label:
            continue
        cells = frame[name]
        lengths = np.array([len(c) if isinstance(c, list | np.ndarray) else -1 for c in cells])
        if not (lengths > 0).any():
            continue
        length = np.bincount(lengths[lengths > 0]).argmax()
        check_width(frame.shape[1] + length - 1, source_of(frame))
        if (lengths != length).any():
            problem = (
                f"is not a list of {length} numbers like the others. Correct or remove the row."
            )
            raise cell_error(cells, lengths != length, problem)
        try:
            vectors = np.array(cells.tolist(), dtype=np.float32).reshape(len(cells), length)
        except (TypeError, ValueError):
            problem = "is not a flat list of numbers. Flatten or remove the column."
            raise cell_error(cells, lengths > 0, problem) from None
        columns = [f"{name}[{index}]" for index in range(length)]
        parts += [frame.iloc[:, start:at], pd.DataFrame(vectors, frame.index, columns)]
        start = at + 1
    return pd.concat([*parts, frame.iloc[:, start:]], axis=1) if parts else frame


def table_as_array(frame: pd.DataFrame, input_shape: tuple[int, ...]) -> np.ndarray:
    """A table's numbers, in order, for a model that was trained on an array."""
    size = math.prod(input_shape)
    names = [name for name in frame.columns if name != frame.attrs.get("id_column")]
    if len(names) != size:
        names = [name for name in names if holds_numbers(frame[name])]
        names = [name for name in names if not named_as_identifier(name)]
    if len(names) != size:
        raise ValueError(
            f"{source_of(frame)} has {len(names)} columns of numbers, but the model takes {size}. "
            "If one is the label, name it with --label."
        )
    schema = Schema(tuple(Column(name) for name in names))
    return to_features(frame, schema).reshape(-1, *input_shape)
