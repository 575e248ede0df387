"""What was tried, and the rule that chooses among it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from aezoo.training.sizing.sizes import Sizes


@dataclass(frozen=True, eq=False)
class Trial:
    """A trained model, and how it did on the validation rows.

    Attributes:
        method: How it came about: "given", "grown", "pruned" or "anew".
        weights: The kernel entries that are not 0, without those of a decoder.
        error: The mean over the rows. It is infinite if training diverged.
    """

    method: str
    sizes: Sizes
    weights: int
    error: float
    standard_error: float
    model: Any = field(repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """What "smaller" means: a shorter code, or at the same length fewer weights."""
        return self.sizes.code_dim, self.weights

    @property
    def diverged(self) -> bool:
        return math.isinf(self.error)


@dataclass(frozen=True, eq=False)
class Sizing:
    """The trials of `grow`, `prune` or `search_sizes`, in order, and the choice among them.

    Attributes:
        measure: The name of the error.
        tolerance: How much more error than the best the choice may have. `None` stands for one
            standard error of the best.
    """

    trials: Sequence[Trial]
    measure: str
    tolerance: float | None = None

    @property
    def candidates(self) -> Sequence[Trial]:
        return self.trials

    @property
    def best(self) -> Trial:
        """The trial with the least error; of several, the smallest."""
        return min(self.candidates, key=lambda trial: (trial.error, trial.size))

    @property
    def limit(self) -> float:
        """The highest error that is as good as the best."""
        best = self.best
        return best.error + (best.standard_error if self.tolerance is None else self.tolerance)

    def admits(self, trial: Trial) -> bool:
        # Shares of one set of rows can land exactly on the limit, but for rounding.
        return trial.error <= self.limit * (1 + 1e-9)

    @property
    def chosen(self) -> Trial:
        """The smallest trial within the limit."""
        return min(filter(self.admits, self.candidates), key=lambda each: (each.size, each.error))

    @property
    def model(self) -> Any:
        """The chosen trial's."""
        return self.chosen.model

    def error_text(self, error: float) -> str:
        if math.isinf(error):
            return "diverged"
        return f"{error:.2%}" if self.measure.endswith("rate") else f"{error:.4g}"

    def plot(self) -> Any:
        """A Matplotlib figure of the error against the weights, and against the code's size."""
        from aezoo.training.sizing.plot import plot_sizing  # imports Matplotlib

        return plot_sizing(self)
