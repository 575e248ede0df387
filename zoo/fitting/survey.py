"""One pass over the data before training: its classes, its range, and a bounded sample."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aezoo.fitting.sources import Rows
from aezoo.labels import find_classes

SAMPLE_ROWS = 2**16
SAMPLE_VALUES = 2**26
"""The sample, in which shifts find centers and neighbors, is at most this many rows and values."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What one pass found.

    Attributes:
        sample: All rows if they are few enough, else a random sample that holds every class.
        extremes: Two rows with the least and the greatest value of each element.
        classes: The sorted classes, or `None` without labels.
    """

    sample: Rows
    extremes: np.ndarray
    classes: np.ndarray | None

    @classmethod
    def of(cls, parts: Iterable[Rows], seed: int) -> "Survey":
        """The result does not depend on how the rows are divided into `parts`."""
        generator = np.random.default_rng(seed)
        sample, priorities, labels = None, np.empty(0), []
        ends: list[np.ndarray] = []
        for part in parts:
            ends = [*ends, np.fmin.reduce(part.x), np.fmax.reduce(part.x)]
            ends = [np.fmin.reduce(ends), np.fmax.reduce(ends)]
            if part.labels is not None:
                labels.append(part.labels[~pd.Index(part.labels).duplicated()])
            sample = part if sample is None else Rows.joined([sample, part])
            priorities = np.append(priorities, generator.random(len(part)))
            size = max(64, min(SAMPLE_ROWS, SAMPLE_VALUES // part.x[0].size))
            if len(sample) > size:
                kept = _choose(sample.labels, priorities, size)
                sample, priorities = sample.take(kept), priorities[kept]
        if sample is None:
            raise ValueError("The data has no rows: the data set yielded no batch.")
        return cls(sample, np.stack(ends), find_classes(np.concatenate(labels)) if labels else None)


def _choose(labels: np.ndarray | None, priorities: np.ndarray, size: int) -> np.ndarray:
    """The rows of lowest priority, after a quarter of the room is shared among the classes."""
    if labels is None:
        return np.sort(np.argsort(priorities)[:size])
    classes, names = pd.factorize(labels)
    ranks = pd.Series(priorities).groupby(classes).rank(method="first").to_numpy()
    reserved = ranks <= max(1, size // (4 * max(len(names), 1)))
    return np.sort(np.argsort(priorities - reserved)[: max(size, reserved.sum())])
