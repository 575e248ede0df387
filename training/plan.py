"""How long and in what batches to train: one rule, from the data's size and kind."""

import math
from typing import NamedTuple


class Plan(NamedTuple):
    epochs: int
    batch_size: int

    @property
    def refreshes(self) -> list[int]:
        """The numbers of epochs after which the targets are refreshed."""
        every = math.ceil(self.epochs / 4)
        return list(range(every, self.epochs, every))

    @property
    def continuation_epochs(self) -> int:
        return max(1, self.epochs // 6)


def make_plan(rows: int, kind: str) -> Plan:
    """The rows seen in all grow about as the square root of the rows that there are.

    Tables get larger batches and, when large, more epochs, since their steps are cheap.
    """
    scale = rows / 1000
    epochs, largest = (100 * scale**-0.25, 256) if kind == "table" else (150 * scale**-0.62, 128)
    batch_size = min(largest, max(32, 2 ** round(math.log2(2 * math.sqrt(rows)))))
    return Plan(epochs=min(150, max(3, round(epochs))), batch_size=batch_size)
