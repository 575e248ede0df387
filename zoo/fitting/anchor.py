"""Keeping a retrained encoder's codes where an earlier encoder put them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops


@dataclass(frozen=True, eq=False)
class Anchor:
    """While it is a model's `anchor`, `fit` pulls each code toward `model`'s code of that row.

    Attributes:
        weight: Of the squared distance divided by the old codes' variance, relative to the
            reconstruction loss divided by the data's variance.
        code_variance: The mean variance of the old codes' elements.
    """

    model: Any
    weight: float
    code_variance: float

    @classmethod
    def of(cls, model: Any, x: Any, weight: float) -> "Anchor":
        return cls(model, weight, max(float(model.encode(x).var(axis=0).mean()), 1e-12))

    def columns(self, x: np.ndarray) -> dict[str, np.ndarray]:
        pull = self.weight * float(self.model.scaling.variance.numpy()) / self.code_variance
        return {"anchor": self.model.encode(x), "pull": np.full((len(x), 1), pull, "float32")}


def anchor_loss(columns: dict[str, Any], code: Any) -> Any:
    return ops.mean(columns["pull"] * ops.square(ops.cast(code, "float32") - columns["anchor"]))
