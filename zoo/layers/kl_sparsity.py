"""A layer that keeps most units quiet."""

from typing import Any

import keras

from aezoo.arguments import check_number
from aezoo.losses.sparsity import kl_sparsity


@keras.saving.register_keras_serializable("aezoo")
class KLSparsity(keras.layers.Layer):
    """Passes activations in (0, 1) through, and adds `weight · Σⱼ KL(target ‖ ρ̂ⱼ)` to the loss.

    `ρ̂ⱼ` is the mean activation of unit j (the last axis) over the batch. This is a layer and not
    an activity regularizer because Keras divides those by the batch size.
    """

    def __init__(self, target: float = 0.05, weight: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if check_number("target", target, maximum=1) in (0, 1):
            raise ValueError(f"`target` must lie strictly between 0 and 1. Received: {target=}")
        self.target = float(target)
        self.weight = check_number("weight", weight)

    def penalty(self, activations: Any) -> Any:
        return self.weight * kl_sparsity(activations, self.target)

    def call(self, inputs: Any) -> Any:
        self.add_loss(self.penalty(inputs))
        return inputs

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "target": self.target, "weight": self.weight}
