"""Learning a schema from the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aezoo.tables.cells import BOOLEANS, as_text, holds_numbers, matches, source_of
from aezoo.tables.dates import DATE, holds_dates, parse_dates
from aezoo.tables.disk_frame import Frame
from aezoo.tables.identifiers import (
    are_whole,
    is_free_text,
    named_as_identifier,
    numbers_identify,
    text_identifies,
)
from aezoo.tables.names import ColumnNames, layout_of, listed, with_text_names
from aezoo.tables.numbers import are_numbers, parse_numbers, shared_unit, typed_columns
from aezoo.tables.restatements import class_indices, could_restate, find_restatements
from aezoo.tables.schema import Column, Schema

MAX_COLUMNS = 100_000
MAX_CATEGORIES = 10_000
"""A column with more distinct categories is refused."""
KEPT_CATEGORIES = 100
"""Each category costs the model an input, so all but the most frequent become `UNSEEN`."""

_IDENTIFIER = "an identifier"


def check_width(width: int, source: str) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Check that each "
            "row is one sample, or select fewer columns."
        )


def infer_schema(
    frame: Frame,
    labels: Any = None,
    *,
    drop: Sequence[str | int] = (),
    keep: Sequence[str | int] = (),
    sweeps: bool = False,
) -> Schema:
    """Decides what each column is, and which to leave out.

    Args:
        frame: The training rows without the label column, typed or as text.
        labels: One per row; with them, columns that restate the label are left out.
        drop: Columns to leave out, by name or position in the table as it was read.
        keep: Columns to use whatever they look like. One that mixes numbers with text
            becomes a category.
        sweeps: Whether a column may count the rows and still be a measurement, as the year or the
            dose in a curve fit does. Numbers then identify only by their column's name.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"id": [1, 2, 3], "mass": ["1,5", "?", "2"], "ok": list("yny")})
    >>> schema = infer_schema(frame)
    >>> [column.name for column in schema.columns], schema.left_out
    (['mass', 'ok'], {'id': 'an identifier'})
    """
    source = source_of(frame)
    check_width(frame.shape[1], source)
    frame = with_text_names(frame)
    if not len(frame):
        raise ValueError(f"{source} has no rows to learn from.")
    if labels is not None and len(labels) != len(frame):
        raise ValueError(f"{source} has {len(frame)} rows but {len(labels)} labels.")

    layout = layout_of(frame)
    names = ColumnNames(layout, source)
    dropped = {layout[position] for position in names.choose_all(drop, "--drop")}
    kept = {layout[position] for position in names.choose_all(keep, "--keep")}
    if dropped & kept:
        raise ValueError(f"{listed(dropped & kept)} is in both --drop and --keep. Choose one.")

    classes = None if labels is None else class_indices(labels)
    columns, left_out, suspects = {}, {}, {}
    class_count = 0 if classes is None else len(np.unique(classes[classes >= 0]))
    for name, cells in typed_columns(frame):
        found: Column | str
        if name in dropped:
            found = "dropped on request"
        elif name == frame.attrs.get("id_column") and name not in kept:
            found = _IDENTIFIER
        else:
            found = _infer_column(cells, name in kept, name == layout[0], sweeps)
        if isinstance(found, str):
            left_out[name] = found
            continue
        columns[name] = found
        if classes is not None and name not in kept:
            indices = _as_suspect(cells, found, class_count)
            if indices is not None and could_restate(indices, classes):
                suspects[name] = indices

    restated = {} if classes is None else find_restatements(suspects, classes)
    # If nothing else is left, the label is simply a function of the table.
    if len(restated) < len(columns):
        left_out |= restated
    if not columns:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in list(left_out.items())[:8])
        raise ValueError(
            f"{source} has no column to learn from ({reasons or 'it has only the label'}). "
            "Check the separator, or name columns with --keep."
        )
    return Schema(
        columns=tuple(column for name, column in columns.items() if name not in left_out),
        left_out=left_out,
        label=frame.attrs.get("label"),
        layout=tuple(layout),
    )


def _infer_column(cells: pd.Series, forced: bool, first: bool, sweeps: bool) -> Column | str:
    """The column, or the reason to leave it out."""
    name = str(cells.name)
    if holds_dates(cells):
        return Column(name, "date")
    if holds_numbers(cells):
        values = parse_numbers(cells)
        if not forced and np.isnan(values).all():
            return "empty"
        if not forced and numbers_identify(cells, values, first, sweeps):
            return _IDENTIFIER
        return Column(name, boolean=cells.dtype.kind == "b")

    text = as_text(cells)
    counts = text.value_counts()
    distinct = counts.index.to_series()
    if counts.empty:
        return Column(name) if forced else "empty"
    # A lone "f" or "n" is more likely female or north.
    if set(distinct) <= BOOLEANS.keys() and (
        distinct.str.len().min() > 1 or set(distinct) in ({"t", "f"}, {"y", "n"})
    ):
        return Column(name, boolean=True)
    identifies = text_identifies(name, counts)
    if identifies and named_as_identifier(name) and not forced:
        return _IDENTIFIER
    if counts[matches(distinct, DATE)].sum() > counts.sum() / 2:
        return Column(name, "date", day_first=parse_dates(cells)[1])
    unit = shared_unit(distinct)
    numeric = are_numbers(distinct.str.replace(unit, "", regex=False).str.strip())
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    if not declared and (numeric.all() or (not forced and _has_strays(counts, numeric))):
        parse_numbers(cells, unit, cure=", --drop the column, or --keep it as a category")
        return Column(name, unit=unit)
    if not forced and is_free_text(counts):
        return "free text"
    if not forced and identifies:
        return _IDENTIFIER
    if len(counts) > MAX_CATEGORIES:
        raise ValueError(
            f"{source_of(cells)}, column {name!r}: {len(counts):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Merge some, or --drop the column."
        )
    by_frequency = counts.sort_index().sort_values(ascending=False, kind="stable")
    return Column(name, "category", tuple(by_frequency.index[:KEPT_CATEGORIES]))


def _has_strays(counts: pd.Series, numeric: np.ndarray) -> bool:
    """Whether the text among the numbers is a slip, rather than a level or a code like them."""
    words, rows = counts[~numeric], counts.sum()
    levels = len(counts) <= 10 and words.min() >= max(2, 0.02 * rows)
    codes = len(words) > 20 and words.sum() > 0.1 * rows
    return bool(words.sum() <= rows / 2 and not levels and not codes)


def _as_suspect(cells: pd.Series, column: Column, class_count: int) -> np.ndarray | None:
    """The column as indices if it could restate the label: text, or one number per class."""
    if column.kind == "category" or column.boolean:
        return pd.factorize(as_text(cells))[0]
    if column.kind == "date" or not holds_numbers(cells):
        return None
    values = parse_numbers(cells)
    if not are_whole(values) or len(np.unique(values[:200])) > class_count:
        return None
    indices, distinct = pd.factorize(values)
    return indices if len(distinct) == class_count else None
