"""Decoder layers that reuse the kernel of an encoder layer."""

from typing import Any, Self

import keras
from keras import ops


class _Tied(keras.layers.Layer):
    def __init__(
        self, tied_to: Any, activation: Any = None, use_bias: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.tied_to = tied_to
        self.activation = keras.activations.get(activation)
        self.use_bias = use_bias

    def transposed(self, inputs: Any) -> Any:
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        if not self.tied_to.built:
            raise ValueError(
                f"Layer '{self.name}' is tied to '{self.tied_to.name}', which has no kernel yet. "
                "Build or call that layer first."
            )
        if self.use_bias:
            units = self.tied_to.kernel.shape[-2]
            self.bias = self.add_weight(shape=(units,), initializer="zeros", name="bias")

    def call(self, inputs: Any) -> Any:
        outputs = self.transposed(inputs)
        return self.activation(ops.add(outputs, self.bias) if self.use_bias else outputs)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "tied_to": keras.saving.serialize_keras_object(self.tied_to),
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        tied_to = keras.saving.deserialize_keras_object(config["tied_to"])
        return cls(**{**config, "tied_to": tied_to})


@keras.saving.register_keras_serializable("aezoo")
class TiedDense(_Tied):
    """`activation(x Wᵀ + b)`, where `W` is the kernel of the `Dense` layer `tied_to`.

    >>> dense = keras.layers.Dense(3)
    >>> model = keras.Sequential([keras.Input((8,)), dense, TiedDense(dense)])
    >>> model.output_shape, model.count_params()
    ((None, 8), 35)
    """

    def transposed(self, inputs: Any) -> Any:
        kernel = self.tied_to.kernel
        if len(inputs.shape) != 2:
            return ops.matmul(inputs, ops.transpose(kernel))
        # Transposing the batch instead spares a copy of the kernel and of its gradient.
        return ops.transpose(ops.matmul(kernel, ops.transpose(inputs)))


@keras.saving.register_keras_serializable("aezoo")
class TiedConvTranspose(_Tied):
    """The transposed convolution with the kernel, strides and padding of the layer `tied_to`."""

    def transposed(self, inputs: Any) -> Any:
        conv = self.tied_to
        return ops.conv_transpose(
            inputs, conv.kernel, conv.strides, conv.padding, dilation_rate=conv.dilation_rate
        )
