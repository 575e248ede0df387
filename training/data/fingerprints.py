"""One hash of a whole data set, by which training data is recognized later."""

import hashlib

import numpy as np
import pandas as pd

from aezoo.tables import BOOLEANS
from aezoo.tables.cells import as_text, holds_numbers
from aezoo.tables.dates import holds_dates, parse_dates
from aezoo.tables.numbers import parse_numbers, with_numbers
from aezoo.training.data.dataset import Data


def fingerprint(data: Data | pd.DataFrame | np.ndarray) -> str:
    """A hash of the features, from which no row can be recovered.

    It is the same for any order of the rows, order and names of a table's columns, file format
    and labels. Numbers count to float32's precision. The test part is left out.
    """
    hashes = row_hashes(data.x if isinstance(data, Data) else data)
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()


def row_hashes(x: pd.DataFrame | np.ndarray) -> list[bytes]:
    if isinstance(x, pd.DataFrame):
        columns = [_canonical(cells) for _, cells in with_numbers(x.rename(columns=str)).items()]
        columns.sort(key=lambda bits: _digest(np.sort(bits)))
        rows = iter(np.column_stack(columns))
    else:
        rows = (_bits(row) for row in x)
    return list(map(_digest, rows))


def _digest(bits: np.ndarray) -> bytes:
    return hashlib.sha256(bits.tobytes()).digest()


def _bits(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values.astype("<f4").view("<u4")
    # Zero and NaN each have several patterns of bits.
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f4").view("<u4")


def _canonical(cells: pd.Series) -> np.ndarray:
    if holds_numbers(cells):
        return _bits(parse_numbers(cells))
    if holds_dates(cells):
        return _bits(parse_dates(cells)[0])
    text = as_text(cells)
    if text.dropna().isin(BOOLEANS.keys()).all():
        return _bits(text.map(BOOLEANS).to_numpy(dtype=np.float64))
    try:
        parse_dates(text.dropna().iloc[:1], day_first=True)
        return _bits(parse_dates(cells, day_first=True)[0])
    except ValueError:
        indices, distinct = pd.factorize(text.fillna(""))
        hashes = b"".join(hashlib.sha256(value.encode()).digest()[:4] for value in distinct)
        return np.frombuffer(hashes, dtype="<u4")[indices]
