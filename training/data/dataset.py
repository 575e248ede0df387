"""Rows with their labels, as every reader delivers them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd


@dataclass(eq=False)
class Data:
    """A data set in memory.

    Attributes:
        x: An array, or a frame without the label column whose index is the file's row numbers.
        y: One label per row: integers if all are whole numbers, else text. An object array
            holds None for unlabelled rows, and in it -1 is a class like any other.
        groups: One value per row; rows that share it must stay on one side of a split.
        ids: The images' file names, or the column asked for.
        test: The source's own test part.
        source: The name to show.
        label: The name of the label column.
        notes: What was understood, and what was skipped.
    """

    x: np.ndarray | pd.DataFrame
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
            x=self.x.iloc[rows] if isinstance(self.x, pd.DataFrame) else self.x[rows],
            y=None if self.y is None else self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            ids=None if self.ids is None else self.ids[rows],
            test=None,
            notes=list(self.notes),
        )
