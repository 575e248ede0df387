"""An epoch as blocks: columns of prepared rows, and the batches to cut from them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import keras
import numpy as np

from aezoo.fitting.disk import ahead
from aezoo.fitting.sources import Rows, gather
from aezoo.fitting.targets import Targets

BLOCK_VALUES = 2**22
"""A stream is read, prepared and trained on in blocks of about this many numbers."""

Columns = dict[str, np.ndarray]
Prepare = Callable[[Rows], Columns]
Batches = Callable[[np.random.Generator], Iterable[Rows]]


class Table:
    """Prepared rows, whose targets are brought up to date whenever they are read."""

    def __init__(self, columns: Columns, targets: Targets | None) -> None:
        self._columns, self._targets = columns, targets
        self.size = len(columns["clean"])
        self._version = 0
        self._active = np.flatnonzero(columns.pop("active", np.ones(self.size)))

    def columns(self) -> Columns:
        """The scaled inputs ("clean"), and "label", "target" and "weight" where there are any."""
        if self._targets is not None and self._version != self._targets.version:
            self._columns.pop("target", None)
            self._columns |= self._targets(self._columns["clean"], self._columns["label"])
            self._problematic = self._columns.pop("problematic")
            self._version = self._targets.version
        return self._columns

    def active(self) -> np.ndarray:
        """The rows to train on."""
        if self._targets is None or not self._targets.problematic_only:
            return self._active
        self.columns()
        return np.flatnonzero(self._problematic)


@dataclass(frozen=True, eq=False)
class Block:
    """Batch `i` is the rows `order[bounds[i] : bounds[i + 1]]` of `table`."""

    table: Table
    order: np.ndarray
    bounds: np.ndarray

    @property
    def steps(self) -> int:
        return len(self.bounds) - 1


class ResidentFeed:
    """Rows that are prepared once and stay in memory."""

    def __init__(self, table: Table, batch_size: int, shuffle: bool, steps: int | None) -> None:
        self.table, self.batch_size, self.shuffle, self._steps = table, batch_size, shuffle, steps
        self.planned_steps = steps or math.ceil(table.size / batch_size)
        self._next_batch, self._order = 0, np.empty(0, int)

    @property
    def steps(self) -> int:
        """The number of batches in the next epoch."""
        return self._steps or math.ceil(len(self.table.active()) / self.batch_size)

    def epoch(self, generator: np.random.Generator) -> Iterator[Block]:
        """With a given number of steps, an epoch goes on where the last one ended."""
        rows = self.table.active()
        left = self.steps if len(rows) else 0
        while left:
            if self._next_batch == 0 or len(rows) != len(self._order):
                self._next_batch = 0
                self._order = generator.permutation(rows) if self.shuffle else rows
            bounds = np.append(np.arange(0, len(rows), self.batch_size), len(rows))
            block = Block(self.table, self._order, bounds[self._next_batch :][: left + 1])
            self._next_batch = (self._next_batch + block.steps) % (len(bounds) - 1)
            left -= block.steps
            yield block


class StreamingFeed:
    """Batches that are read and prepared anew in each epoch, a block at a time.

    Args:
        continuous: Whether an epoch is `steps` batches and goes on where the last one ended.
        growth: How many times more values a row has once it is prepared.
    """

    def __init__(
        self,
        batches: Batches,
        prepare: Prepare,
        targets: Targets | None,
        steps: int,
        continuous: bool,
        growth: float,
    ) -> None:
        self._batches, self._prepare, self._targets = batches, prepare, targets
        self.steps = self.planned_steps = steps
        self._continuous, self._block_values = continuous, int(BLOCK_VALUES / max(growth, 1))
        self._endless: Iterator[Rows] | None = None

    def _repeated(self, generator: np.random.Generator) -> Iterator[Rows]:
        while True:
            passes = iter(self._batches(generator))
            first = next(passes, None)
            if first is None:
                raise ValueError("The data set yielded no batch when it was read again.")
            yield first
            yield from passes

    def epoch(self, generator: np.random.Generator) -> Iterator[Block]:
        if self._continuous:
            self._endless = self._endless or self._repeated(generator)
        batches = (
            itertools.islice(self._endless, self.steps)
            if self._endless
            else self._batches(generator)
        )
        blocks: Iterator = map(self._read, gather(batches, self._block_values))
        # JAX frees the scaling's weights during a step. Targets call the network, so they wait too.
        if keras.backend.backend() == "tensorflow":
            blocks = ahead(blocks)
        for columns, ends in blocks:
            table = Table(columns, self._targets)
            rows = table.active()
            yield Block(table, rows, np.unique(np.searchsorted(rows, ends)))

    def _read(self, group: list[Rows]) -> tuple[Columns, np.ndarray]:
        return self._prepare(Rows.joined(group)), np.cumsum([0, *map(len, group)])
