"""Settings of layers that are good for training but that TFLite can't take."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras


@contextmanager
def portable(network: keras.Layer) -> Iterator[None]:
    """Within the block, the network computes in float32 and unrolls its recurrent layers.

    TFLite has no half-precision kernels, and no built-in loop for a free batch size. A copy of the
    network would need each of the user's layers to be serializable.
    """
    with ExitStack() as restore:

        def change(layer: keras.Layer, name: str, value: Any) -> None:
            restore.callback(setattr, layer, name, getattr(layer, name))
            setattr(layer, name, value)

        for layer in network._flatten_layers():  # `layers` leaves out those inside a plain layer
            if layer.compute_dtype != layer.variable_dtype:
                change(layer, "dtype_policy", layer.variable_dtype)
            if isinstance(layer, keras.layers.RNN):
                change(layer, "unroll", True)
        yield
