"""Any loss, reduced to one value per row."""

from typing import Any, Self

import keras
from keras import ops


@keras.saving.register_keras_serializable("aezoo")
class PerRow(keras.losses.Loss):
    """Reduces `loss` to one value per row, so that a weight per row also fits images."""

    def __init__(self, loss: Any = "mse", **kwargs: Any) -> None:
        self.loss = keras.losses.get(loss)
        if isinstance(self.loss, keras.losses.Loss):
            kwargs.setdefault("reduction", self.loss.reduction)
        super().__init__(**kwargs)

    def call(self, y_true: Any, y_pred: Any) -> Any:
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
