"""Any loss, reduced to one value per row."""

from typing import Any, Self

import keras
from keras import ops


def _mean_square(errors: Any) -> Any:
    """Each row's mean square, in a form whose gradient takes two passes over the errors, not four.

    TensorFlow never frees a graph with a `custom_gradient`, so that is not used.
    """
    size = ops.cast(ops.prod(ops.convert_to_tensor(ops.shape(errors)[1:])), errors.dtype)
    half = ops.sum(errors * ops.stop_gradient(errors), tuple(range(1, len(errors.shape)))) / size
    return 2 * half - ops.stop_gradient(half)


@keras.saving.register_keras_serializable("aezoo")
class PerRow(keras.losses.Loss):
    """Reduces `loss` to one value per row, so that a weight per row also fits images."""

    def __init__(self, loss: Any = "mse", **kwargs: Any) -> None:
        self.loss = keras.losses.get(loss)
        if isinstance(self.loss, keras.losses.Loss):
            kwargs.setdefault("reduction", self.loss.reduction)
        super().__init__(**kwargs)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        if self.loss is keras.losses.mean_squared_error and len(y_pred.shape) > 1:
            return _mean_square(y_pred - y_true)
        values = getattr(self.loss, "call", self.loss)(y_true, y_pred)
        if len(values.shape) <= 1:
            return values
        reduce = ops.sum if self.reduction == "sum" else ops.mean
        return reduce(values, axis=tuple(range(1, len(values.shape))))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "loss": keras.saving.serialize_keras_object(self.loss)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "loss": keras.saving.deserialize_keras_object(config["loss"])})
