"""Each validation row's error, by the measure that suits the model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from aezoo.fitting.sources import Rows
from aezoo.labels import to_indices
from aezoo.models import Autoencoder
from aezoo.training.search import code_hits


class Measure(NamedTuple):
    """`errors(model, rows)` has one value for each row. Names of shares end in "rate"."""

    name: str
    errors: Callable[[Any, Rows], Any]


def measure_for(model: Any, training: Rows, seed: int) -> Measure:
    def neighbor_misses(trained: Any, rows: Rows) -> np.ndarray:
        return ~code_hits(trained, training, (rows.x, rows.labels), seed)

    if isinstance(model, keras.Sequential):
        return Measure("loss", _losses)
    if training.targets is not None:
        return Measure("squared error", _squared_errors)
    if training.labels is None:
        return Measure("reconstruction error", _reconstruction_errors)
    if isinstance(model, Autoencoder):
        return Measure("5-NN error rate", neighbor_misses)
    return Measure("error rate", _misses)


def _losses(model: Any, rows: Rows) -> np.ndarray:
    """The compiled loss, without penalties, which would count against a larger network."""
    loss = keras.losses.get(keras.tree.flatten(model.loss or "mse")[0])
    outputs = model.predict(rows.x, batch_size=512, verbose=0)
    targets = rows.targets[..., None] if rows.targets.ndim < outputs.ndim else rows.targets
    pair = (ops.convert_to_tensor(each, "float32") for each in (targets, outputs))
    values = ops.convert_to_numpy(getattr(loss, "call", loss)(*pair))
    if values.shape[:1] != (len(rows),):
        raise ValueError(
            "The compiled loss must give a value for each row, or there is no standard error. "
            f"For {len(rows)} rows it gave the shape {values.shape}. Change it, or pass `error`."
        )
    return values.reshape(len(rows), -1).mean(axis=1)


def _squared_errors(model: Any, rows: Rows) -> np.ndarray:
    if isinstance(model, Autoencoder):
        found = model.inputs_of(model.decode(model.encode(rows.x)))
        truth = model.inputs_of(model.features(rows.targets, "y"))
    else:
        found, truth = model.encode(rows.x), rows.targets
    return np.square(found.reshape(len(rows), -1) - truth.reshape(len(rows), -1)).mean(axis=1)


def _reconstruction_errors(model: Any, rows: Rows) -> np.ndarray:
    return model.in_batches(model.novelty_of, model.features(rows.x))


def _misses(model: Any, rows: Rows) -> np.ndarray:
    found, truth = (to_indices(y, model.classes_) for y in (model.classify(rows.x), rows.labels))
    return found != truth
