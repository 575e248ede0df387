"""Batch normalization that holds for batches of any size."""

from typing import Any

import keras
from keras import ops

_TRUSTED_ROWS = 16
_RENEWAL = 0.1
"""The share of the running statistics that a batch of twice the trusted size replaces."""

_EPSILON = 1e-3


def _moments(values: Any) -> tuple[Any, Any]:
    """Each column's mean and mean square, in the form whose gradient takes the fewest passes."""
    share = 1 / ops.cast(ops.shape(values)[0], "float32")
    half = ops.sum(values * ops.stop_gradient(values), axis=0) * share
    return ops.sum(values, axis=0) * share, 2 * half - ops.stop_gradient(half)


@keras.saving.register_keras_serializable("aezoo")
class BatchNorm(keras.layers.Layer):
    """Standardizes the last axis, applies a learned gain and bias, and then `activation`.

    Keras's layer maps a batch of one row to a constant, and lets an epoch's short last batch spoil
    its running statistics. Here a batch counts by its size: below 16 rows it leans on the running
    statistics, and these start from the first batch. In an export it folds into the layer before.
    """

    def __init__(self, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: Any) -> None:
        def add(name: str, start: str, trainable: bool, shape: Any = input_shape[-1:]) -> Any:
            return self.add_weight(shape, start, trainable=trainable, autocast=False, name=name)

        self.gain, self.bias = add("gain", "ones", True), add("bias", "zeros", True)
        self.mean, self.variance = add("mean", "zeros", False), add("variance", "ones", False)
        self.rows_seen = add("rows_seen", "zeros", False, ())

    def call(self, inputs: Any, training: bool = False) -> Any:
        values = ops.cast(inputs, "float32")
        if not (training and self.trainable):
            factor = self.gain * ops.rsqrt(self.variance + _EPSILON)
            outputs = values * factor + (self.bias - self.mean * factor)
            return self.activation(ops.cast(outputs, self.compute_dtype))

        rows = ops.cast(ops.shape(values)[0], "float32")
        trust = ops.clip((rows - 1) / (_TRUSTED_ROWS - 1), 0.0, 1.0)
        flat = ops.reshape(values, (-1, values.shape[-1]))
        # Measured from any one row, a small spread is not lost beside a large mean.
        origin = ops.stop_gradient(ops.sum(flat[:1], axis=0))
        flat = ops.add(flat, -origin)
        mean, square = _moments(flat)
        old_mean, old_variance = self.mean - origin, ops.convert_to_tensor(self.variance)
        center = old_mean + trust * (mean - old_mean)
        variance = ops.relu(square - center * (2 * mean - center))
        factor = self.gain * ops.rsqrt(old_variance + trust * (variance - old_variance) + _EPSILON)
        outputs = flat * factor + (self.bias - center * factor)

        share = ops.maximum(
            _RENEWAL * ops.minimum(rows / (2 * _TRUSTED_ROWS), 1.0),
            trust * rows / ops.maximum(self.rows_seen + rows, 1.0),
        )
        self.rows_seen.assign_add(rows)
        self.mean.assign_add(share * ops.stop_gradient(mean - old_mean))
        self.variance.assign_add(share * ops.stop_gradient(variance - old_variance))
        outputs = self.activation(ops.cast(outputs, self.compute_dtype))
        return ops.reshape(outputs, (-1, *inputs.shape[1:]))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": keras.activations.serialize(self.activation)}
