"""How long and how fast the stages of one pretraining run."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aezoo.arguments import check_count, check_number
from aezoo.optimizers import CosineAdam


@dataclass
class Schedule:
    """How each stage trains. What is `None` follows from the number of rows.

    Attributes:
        histories: Each stage's logs by epoch, as they come.
    """

    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    seed: int | None
    verbose: Any
    callbacks: Sequence[Any]
    histories: list[dict[str, list[float]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, least in (("epochs", 1), ("batch_size", 1), ("seed", 0)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate)
        # Python's generator, as Keras uses it, so that `set_random_seed` holds here too.
        self._seeds = np.random.default_rng(
            random.getrandbits(31) if self.seed is None else self.seed
        )

    def next_seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def run(self, stage: Any, x: np.ndarray, y: Any, loss: Any, rate: float, steps: int) -> None:
        """`rate`, and about `steps` batches, unless the caller has said otherwise."""
        batch_size = self.batch_size or min(128, max(32, 2 ** round(math.log2(math.sqrt(len(x))))))
        epochs = self.epochs or int(np.clip(steps / math.ceil(len(x) / batch_size), 10, 500))
        stage.compile(CosineAdam(self.learning_rate or rate, kernel_decay=0), loss)
        history = stage.fit(x, y, batch_size, epochs, self.verbose, list(self.callbacks))
        self.histories.append(history.history)
