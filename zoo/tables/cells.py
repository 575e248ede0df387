"""Cells as text, and errors that point at one."""

from typing import Any

import numpy as np
import pandas as pd

MISSING_MARKS = (
    *("", "?", "-", "--", "–", "—", "."),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "missing", "\\n"),
)
"""What a missing cell looks like once stripped and in lower case."""

BOOLEANS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
"""The value of each spelling of a boolean, once stripped and in lower case."""


def source_of(table: Any) -> str:
    return table.attrs.get("source", "the table")


def cell_error(cells: pd.Series, wrong: Any, problem: str) -> ValueError:
    """The error for the first row that the mask `wrong` marks, among those of one column."""
    positions = np.flatnonzero(wrong)
    positions = positions[np.argsort(cells.index[positions].astype(str).str.zfill(20))]
    value = spell(cells.iloc[positions[0]]).strip()[:60]
    others = f" The column has {len(positions)} such cells." if len(positions) > 1 else ""
    return ValueError(
        f"{source_of(cells)}, row {cells.index[positions[0]]}, column {str(cells.name)!r}: "
        f"{value!r} {problem}{others}"
    )


def spell(value: Any) -> str:
    """A typed value as a text file would hold it, so that 3.0 and "3" are the same cell."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating) and value.is_integer() and -(2**53) < value < 2**53:
        return str(int(value))
    return str(value)


def holds_numbers(cells: pd.Series) -> bool:
    """Whether the column is typed as numbers or booleans, rather than as text."""
    return cells.dtype.kind in "biuf"


def as_text(cells: pd.Series) -> pd.Series:
    """The cells stripped and in lower case, with NaN for the missing ones."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(spell, na_action="ignore")
    text = cells.astype("str").str.strip().str.lower()
    return text.mask(text.isin(MISSING_MARKS))


def matches(text: pd.Series, pattern: str) -> np.ndarray:
    """Which cells match `pattern` as a whole. Missing ones don't."""
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(dtype=bool, na_value=False)
