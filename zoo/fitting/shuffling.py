"""Shuffled batches of more rows than are held at once."""

import math
from collections.abc import Iterator

import numpy as np

from aezoo.fitting.disk import DiskArray, ahead
from aezoo.fitting.sources import Rows

WINDOW_VALUES = 2**23
"""About this many numbers are read at once, and shuffled among themselves."""

_RUNS = 1024
"""A window of data on disk holds this many runs of consecutive rows."""


def batches(rows: Rows, batch_size: int, generator: np.random.Generator | None) -> Iterator[Rows]:
    """One epoch. Without a `generator` it is in the rows' own order."""
    window = batch_size * max(1, WINDOW_VALUES // math.prod(rows.x.shape[1:]) // batch_size)
    if generator is None:
        windows = rows.pieces(window)
    else:
        run = max(1, window // _RUNS) if isinstance(rows.x, DiskArray) else 1
        order = _scattered(len(rows), window, run, generator)
        windows = (
            rows.take(generator.permutation(order[start : start + window])).loaded()
            for start in range(0, len(rows), window)
        )
    for each in ahead(windows):
        yield from each.pieces(batch_size)


def _scattered(count: int, window: int, run: int, generator: np.random.Generator) -> np.ndarray:
    """An order of `count` rows, in runs, of which each `window` spans the data evenly.

    The data is cut into stretches, and each window draws one run from each. A window so holds the
    classes of a sorted file in their true shares, and the disk is still read in long pieces.
    """
    windows = math.ceil(count / window)
    stretches = math.ceil(count / (windows * run))
    starts = np.arange(0, stretches * windows * run, run, dtype="int32").reshape(stretches, windows)
    starts = generator.permutation(generator.permuted(starts, axis=1)).T
    order = (starts[..., None] + np.arange(run, dtype="int32")).ravel()
    order = order[order < count]
    order += generator.integers(count)  # or the same rows would share a run in every epoch
    order %= count
    return order
