"""One hash of a whole data set, by which training data is recognized later."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from aezoo.fitting.disk import Array, DiskArray, Tiles, ahead, chunks
from aezoo.tables import BOOLEANS
from aezoo.tables.cells import as_text, holds_numbers
from aezoo.tables.dates import holds_dates, parse_dates
from aezoo.tables.disk_frame import DiskFrame, Frame
from aezoo.tables.numbers import parse_numbers, typed_columns
from aezoo.training.data.dataset import Data


class Hashes(NamedTuple):
    """Of the `whole` data set, and of each of its `rows` as a 64-bit number."""

    whole: str
    rows: np.ndarray


# Data on disk does not change, and each hashing of it is a pass over the file.
_known: WeakKeyDictionary[Any, Hashes] = WeakKeyDictionary()


def fingerprint(data: Data | Frame | Array) -> str:
    """A hash of the features, from which no row can be recovered.

    It is the same for any order of the rows, order and names of a table's columns, file format
    and labels. Numbers count to float32's precision. The test part is left out.
    """
    return hashes(data.x if isinstance(data, Data) else data).whole


def hashes(x: Frame | Array) -> Hashes:
    on_disk = isinstance(x, DiskArray | DiskFrame)
    if on_disk and x in _known:
        return _known[x]
    digests, done = np.empty(len(x), "S32"), 0
    for block in ahead(_table_bits(x) if isinstance(x, Frame) else map(_bits, chunks(x))):
        rows = np.ascontiguousarray(block)
        digests[done : done + len(rows)] = np.frombuffer(b"".join(map(_digest, rows)), "S32")
        done += len(rows)
    short = digests.view("<u8")[::4].copy()
    digests.sort()
    found = Hashes(hashlib.sha256(digests.data).hexdigest(), short)
    if on_disk:
        _known[x] = found
    return found


def _table_bits(frame: Frame) -> Iterator[np.ndarray]:
    """Blocks of rows, with the columns in an order that their values alone decide."""
    keys = []

    def columns(named: Frame) -> Iterator[np.ndarray]:
        for _, cells in typed_columns(named):
            bits = _canonical(cells)
            keys.append(_digest(np.sort(bits)))
            yield bits

    blocks: Iterable[np.ndarray]
    if isinstance(frame, DiskFrame):
        blocks = Tiles(ahead(columns(frame)), frame.shape, "<u4").blocks()
    else:
        blocks = chunks(np.column_stack(list(columns(frame.rename(columns=str)))))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return (block.take(order, axis=1) for block in blocks)


def _digest(bits: np.ndarray) -> bytes:
    return hashlib.sha256(bits.data).digest()


def _bits(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values.astype("<f4").view("<u4")
    # Zero and NaN each have several patterns of bits.
    with np.errstate(over="ignore"):
        rounded = (values + 0.0).astype("<f4", copy=False)
    rounded[np.isnan(rounded)] = np.nan
    return rounded.view("<u4")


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
