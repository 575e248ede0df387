"""Rows that are copies of each other, which would be recognized rather than classified."""

import numpy as np
import pandas as pd
from scipy.stats import entropy

from aezoo.training.data.fingerprints import row_hashes

_LEAST_SHARE = 0.01
_SAMPLE_ROWS = 2000


def find_copies(x: pd.DataFrame | np.ndarray) -> np.ndarray | None:
    """For each row the number of its set of copies, if at least 1% of the rows are copies.

    Where the columns are so coarse that rows coincide by chance, they will in new data too, and
    equal rows are not taken for copies.
    """
    if isinstance(x, pd.DataFrame):  # a row counter would make copies look different
        x = x.loc[:, (x.nunique() < len(x)).to_numpy()]
        if x.empty:
            return None
    numbers = pd.factorize(np.array(row_hashes(x), object))[0]
    distinct = np.unique(numbers, return_index=True)[1]
    if len(distinct) > (1 - _LEAST_SHARE) * len(x):
        return None
    rows = distinct[:: 1 + len(distinct) // _SAMPLE_ROWS]
    sample = np.asarray(x.take(rows, axis=0)).reshape(len(rows), -1)
    information = sum(entropy(np.bincount(pd.factorize(column)[0] + 1)) for column in sample.T)
    return numbers if information > 2 * np.log(len(distinct)) + 3 else None


def also_in(x: pd.DataFrame | np.ndarray, other: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Which rows of `x` are copies of rows of `other`, by the standard of `find_copies`."""
    both = pd.concat([other, x]) if isinstance(x, pd.DataFrame) else np.concatenate([other, x])
    numbers = find_copies(both)
    if numbers is None:
        return np.zeros(len(x), bool)
    return np.isin(numbers[len(other) :], numbers[: len(other)])
