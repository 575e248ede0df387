"""One learned point per class in the space of the codes."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_count, check_number


@keras.saving.register_keras_serializable("aezoo")
class Prototypes(keras.layers.Layer):
    """Turns codes `(n, d)` into logits `−½‖code − pₖ‖²`, `(n, num_classes)`.

    Train it with `aezoo.losses.PrototypeLoss`. The largest logit is the nearest prototype's.

    Args:
        tail: With a number `t`, the logits are `−t · log(1 + ‖code − pₖ‖² / 2t)`. They are the
            same nearby, but a far code pulls less, so a wrong label can't tear the space.
    """

    def __init__(
        self, num_classes: int, seed: int | None = None, tail: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.num_classes = check_count("num_classes", num_classes)
        self.seed = seed
        if tail is not None and not check_number("tail", tail):
            raise ValueError("`tail` must be above 0, or None.")
        self.tail = tail

    def build(self, input_shape: Any) -> None:
        self.points = self.add_weight(
            shape=(self.num_classes, input_shape[-1]),
            initializer=keras.initializers.RandomNormal(0, input_shape[-1] ** -0.5, self.seed),
            name="points",
        )

    def place_at_means(self, codes: np.ndarray, labels: np.ndarray) -> None:
        """Moves the point of each class index in `labels` to its mean code. −1 is no class."""
        points = self.points.numpy()
        for label in np.unique(labels[labels >= 0]):
            points[label] = codes[labels == label].mean(axis=0)
        self.points.assign(points)

    def call(self, inputs: Any) -> Any:
        logits = ops.matmul(inputs, ops.transpose(self.points)) - 0.5 * (
            ops.sum(ops.square(inputs), axis=-1, keepdims=True)
            + ops.sum(ops.square(self.points), axis=-1)
        )
        if self.tail is None:
            return logits
        return -self.tail * ops.log1p(ops.relu(logits / -self.tail))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*input_shape[:-1], self.num_classes)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "num_classes": self.num_classes,
            "seed": self.seed,
            "tail": self.tail,
        }
