"""Batch normalization that holds for batches of any size."""

from typing import Any

import keras
from keras import ops

_TRUSTED_ROWS = 16
_RENEWAL = 0.1
"""The share of the running statistics that a batch of twice the trusted size replaces."""

_EPSILON = 1e-3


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
        mean = ops.mean(flat, axis=0)
        centered = flat - (self.mean + trust * (mean - self.mean))
        variance = ops.mean(ops.square(centered), axis=0)
        blend = self.variance + trust * (variance - self.variance)
        outputs = centered * (self.gain * ops.rsqrt(blend + _EPSILON)) + self.bias

        share = ops.maximum(
            _RENEWAL * ops.minimum(rows / (2 * _TRUSTED_ROWS), 1.0),
            trust * rows / ops.maximum(self.rows_seen + rows, 1.0),
        )
        self.rows_seen.assign_add(rows)
        self.mean.assign_add(share * ops.stop_gradient(mean - self.mean))
        self.variance.assign_add(share * ops.stop_gradient(variance - self.variance))
        outputs = self.activation(ops.cast(outputs, self.compute_dtype))
        return ops.reshape(outputs, (-1, *inputs.shape[1:]))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": keras.activations.serialize(self.activation)}
