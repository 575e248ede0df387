"""From a table to one number per kept column, and back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aezoo.fitting.disk import Tiles
from aezoo.fitting.disk.building import transposed
from aezoo.tables.cells import BOOLEANS, as_text, cell_error, holds_numbers, source_of
from aezoo.tables.dates import EPOCH, parse_dates
from aezoo.tables.disk_frame import DiskFrame, Frame
from aezoo.tables.names import ColumnNames, listed
from aezoo.tables.numbers import parse_numbers, typed_columns
from aezoo.tables.schema import UNSEEN, Column, Schema


def to_features(frame: Frame, schema: Schema) -> Any:
    """The float32 array, `(rows, len(schema.columns))`, that a model takes for `frame`.

    Columns are matched by name, in any order or letter case, and others are ignored. Errors name
    `frame.attrs["source"]`, the row's index and the column. A table on disk gives an array on disk.

    >>> import pandas as pd
    >>> schema = Schema((Column("mass"), Column("color", "category", ("red", "blue"))))
    >>> frame = pd.DataFrame({"Color": ["BLUE", "pink"], "Mass": ["1,5", "?"]})
    >>> to_features(frame, schema).tolist()
    [[1.5, 1.0], [nan, -1.0]]
    """
    names = ColumnNames(frame.columns, source_of(frame))
    positions = [names.find(column.name) for column in schema.columns]
    absent = [
        column.name for column, at in zip(schema.columns, positions, strict=True) if at is None
    ]
    if absent or len(set(positions)) < len(positions):
        absent = absent or [c.name for c in schema.columns if c.name not in names.names]
        raise ValueError(
            f"{names.source} lacks the column {listed(absent)}, which the model was trained on. "
            f"Add it, with empty cells where it is unknown. {names.suggest(absent[0])}"
        )
    chosen = (
        frame.take(positions, axis=1) if isinstance(frame, DiskFrame) else frame.iloc[:, positions]
    )
    if isinstance(chosen, DiskFrame):
        if schema.columns not in chosen.features:
            whole = replace(chosen, rows=None)
            made = Tiles(_feature_columns(whole, schema), whole.shape, "float32").finished()
            made.store.sound_as.add("table")
            chosen.features[schema.columns] = made
        return chosen.features[schema.columns][slice(None) if chosen.rows is None else chosen.rows]
    if all(column.kind == "number" for column in schema.columns) and all(
        isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in chosen.dtypes
    ):
        with np.errstate(over="ignore"):
            features = chosen.to_numpy(np.float32).T
        if not np.isinf(features).any():
            return transposed(features)
    features = np.empty((len(schema.columns), len(frame)), dtype=np.float32)
    for position, values in enumerate(_feature_columns(chosen, schema)):
        features[position] = values
    return transposed(features)


def _feature_columns(chosen: Frame, schema: Schema) -> Iterator[np.ndarray]:
    categories = {
        name
        for name, column in zip(chosen.columns, schema.columns, strict=True)
        if column.kind == "category"
    }
    largest = np.finfo(np.float32).max
    for column, (_, cells) in zip(schema.columns, typed_columns(chosen, categories), strict=True):
        values = _values(cells, column)
        if (too_large := (values > largest) | (values < -largest)).any():
            raise cell_error(
                cells,
                too_large,
                "is infinite, or too large for float32. Correct or empty the cell.",
            )
        yield values


def _values(cells: pd.Series, column: Column) -> np.ndarray:
    if column.kind == "date":
        return parse_dates(cells, column.day_first)[0]
    if column.kind == "category":
        text = as_text(cells)
        indices = pd.Index(column.categories, dtype="str").get_indexer(text)
        return np.where(text.isna(), np.nan, np.where(indices < 0, UNSEEN, indices))
    if column.boolean and not holds_numbers(cells):
        text = as_text(cells)
        values = text.map({**BOOLEANS, "1": 1, "0": 0}).astype(np.float64)
        if (wrong := values.isna() & text.notna()).any():
            raise cell_error(cells, wrong, "is neither true nor false. Correct or empty the cell.")
        return values.to_numpy()
    return parse_numbers(cells, column.unit)


def from_features(features: Any, schema: Schema) -> pd.DataFrame:
    """The table that `features` stand for. A category that is `UNSEEN` comes back missing."""
    features = np.asarray(features)
    if features.ndim != 2 or features.shape[1] != len(schema.columns):
        raise ValueError(
            f"Expected features of shape (rows, {len(schema.columns)}), one per kept column. "
            f"Received shape {features.shape}."
        )
    pairs = zip(schema.columns, features.T, strict=True)
    return pd.DataFrame({column.name: _cells(values, column) for column, values in pairs})


def _cells(values: np.ndarray, column: Column) -> Any:
    if column.kind == "date":
        return EPOCH + pd.to_timedelta(np.rint(values.astype(np.float64) * 86_400), unit="s")
    if column.kind == "category":
        indices = np.rint(values)
        known = (indices >= 0) & (indices < len(column.categories))
        categories = pd.array(column.categories, dtype="str")
        return categories.take(np.where(known, indices, -1).astype(int), allow_fill=True)
    if column.boolean:
        return pd.arrays.BooleanArray(values >= 0.5, np.isnan(values))
    return values
