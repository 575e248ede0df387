"""The named parts of a split, however they were given."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aezoo.training.splits import Split

NAMES = ("training", "validation", "test")


def named_parts(parts: Any, count: int) -> dict[str, np.ndarray]:
    """The numbers, among `count` rows, of each part that has any.

    Args:
        parts: A `Split`, or a dictionary from names to row numbers, masks or slices. `None` is
            one part of all the rows.
    """
    if parts is None:
        return {"all rows": np.arange(count)}
    if isinstance(parts, Split):
        parts = dict(zip(NAMES, parts, strict=True))
    if not isinstance(parts, Mapping):
        raise ValueError(
            "`parts` must be what `split` returns, or a dictionary such as "
            f"{{'training': rows, 'test': rows}}. Received a {type(parts).__name__}."
        )
    found = {str(name): _numbers(rows, name, count) for name, rows in parts.items()}
    if not any(map(len, found.values())):
        raise ValueError(f"`parts` holds no rows. Received the names {list(found)}.")
    return {name: rows for name, rows in found.items() if len(rows)}


def _numbers(rows: Any, name: Any, count: int) -> np.ndarray:
    if isinstance(rows, slice):
        return np.arange(count)[rows]
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (count,):
        return np.flatnonzero(rows)
    if rows.shape == (0,) or (
        rows.ndim == 1 and rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < count
    ):
        return rows
    raise ValueError(
        f"The part {name!r} must be row numbers from 0 to {count - 1}, a mask of {count} rows or "
        f"a slice. Received {np.array2string(rows, threshold=6)}. Pass all the rows that were "
        "split, not those of one part."
    )
