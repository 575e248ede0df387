"""What counts as too large for memory, and what is too large altogether."""

import math
import os

import numpy as np

MEGABYTES = 200
"""Data above this size stays on disk. `AEZOO_MEMORY_MB` overrules it."""

MAX_ROWS = 200_000_000


def is_large(size: float) -> bool:
    """Whether `size` bytes of data are to stay on disk."""
    stated = os.environ.get("AEZOO_MEMORY_MB") or MEGABYTES
    try:
        megabytes = float(stated)
    except ValueError:
        megabytes = math.nan
    if not megabytes >= 0:
        raise ValueError(
            "AEZOO_MEMORY_MB must be the number of megabytes above which data stays on disk. "
            f"Received: {stated!r}"
        )
    return size > megabytes * 2**20


def size_of(shape: tuple[int, ...], dtype: np.dtype) -> int:
    """The bytes that such an array takes, or its float32 form if that takes more."""
    return math.prod(shape) * max(dtype.itemsize, 4)


def check_rows(rows: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise ValueError(
            f"{source} has more rows than the limit of {MAX_ROWS:,}, as each row's label and place "
            "in the split are held in memory. Train on a sample, and encode it in parts."
        )


def check_room(values: int, purpose: str) -> None:
    """Refuses work that holds all the data, in several forms, if the machine is too small."""
    if not hasattr(os, "sysconf"):
        return
    needed, memory = 16 * values, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > memory:
        raise ValueError(
            f"{purpose} holds all the rows in memory, which would take about {needed / 1e9:.0f} "
            f"GB of this machine's {memory / 1e9:.0f} GB. Give it a sample of the rows."
        )
