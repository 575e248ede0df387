"""The discriminant autoencoder's loss, for any Keras autoencoder."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_number
from aezoo.losses.per_row import PerRow


@keras.saving.register_keras_serializable("aezoo")
class ShiftedTarget(PerRow):
    """Compares a reconstruction with `x + strength · (c − x)`, `c` being the class's center.

    Keras gives a loss one target array, so pass `ShiftedTarget.pack(x, labels)` as `y`. For the
    other shifts, compute the targets ahead: `model.fit(x, shift(x, labels))`.

    Args:
        strength: How far the target moves, from 0 to 1.
        centers: One center per class index. By default, the class means within each batch.
        loss: What compares reconstruction and target.

    >>> x = np.array([[0.0], [2.0]])
    >>> float(ShiftedTarget(strength=0.5)(ShiftedTarget.pack(x, [0, 0]), x))
    0.25
    """

    def __init__(
        self, strength: float = 0.5, centers: Any = None, loss: Any = "mse", **kwargs: Any
    ) -> None:
        super().__init__(loss, **kwargs)
        self.strength = check_number("strength", strength, maximum=1)
        self.centers = None
        if centers is not None:
            self.centers = np.asarray(centers, "float32").reshape(len(centers), -1)

    @staticmethod
    def pack(x: Any, labels: Any) -> Any:
        """Rows flattened, each followed by its class index (−1 for unlabeled)."""
        labels = ops.reshape(ops.cast(labels, "float32"), (-1, 1))
        rows = ops.reshape(ops.cast(x, "float32"), (ops.shape(labels)[0], -1))
        return ops.concatenate([rows, labels], axis=1)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        x, labels = y_true[:, :-1], y_true[:, -1:]
        if self.centers is None:
            same = ops.cast(ops.equal(labels, ops.transpose(labels)), x.dtype)
            centers = ops.matmul(same, x) / ops.sum(same, axis=1, keepdims=True)
        else:
            centers = ops.take(self.centers, ops.cast(ops.maximum(labels[:, 0], 0), "int32"), 0)
        target = ops.where(labels >= 0, x + self.strength * (centers - x), x)
        return super().call(ops.reshape(target, ops.shape(y_pred)), y_pred)

    def get_config(self) -> dict[str, Any]:
        centers = None if self.centers is None else self.centers.tolist()
        return {**super().get_config(), "strength": self.strength, "centers": centers}
