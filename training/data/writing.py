"""Results as CSV, Parquet or .npy files."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy

from aezoo.files import PathLike, new_file

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def write_table(
    path: PathLike, columns: Mapping[str, Any] | np.ndarray, *, overwrite: bool = False
) -> None:
    """Writes named columns as .csv or .parquet, or one array as .npy, whole or not at all.

    In a CSV file, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    rows = len(columns) if isinstance(columns, np.ndarray) else None
    write_parts(path, [columns], rows=rows, overwrite=overwrite)


def write_parts(
    path: PathLike, parts: Iterable[Any], *, rows: int | None = None, overwrite: bool = False
) -> None:
    """As `write_table`, for rows that come in parts. Arrays need the number of `rows` in all."""
    suffix = Path(path).suffix.lower()
    allowed = (".csv", ".parquet") if rows is None else (".npy",)
    if suffix not in allowed:
        what = "A table with named columns" if rows is None else "A bare array"
        raise ValueError(
            f"{what} can't be written to {path}. End the name in {' or '.join(allowed)}."
        )
    with new_file(path, overwrite=overwrite) as draft, draft.open("wb") as file:
        if rows is not None:
            _write_npy(file, parts, rows)
            return
        frames = (pd.DataFrame({name: _cells(v) for name, v in part.items()}) for part in parts)
        (_write_parquet if suffix == ".parquet" else _write_csv)(file, frames)


def _write_npy(file: IO[bytes], parts: Iterable[np.ndarray], rows: int) -> None:
    for part in parts:
        if part.dtype.hasobject:
            raise ValueError("An array of Python objects can't be written, as it is never pickled.")
        if not file.tell():
            header = {"descr": npy.dtype_to_descr(part.dtype), "fortran_order": False}
            npy.write_array_header_1_0(file, {**header, "shape": (rows, *part.shape[1:])})
        file.write(part.tobytes())


def _write_parquet(file: IO[bytes], frames: Iterator[pd.DataFrame]) -> None:
    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))


def _write_csv(file: IO[bytes], frames: Iterator[pd.DataFrame]) -> None:
    for at, frame in enumerate(frames):
        for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
            frame[name] = frame[name].map(_inert)
        # Quoting all text keeps it in one cell where a spreadsheet splits at semicolons too.
        frame.rename(columns=_inert).to_csv(
            file, header=not at, index=False, quoting=csv.QUOTE_NONNUMERIC
        )


def _cells(values: Any) -> Any:
    """The values without an index of their own, by which pandas would reorder them."""
    return values.array if isinstance(values, pd.Series) else values


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if risky else value
