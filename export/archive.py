"""Functions of a model, written as a SavedModel that loaders outside Python can open."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import tensorflow as tf


class Endpoint(NamedTuple):
    """A signature: `function` takes tensors of the named `inputs` and returns a dict."""

    function: Callable[..., dict[str, Any]]
    inputs: Sequence[tf.TensorSpec]


def features_spec(model: Any, batch_size: int | None = None) -> tf.TensorSpec:
    return tf.TensorSpec((batch_size, *model.feature_shape), tf.float32, name="features")


def write_archive(folder: Path, endpoints: dict[str, Endpoint], layers: Sequence[Any]) -> None:
    """Writes `endpoints` with the weights of `layers`, and no others.

    `tf.saved_model.save` on Keras 3 objects loads in Python but not in Serving; this does both.
    """
    archive = keras.export.ExportArchive()
    for layer in layers:
        archive.track(layer)
    for name, endpoint in endpoints.items():
        archive.add_endpoint(name, endpoint.function, input_signature=list(endpoint.inputs))
    archive.write_out(str(folder), verbose=False)
