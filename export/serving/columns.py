"""A table as one named input per column. It follows `aezoo.tables.to_features`."""

import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from aezoo.export.serving.dates import read_dates
from aezoo.export.serving.forms import Form, require_cells
from aezoo.tables import BOOLEANS, MISSING_MARKS, UNSEEN, Column, Schema, to_features

_SPACE = r"[\t-\r\x1c-\x1f\x{85}\p{Z}]+"


def columns_form(schema: Schema, rows: np.ndarray, gaps: bool = True) -> Form:
    """Numbers are float32 inputs. Categories, booleans and dates are strings."""
    columns = schema.columns
    inputs = {
        column.name: tf.TensorSpec([None], tf.string if _is_text(column) else tf.float32, name)
        for column, name in zip(columns, _identifiers([c.name for c in columns]), strict=True)
    }
    table = {c.name: _synthetic_cells(rows[:, at], c, at, gaps) for at, c in enumerate(columns)}
    request = {
        name: cells.astype(str).astype(object) if cells.dtype.kind == "M" else cells
        for name, cells in table.items()
    }
    features = to_features(pd.DataFrame(table), schema)
    return Form(inputs, partial(_read, columns), request, features)


def _is_text(column: Column) -> bool:
    return column.kind != "number" or column.boolean


def _identifiers(names: list[str]) -> list[str]:
    """Distinct names that TensorFlow takes as they are: each column's own, where it can be."""
    plain = {n for n in names if re.fullmatch(r"[a-z][a-z0-9_]*", n) and not keyword.iskeyword(n)}
    plain -= {"self"}
    prefix = "column_"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    return [name if name in plain else f"{prefix}{at}" for at, name in enumerate(names)]


def _synthetic_cells(values: np.ndarray, column: Column, at: int, gaps: bool) -> np.ndarray:
    """Cells for a column of features: untidy text, some categories unseen, and one gap."""
    missing = gaps & (np.arange(len(values)) == at % len(values))
    if column.kind == "date":
        times = (86_400 * values.astype("float64")).astype("int64").astype("datetime64[s]")
        return np.where(missing, np.datetime64("NaT", "s"), times)
    if not _is_text(column):
        return np.where(missing, np.nan, values)
    words = ("no", "yes") if column.boolean else (*column.categories, "never seen")
    text = [f" {word.title()} " for word in np.random.default_rng(at).choice(words, len(values))]
    return np.where(missing, "", text).astype(object)


def _read(columns: Sequence[Column], *inputs: Any) -> Any:
    # Columns of one kind go together, so that the graph doesn't grow with their number.
    groups = defaultdict(list)
    for at, column in enumerate(columns):
        groups["boolean" if column.boolean else column.kind].append(at)
    parts = []
    for kind, positions in groups.items():
        cells = tf.stack([inputs[at] for at in positions], axis=1)
        if kind != "number":
            cells = _from_text(cells, [columns[at] for at in positions], _READERS[kind])
        parts.append(cells)
    order = np.argsort([at for positions in groups.values() for at in positions])
    return tf.gather(tf.concat(parts, axis=1), order, axis=1)


def _from_text(cells: Any, columns: list[Column], read: Callable) -> Any:
    text = tf.strings.regex_replace(cells, f"^{_SPACE}|{_SPACE}$", "")
    # TensorFlow's lower case differs from pandas's on these two letters.
    for letter in "Σİ":
        text = tf.strings.regex_replace(text, letter, pd.Series([letter]).str.lower()[0])
    text = tf.strings.lower(text, encoding="utf-8")
    missing = _index(text, [MISSING_MARKS]) >= 0
    return tf.where(missing, np.float32("nan"), read(text, missing, columns))


def _index(text: Any, choices: Sequence[Sequence[str]]) -> Any:
    """Where each cell stands among its column's `choices`, or −1. This needs no table's state."""
    width = max(map(len, choices))
    # Only a missing cell can match the padding.
    padded = [[*words, *[""] * (width - len(words))] for words in choices]
    positions = tf.where(tf.equal(text[..., None], padded), np.arange(width, dtype="int32"), width)
    first = tf.reduce_min(positions, axis=-1)
    return tf.where(first < width, first, -1)


def _categories(text: Any, missing: Any, columns: list[Column]) -> Any:
    index = _index(text, [column.categories for column in columns])
    return tf.cast(tf.where(index >= 0, index, UNSEEN), tf.float32)


def _booleans(text: Any, missing: Any, columns: list[Column]) -> Any:
    values = {**BOOLEANS, "1": 1, "0": 0}
    index = _index(text, [list(values)])
    names = [column.name for column in columns]
    index = require_cells(index, missing | (index >= 0), text, names, "is neither true nor false.")
    return tf.gather(np.array(list(values.values()), "float32"), tf.maximum(index, 0))


def _dates(text: Any, missing: Any, columns: list[Column]) -> Any:
    names, day_first = [c.name for c in columns], [c.day_first for c in columns]
    return read_dates(tf.where(missing, "1970-01-01", text), names, day_first)


_READERS = {"category": _categories, "boolean": _booleans, "date": _dates}
