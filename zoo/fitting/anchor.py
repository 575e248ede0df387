"""Keeping a retrained encoder's codes where an earlier encoder put them."""

from dataclasses import dataclass
from typing import Any

from keras import ops


@dataclass(frozen=True, eq=False)
class Anchor:
    """While it is a model's `anchor`, `fit` pulls each code toward `model`'s code of that row.

    Set it before `compile`. Both models must have the same scaling.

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

    def loss(self, corrupted: Any, code: Any) -> Any:
        """Both encoders see the same noise. The loss is then least where they agree."""
        old = ops.stop_gradient(self.model.encoder_network(corrupted, training=False))
        distance = ops.mean(ops.square(ops.cast(code - old, "float32")))
        return self.weight * self.model.scaling.variance / self.code_variance * distance
