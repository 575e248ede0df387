"""Rows that are copies of each other, which would be recognized rather than classified."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import entropy

from aezoo.fitting.disk import Array, concatenated
from aezoo.tables.disk_frame import Frame
from aezoo.training.data.fingerprints import hashes

_LEAST_SHARE = 0.01
_SAMPLE_ROWS = 2000
_SAMPLE_VALUES = 2**24
_PROBED_COLUMNS = 8


def find_copies(x: Frame | Array) -> np.ndarray | None:
    """For each row the number of its set of copies, if at least 1% of the rows are copies.

    Where the columns are so coarse that rows coincide by chance, they will in new data too, and
    equal rows are not taken for copies.
    """
    if isinstance(x, Frame):  # a row counter would make copies look different
        repeating = (at for at, (_, cells) in enumerate(x.items()) if _repeats(cells))
        first = list(islice(repeating, _PROBED_COLUMNS))
        # Rows that differ in a few columns differ, and the other columns need not be read.
        if not first or not _has_copies(hashes(x.take(first, axis=1)).rows):
            return None
        x = x.take([*first, *repeating], axis=1)
    return _numbered(x, hashes(x).rows)


def _repeats(cells: pd.Series) -> bool:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":  # sorting is far faster
        ordered = np.sort(cells.to_numpy())
        return not (ordered[1:] > ordered[:-1]).all()
    return cells.nunique() < len(cells)


def _has_copies(row_hashes: np.ndarray) -> bool:
    distinct = 1 + np.count_nonzero(np.diff(np.sort(row_hashes)))
    return bool(distinct <= (1 - _LEAST_SHARE) * len(row_hashes))


def _numbered(x: Any, row_hashes: np.ndarray) -> np.ndarray | None:
    if not _has_copies(row_hashes):
        return None
    numbers = pd.factorize(row_hashes)[0]
    distinct = np.unique(numbers, return_index=True)[1]
    most = np.clip(_SAMPLE_VALUES // np.prod(x.shape[1:]), 2, _SAMPLE_ROWS)
    sample = x.take(distinct[:: 1 + len(distinct) // most], axis=0)
    if isinstance(sample, Frame):
        columns: Any = (cells for _, cells in sample.items())
    else:
        columns = np.asarray(sample).reshape(len(sample), -1).T
    information = sum(entropy(np.bincount(pd.factorize(column)[0] + 1)) for column in columns)
    return numbers if information > 2 * np.log(len(distinct)) + 3 else None


def also_in(x: Array, other: Array) -> np.ndarray:
    """Which rows of `x` are copies of rows of `other`, by the standard of `find_copies`."""
    row_hashes = np.concatenate([hashes(other).rows, hashes(x).rows])
    numbers = _numbered(concatenated(other, x), row_hashes)
    if numbers is None:
        return np.zeros(len(x), bool)
    return np.isin(numbers[len(other) :], numbers[: len(other)])
