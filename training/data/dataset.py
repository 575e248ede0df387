"""Rows with their labels, as every reader delivers them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from aezoo.fitting.disk import DiskArray, check_room
from aezoo.fitting.survey import choose
from aezoo.tables.disk_frame import DiskFrame

SEARCHED_ROWS = 100_000
"""While training, neighbors are sought among a sample of at most this many rows."""


@dataclass(eq=False)
class Data:
    """A data set.

    Attributes:
        x: An array, or a frame without the label column whose index is the file's row numbers.
            Large data that was read `lazily` is a `DiskArray` or a `DiskFrame` instead.
        y: One label per row: integers if all are whole numbers, else text. An object array
            holds None for unlabelled rows, and in it -1 is a class like any other.
        groups: One value per row; rows that share it must stay on one side of a split.
        ids: The images' file names, or the column asked for.
        test: The source's own test part.
        source: The name to show.
        label: The name of the label column.
        notes: What was understood, and what was skipped.
    """

    x: Any
    y: np.ndarray | None = None
    groups: np.ndarray | None = None
    ids: np.ndarray | None = None
    test: "Data | None" = None
    source: str = "the data"
    label: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, values in (("labels", self.y), ("groups", self.groups), ("ids", self.ids)):
            if values is not None and len(values) != len(self):
                raise ValueError(
                    f"{self.source} has {len(self)} rows but {len(values)} {name}. "
                    "There must be one per row."
                )

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Any) -> Self:
        """The rows that indices, a mask or a slice select, without the test part."""
        return replace(
            self,
            x=_rows_of(self.x, rows),
            y=None if self.y is None else self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            ids=None if self.ids is None else self.ids[rows],
            test=None,
            notes=list(self.notes),
        )

    @property
    def on_disk(self) -> bool:
        return isinstance(self.x, DiskArray | DiskFrame)

    def sample(self, limit: int, seed: int = 0) -> Self:
        """All the rows if they are at most `limit`, else a random sample that holds every class."""
        if len(self) <= limit:
            return self
        return self.take(choose(self.y, np.random.default_rng(seed).random(len(self)), limit))

    def in_memory(self, purpose: str) -> Self:
        """The same data, read whole. `purpose` is named in the error if it can't fit."""
        x = self.x
        if self.on_disk:
            check_room(math.prod(x.shape), purpose)
            x = x.load() if isinstance(x, DiskFrame) else np.asarray(x)
        return replace(self, x=x, test=self.test and self.test.in_memory(purpose))


def _rows_of(x: Any, rows: Any) -> Any:
    if isinstance(x, DiskFrame):
        return x.take(rows)
    return x.iloc[rows] if isinstance(x, pd.DataFrame) else x[rows]
