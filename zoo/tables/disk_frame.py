"""A table that stays on disk, and is worked on one whole column at a time.

What is decided about a column then rests on all its cells, just as for a table in memory.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from aezoo.fitting.disk import DiskArray, ahead
from aezoo.fitting.disk.array import RowNumbers, selected


class StoredColumn(NamedTuple):
    """`read` gives all its cells. `numeric` says that they are known to be typed as numbers."""

    read: Callable[[], Any]
    numeric: bool = False


@dataclass(eq=False)
class DiskFrame:
    """As much of a data frame as reading, splitting and `to_features` need.

    Attributes:
        numbers: The file's number for each row of the stored columns.
        rows: Which of those rows this view has; by default all.
        features: What `to_features` made of all the rows, which all views share.
    """

    stored: Mapping[str, StoredColumn]
    numbers: pd.Index
    attrs: dict[str, Any] = field(default_factory=dict)
    rows: RowNumbers | None = None
    features: dict[Any, DiskArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers if self.rows is None else self.rows)

    def __contains__(self, name: Any) -> bool:
        return name in self.stored

    def __getitem__(self, name: str) -> pd.Series:
        return self._part(name, self.index)[name]

    @property
    def columns(self) -> pd.Index:
        return pd.Index(list(self.stored))

    @property
    def index(self) -> pd.Index:
        return self.numbers if self.rows is None else self.numbers[np.asarray(self.rows, int)]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.stored)

    @property
    def empty(self) -> bool:
        return 0 in self.shape

    def take(self, chosen: Any, axis: int = 0) -> Self:
        """A view of some rows, or with `axis=1` of the columns at some positions."""
        if axis:
            return replace(self, stored={n: self.stored[n] for n in self.columns[list(chosen)]})
        return replace(
            self, rows=selected(range(len(self)) if self.rows is None else self.rows, chosen)
        )

    def drop(self, columns: Any) -> Self:
        return self.take(np.flatnonzero(self.columns != columns), axis=1)

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return (item for part in self.parts() for item in part.items())

    def parts(self) -> Iterator[pd.DataFrame]:
        """Each column as a frame of its own."""
        index = self.index
        return ahead(self._part(name, index) for name in self.stored)

    def load(self) -> pd.DataFrame:
        frame = pd.DataFrame({name: cells.array for name, cells in self.items()}, self.index)
        frame.attrs = self.attrs
        return frame

    def _part(self, name: str, index: pd.Index) -> pd.DataFrame:
        cells = self.stored[name].read()
        part = pd.DataFrame(
            {name: cells if self.rows is None else cells[self.rows]}, index, copy=False
        )
        part.attrs = self.attrs
        return part


Frame: TypeAlias = pd.DataFrame | DiskFrame


def parts_of(frame: Frame) -> Iterable[pd.DataFrame]:
    """The table as frames in memory, each with some of its columns."""
    return frame.parts() if isinstance(frame, DiskFrame) else [frame]


def numeric_columns(frame: Frame) -> set[Any]:
    """The names of the columns that are typed as numbers or booleans. No cell is read."""
    if isinstance(frame, DiskFrame):
        return {name for name, column in frame.stored.items() if column.numeric}
    return {name for name, dtype in frame.dtypes.items() if dtype.kind in "biuf"}
