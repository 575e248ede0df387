"""A network that maps inputs to targets, with its data, checked and ready to pretrain."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from aezoo.inputs import as_features, check_values
from aezoo.labels import UNLABELED, as_labels, to_indices
from aezoo.models import Classifier
from aezoo.models.encoding_model import EncodingModel
from aezoo.training.pretraining.links import Link, find_links, leaves

_PROBED_ROWS = 8


class Supervised(NamedTuple):
    """`inputs` are what the first of `links` gets. Rows that aren't `known` have no target."""

    links: list[Link]
    inputs: np.ndarray
    targets: np.ndarray
    known: np.ndarray | slice

    @property
    def labels(self) -> np.ndarray | None:
        """Class indices, if the targets are codes of classes."""
        if not np.isin(self.targets, (-1, 0, 1)).all():
            return None
        labels = np.full(len(self.inputs), np.nan)
        labels[self.known] = np.unique(self.targets, axis=0, return_inverse=True)[1]
        return labels


def read_supervised(model: Any, x: Any, targets: Any) -> Supervised:
    if isinstance(model, Classifier):
        return _of_classifier(model, x, targets)
    if isinstance(model, EncodingModel) or not isinstance(model, keras.Model):
        raise ValueError(
            f"This needs a Keras model of dense layers or an `aezoo.Classifier`. Received: "
            f"{type(model).__name__}. For an autoencoder there is `pretrain_greedy`."
        )
    x = as_features(x)
    check_values(x, "any")
    first = ops.convert_to_tensor(x[:_PROBED_ROWS], "float32")
    answer = model(first, training=False)  # which also builds the model
    preparing, links = find_links(list(leaves(model)))
    inputs = np.asarray(x, "float32")
    for layer in preparing:
        if not isinstance(layer, keras.layers.InputLayer):
            inputs = ops.convert_to_numpy(layer(inputs))
    inputs = inputs.reshape(len(x), -1).astype("float32", copy=False)
    _check_chain(model, links, inputs[:_PROBED_ROWS], answer)
    return Supervised(links, inputs, _checked_targets(targets, links[-1], len(x)), slice(None))


def _of_classifier(model: Classifier, x: Any, y: Any) -> Supervised:
    model.adapt(x, y)
    preparing, links = find_links([*leaves(model.encoder_network), *model.hidden, model.softmax])
    inputs = model.in_batches(model.scaling, model.features(x))
    for layer in preparing:
        inputs = ops.convert_to_numpy(layer(inputs))
    indices = to_indices(as_labels(y), np.asarray(model.classes_))
    known = np.flatnonzero(indices != UNLABELED)
    targets = ops.convert_to_numpy(ops.one_hot(indices[known], links[-1].units))
    return Supervised(links, inputs.reshape(len(inputs), -1), targets, known)


def _check_chain(model: Any, links: list[Link], values: np.ndarray, answer: Any) -> None:
    """A subclass's `call`, a branch or a layer used twice shows only in what the model computes."""
    for link in links:
        if not link.layer.built or link.layer.kernel.shape[0] != values.shape[1]:
            raise ValueError(
                f"Layer '{link.layer.name}' does not read the whole output of the one before it. "
                "Pretraining needs a plain stack; flatten images and sequences first."
            )
        values = link.apply(link.read(), values)
    given = [ops.convert_to_numpy(part) for part in keras.tree.flatten(answer)]
    tolerance = 1e-3 if model.compute_dtype in ("float32", "float64") else 5e-2
    if (
        len(given) > 1
        or given[0].size != values.size
        or np.abs(given[0].ravel() - values.ravel()).max() > tolerance * np.abs(values).max()
    ):
        raise ValueError(
            f"Model '{model.name}' does not compute its layers one after the other. Pretraining "
            "needs a plain stack, with one output."
        )


def _checked_targets(targets: Any, last: Link, rows: int) -> np.ndarray:
    """`(rows, units)`. Class indices for several units become one-hot."""
    targets = np.asarray(targets)
    if targets.dtype.kind not in "buif" or targets.ndim == 0 or len(targets) != rows:
        raise ValueError(
            f"`targets` must be numbers, one row for each of the {rows} rows of x. Received an "
            f"array of {targets.dtype} with shape {targets.shape}."
        )
    targets = targets.reshape(rows, -1).astype("float32")
    check_values(targets, "any", "targets")
    if targets.shape[1] == 1 < last.units and np.isin(targets, np.arange(last.units)).all():
        targets = (targets == np.arange(last.units)).astype("float32")
    if targets.shape[1] != last.units:
        raise ValueError(
            f"Layer '{last.layer.name}' has {last.units} units, so `targets` must have as many "
            f"columns, or be class indices below that. Received {targets.shape[1]} columns."
        )
    squashing = (keras.activations.sigmoid, keras.activations.softmax)
    if last.activation in squashing and not 0 <= targets.min() <= targets.max() <= 1:
        raise ValueError(
            f"Layer '{last.layer.name}' gives values from 0 to 1, but `targets` run from "
            f"{targets.min():g} to {targets.max():g}. Scale them, or make the layer linear."
        )
    return targets
