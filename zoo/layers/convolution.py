"""Keras's 2-D convolutions, with faster arithmetic for cases that TensorFlow is slow at."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_count

_MOST_CHANNELS = 3
"""TensorFlow cuts out patches a pixel at a time, which is slow when a pixel is so few values."""


def patch_sources(
    shape: tuple[int, ...], size: tuple[int, int], strides: tuple[int, int], padding: str
) -> np.ndarray:
    """`(rows, columns, patch values)`: where in a flat image of `shape` each patch's values lie.

    The padding lies one past the image's last value.
    """
    pads = [(0, 0)] * 3
    if padding == "same":
        for axis in (0, 1):
            total = max((-shape[axis] % strides[axis]) + size[axis] - strides[axis], 0)
            pads[axis] = (total // 2, total - total // 2)
    places = np.arange(np.prod(shape), dtype="int32").reshape(shape)
    places = np.pad(places, pads, constant_values=places.size)
    windows = np.lib.stride_tricks.sliding_window_view(places, (*size, shape[2]))
    windows = windows[:: strides[0], :: strides[1]]
    return windows.reshape(*windows.shape[:2], -1)


def _is_plain(layer: Any) -> bool:
    groups = getattr(layer, "groups", 1)
    return layer.data_format == "channels_last" and max(layer.dilation_rate) == groups == 1


@keras.saving.register_keras_serializable("aezoo")
class Conv2D(keras.layers.Conv2D):
    """In training, a convolution of raw pixels is one matrix product, at 2 to 3 times the speed.

    The weights and the result are those of Keras's layer, and so is the exported graph.

    Args:
        pool: Above 1, the layer ends as if `MaxPooling2D(pool)` came before its activation.
    """

    def __init__(self, *args: Any, pool: int = 1, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pool = check_count("pool", pool)
        if self.pool > 1 and self.data_format != "channels_last":
            raise ValueError("`pool` needs images with their channels last.")

    def call(self, inputs: Any, training: bool = False) -> Any:
        shape = tuple(inputs.shape[1:])
        if training and None not in shape and shape[2] <= _MOST_CHANNELS and _is_plain(self):
            outputs = self._as_product(inputs, shape)
        elif self.pool > 1:
            outputs = ops.max_pool(self.convolution_op(inputs, self.kernel), self.pool, self.pool)
        else:
            return super().call(inputs)
        return self.activation(ops.add(outputs, self.bias) if self.use_bias else outputs)

    def _as_product(self, inputs: Any, shape: tuple[int, ...]) -> Any:
        pool, sources = (
            self.pool,
            patch_sources(shape, self.kernel_size, self.strides, self.padding),
        )
        rows, columns, values = sources.shape[0] // pool, sources.shape[1] // pool, sources.shape[2]
        # With a pool's members first, its maximum runs over whole arrays.
        sources = sources[: rows * pool, : columns * pool].reshape(rows, pool, columns, pool, -1)
        sources = sources.transpose(1, 3, 0, 2, 4).reshape(pool**2, -1)
        # With the batch last, each index copies a whole line of values.
        pixels = ops.pad(ops.transpose(ops.reshape(inputs, (-1, np.prod(shape)))), [(0, 1), (0, 0)])
        patches = ops.transpose(ops.take(pixels, sources, axis=0), (0, 2, 1))
        kernel = ops.reshape(self.kernel, (values, self.filters))
        outputs = ops.matmul(ops.reshape(patches, (-1, values)), kernel)
        if pool > 1:
            outputs = ops.max(ops.reshape(outputs, (pool**2, -1)), axis=0)
        return ops.reshape(outputs, (-1, rows, columns, self.filters))

    def compute_output_shape(self, input_shape: Any) -> Any:
        batch, rows, columns, last = super().compute_output_shape(input_shape)
        return (batch, rows and rows // self.pool, columns and columns // self.pool, last)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pool": self.pool}


@keras.saving.register_keras_serializable("aezoo")
class Conv2DTranspose(keras.layers.Conv2DTranspose):
    """Where the patches tile the image, one matrix product, at twice the speed of Keras's layer."""

    def call(self, inputs: Any) -> Any:
        rows, columns, depth = inputs.shape[1:]
        tiles = self.kernel_size == self.strides and self.output_padding is None
        if not (tiles and rows and columns and _is_plain(self)):
            return super().call(inputs)
        height, width = self.kernel_size
        kernel = ops.transpose(ops.reshape(self.kernel, (-1, depth)))
        patches = ops.matmul(ops.reshape(inputs, (-1, depth)), kernel)
        if self.use_bias:
            patches = ops.add(patches, ops.tile(self.bias, height * width))
        lines = ops.reshape(patches, (-1, columns, height, width * self.filters))
        image = (-1, rows * height, columns * width, self.filters)
        return self.activation(ops.reshape(ops.transpose(lines, (0, 2, 1, 3)), image))
