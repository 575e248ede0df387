"""Results as CSV, Parquet or .npy files."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aezoo.files import PathLike, new_file

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def write_table(
    path: PathLike, columns: Mapping[str, Any] | np.ndarray, *, overwrite: bool = False
) -> None:
    """Writes named columns as .csv or .parquet, or one array as .npy, whole or not at all.

    In a CSV file, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    suffix = Path(path).suffix.lower()
    allowed = (".npy",) if isinstance(columns, np.ndarray) else (".csv", ".parquet")
    if suffix not in allowed:
        what = "A bare array" if isinstance(columns, np.ndarray) else "A table with named columns"
        raise ValueError(
            f"{what} can't be written to {path}. End the name in {' or '.join(allowed)}."
        )
    with new_file(path, overwrite=overwrite) as draft:
        if isinstance(columns, np.ndarray):
            with draft.open("wb") as file:
                np.save(file, columns, allow_pickle=False)
            return
        frame = pd.DataFrame({name: _cells(values) for name, values in columns.items()})
        if suffix == ".parquet":
            frame.to_parquet(draft, index=False)
            return
        for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
            frame[name] = frame[name].map(_inert)
        # Quoting all text keeps it in one cell where a spreadsheet splits at semicolons too.
        frame.rename(columns=_inert).to_csv(draft, index=False, quoting=csv.QUOTE_NONNUMERIC)


def _cells(values: Any) -> Any:
    """The values without an index of their own, by which pandas would reorder them."""
    return values.array if isinstance(values, pd.Series) else values


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if risky else value
