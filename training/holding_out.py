"""Which of the rows and columns that `FeatureExtractor.fit` gets it does not train on."""

from typing import Any

import numpy as np
import pandas as pd

from aezoo.fitting.sources import Rows
from aezoo.tables.disk_frame import Frame
from aezoo.training.data import find_groups
from aezoo.training.splits import holdout

_FIRST_ROWS = 64
"""Enough to tell most columns from the groups, without comparing them whole."""


def validation_mask(rows: Rows, share: float, groups: Any, seed: int) -> np.ndarray:
    """About `share` of the rows, in whole `groups`. A data frame's own are found by default."""
    if groups is None and isinstance(rows.x, pd.DataFrame):
        groups = find_groups(rows.x, labels=rows.labels)[0]
    strata = np.zeros(len(rows), int) if rows.labels is None else rows.labels
    return holdout(strata, share, groups, seed)


def rows_in(rows: Rows, mask: np.ndarray) -> Rows:
    return rows if mask.all() else rows.take(np.flatnonzero(mask))


def pair_in(rows: Rows, mask: np.ndarray) -> Any:
    """`(x, labels)` of the rows in `mask`, or `None` if it has none."""
    if not mask.any():
        return None
    part = rows_in(rows, mask)
    return part.x, part.labels


def columns_holding(groups: Any, frame: Frame) -> list[str]:
    """The names of the columns whose values are the `groups`, row for row."""
    if groups is None or np.size(groups) != len(frame):
        return []
    given = np.asarray(groups, object).ravel()
    return [
        str(name)
        for name, cells in frame.items()
        if _same(cells.iloc[:_FIRST_ROWS], given[:_FIRST_ROWS]) and _same(cells, given)
    ]


def _same(cells: pd.Series, values: np.ndarray) -> bool:
    own, known = cells.to_numpy(object), pd.notna(values)
    return bool((pd.notna(own) == known).all() and (own[known] == values[known]).all())
