"""Columns of lists, such as embeddings, as one column for each element."""

import numpy as np
import pandas as pd

from aezoo.tables.cells import cell_error, source_of
from aezoo.tables.inference import check_width


def with_vectors_spread(frame: pd.DataFrame, label: str | None) -> pd.DataFrame:
    """Turns a column `v` of lists into the columns `v[0]`, `v[1]` and so on."""
    parts, start = [], 0
    for at, (name, dtype) in enumerate(frame.dtypes.items()):
        if not pd.api.types.is_object_dtype(dtype) or name == label:
            continue
        if not (length := usual_length(frame[name])):
            continue
        check_width(frame.shape[1] + length - 1, source_of(frame))
        spread = pd.DataFrame(as_vectors(frame[name], length), frame.index, elements(name, length))
        parts += [frame.iloc[:, start:at], spread]
        start = at + 1
    return pd.concat([*parts, frame.iloc[:, start:]], axis=1) if parts else frame


def elements(name: str, length: int) -> list[str]:
    return [f"{name}[{index}]" for index in range(length)]


def usual_length(cells: pd.Series) -> int:
    """The most common length of the lists among the cells, or 0 if there are none."""
    lengths = _lengths(cells)
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def as_vectors(cells: pd.Series, length: int) -> np.ndarray:
    lengths = _lengths(cells)
    if (lengths != length).any():
        problem = f"is not a list of {length} numbers like the others. Correct or remove the row."
        raise cell_error(cells, lengths != length, problem)
    try:
        return np.array(cells.tolist(), dtype=np.float32).reshape(len(cells), length)
    except (TypeError, ValueError):
        problem = "is not a flat list of numbers. Flatten or remove the column."
        raise cell_error(cells, lengths > 0, problem) from None


def _lengths(cells: pd.Series) -> np.ndarray:
    return np.array([len(c) if isinstance(c, list | np.ndarray) else -1 for c in cells], int)
