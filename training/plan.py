"""How long and in what batches to train: one rule, from the data's size and kind."""

import math
from typing import NamedTuple


class Plan(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float

    @property
    def refreshes(self) -> list[int]:
        """The numbers of epochs after which the targets are refreshed."""
        every = max(3, math.ceil(self.epochs / 4))
        return list(range(every, self.epochs - 1, every))

    @property
    def continuation_epochs(self) -> int:
        return max(1, self.epochs // 6)


EFFORTS = {"fast": 0.25, "standard": 1.0, "best": 2.0}
"""Each one's epochs, as a multiple of the standard ones."""


def make_plan(rows: int, features: int, kind: str) -> Plan:
    """Epochs fall as a power of the number of rows, and the batch grows as its square root.

    Tables get larger batches and, when large, more epochs, since their steps are cheap. Their
    learning rate falls with the width, as each step moves a unit's input by more.
    """
    scale = rows / 1000
    epochs, largest = (100 * scale**-0.25, 256) if kind == "table" else (150 * scale**-0.78, 128)
    batch_size = min(largest, max(32, 2 ** round(math.log2(2 * math.sqrt(rows)))))
    rate = 8e-3 * min(1, math.sqrt(256 / features)) if kind == "table" else 5e-3
    return Plan(min(150, max(3, round(epochs))), batch_size, rate)
