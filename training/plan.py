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


_FEWEST_STEPS = 500
_CHEAP_ROW = 784
"""Images and sequences of fewer values than this can afford more epochs."""


def make_plan(rows: int, features: int, kind: str) -> Plan:
    """Epochs fall as a power of the number of rows, and the batch grows as its square root.

    Tables get larger batches and, when large, more epochs, since their steps are cheap. Their
    learning rate falls with the width, as each step moves a unit's input by more.
    """
    scale = rows / 1000
    batch_size = max(32, 2 ** round(math.log2(2 * math.sqrt(rows))))
    if kind == "table":
        epochs, batch_size = 100 * scale**-0.25, min(256, batch_size)
        rate = 8e-3 * min(1, math.sqrt(256 / features))
    else:
        batch_size, rate = min(128, batch_size), 5e-3
        affordable = max(60 * min(1, scale**-0.56), _FEWEST_STEPS * batch_size / rows)
        epochs = min(150 * scale**-0.78, affordable * max(1, _CHEAP_ROW / features))
    return Plan(min(150, max(3, round(epochs))), batch_size, rate)
