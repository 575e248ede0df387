"""A model's loss on all rows, as a function of one vector of its trainable weights."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from aezoo.fitting.trainer import Trainer
from aezoo.layers import BatchNorm
from aezoo.training.second_order.examples import Batch, Examples, arrays_in, map_arrays

_PIECE_VALUES = 2**21
_NORMALIZED_ROWS = 4096
_NO_ROWS = (None, None, None)


class Probe(NamedTuple):
    """One `row` and its `outputs`. Where the loss compares one pair of tensors, also its `formula`
    and the `width` of that pair."""

    row: Batch
    outputs: Any
    formula: Any
    width: int


class Objective:
    """The compiled loss with all its penalties, outside training: no noise, and no dropout.

    A weight's constraint is applied to its part of the vector, so any vector keeps to it.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.loss = keras.losses.get(model.loss) if isinstance(model.loss, str) else model.loss
        self.variables = list(model.trainable_weights)
        self.sizes = [math.prod(variable.shape) for variable in self.variables]
        if not self.variables:
            raise ValueError(f"'{model.name}' has no trainable weights.")
        self.dtype = np.result_type(*(variable.dtype for variable in self.variables))
        self._traces: dict[tuple, Any] = {}
        self._pieces: dict[Examples, tuple[Batch, list[Any]]] = {}

    def weights(self) -> np.ndarray:
        return self.run(self._read, np.empty(0), _NO_ROWS)[0]

    def assign(self, vector: np.ndarray) -> np.ndarray:
        """Sets the model's weights, and gives them as they then are."""
        return self.run(self._write, vector, _NO_ROWS)[0]

    # Traced, since a small network would spend a third of its time on these.

    def _read(self, *_: Any) -> list[Any]:
        return [tf.concat([tf.cast(tf.reshape(v, [-1]), "float64") for v in self.variables], 0)]

    def _write(self, vector: Any, _: Batch) -> list[Any]:
        for variable, value in self._values(vector):
            variable.assign(value)
        return self._read()

    def _values(self, vector: Any) -> Iterator[tuple[Any, Any]]:
        for variable, part in zip(self.variables, tf.split(vector, self.sizes), strict=True):
            value = tf.cast(tf.reshape(part, variable.shape), variable.dtype)
            yield variable, variable.constraint(value) if variable.constraint else value

    def at(self, vector: Any) -> AbstractContextManager:
        """A block within which the model computes with this tensor as its weights."""
        return keras.StatelessScope(list(self._values(vector)), collect_losses=True)

    def outputs(self, batch: Batch) -> Any:
        options = {"training": False} if self.model._call_has_training_arg else {}
        return self.model(batch[0], **options)

    def compared(self, batch: Batch, outputs: Any) -> tuple[Any, Any]:
        """The `y_true` and `y_pred` of the compiled loss."""
        if isinstance(self.model, Trainer):
            return self.model.compared(batch[0], outputs)
        return batch[1], outputs

    def pieces(self, examples: Examples) -> list[tuple[float, Batch]]:
        """The rows as tensors of a bounded size, each with its share of the rows."""
        batch = examples.batch()
        if self._pieces.get(examples, [None])[0] is not batch:
            arrays = arrays_in(batch)
            rows = len(arrays[0])
            step = max(1, min(8192, _PIECE_VALUES * rows // sum(each.size for each in arrays)))
            self._pieces[examples] = (
                batch,
                [
                    (len(part) / rows, map_arrays(lambda v, part=part: tf.constant(v[part]), batch))
                    for part in np.array_split(np.arange(rows), math.ceil(rows / step))
                ],
            )
        return self._pieces[examples][1]

    def first_rows(self, examples: Examples, count: int) -> Batch:
        return map_arrays(lambda values: values[:count], self.pieces(examples)[0][1])

    def checked_row(self, examples: Examples) -> Probe:
        """Runs one row. Squared error would broadcast one target over several outputs, so that is
        refused."""
        row = self.first_rows(examples, 1)
        outputs = self.outputs(row)
        truth, found = self.compared(row, outputs)
        if not (tf.is_tensor(truth) and tf.is_tensor(found)):
            return Probe(row, outputs, None, 0)
        formula = getattr(self.loss, "fn", self.loss)
        if formula is keras.losses.mean_squared_error and tf.size(truth) != tf.size(found):
            raise ValueError(
                f"The model gives rows of shape {tuple(found.shape[1:])}, but those of y have "
                f"shape {tuple(truth.shape[1:])}. For class indices, compile it with a sparse loss."
            )
        return Probe(row, outputs, formula, math.prod(found.shape))

    def learn_normalization(self, examples: Examples) -> None:
        """Gives batch normalization that has seen no row the statistics of these."""
        layers = [each for each in self.model._flatten_layers() if each.trainable]
        theirs = [each for each in layers if isinstance(each, keras.layers.BatchNormalization)]
        seen = [each.moving_mean.numpy().any() for each in theirs]
        seen += [each.rows_seen.numpy() for each in layers if isinstance(each, BatchNorm)]
        if not seen or any(seen):
            return
        with ExitStack() as restore:
            for layer in theirs:
                restore.callback(setattr, layer, "momentum", layer.momentum)
                layer.momentum = 0.0
            self.model(self.first_rows(examples, _NORMALIZED_ROWS)[0], training=True)

    def run(self, function: Callable, vector: np.ndarray, batch: Batch, *more: Any) -> list[Any]:
        """`function(vector, batch, *more)`, traced once for batches of any size, as arrays."""
        tensors = [tf.constant(vector.astype(self.dtype)), *arrays_in(batch), *more]
        key = (function.__name__, *((each.dtype, each.ndim) for each in tensors))
        if key not in self._traces:
            specs = [tf.TensorSpec(vector.shape, self.dtype)]
            specs += [tf.TensorSpec((None, *each.shape[1:]), each.dtype) for each in tensors[1:]]

            def flat(vector: Any, *rest: Any) -> Any:
                left = iter(rest)
                return function(vector, map_arrays(lambda _: next(left), batch), *left)

            self._traces[key] = self._trace(flat, specs)
        return [each.numpy() for each in self._traces[key](*tensors)]

    def _trace(self, function: Callable, specs: list[Any]) -> Callable:
        if self.model.run_eagerly:
            return function
        try:
            return tf.function(function, autograph=False).get_concrete_function(*specs)
        except tf.errors.OperatorNotAllowedInGraphError:  # AutoGraph is slow, so it comes second
            return tf.function(function).get_concrete_function(*specs)

    def _loss_and_gradient(self, vector: Any, batch: Batch) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            tape.watch(vector)
            with self.at(vector):
                outputs = self.outputs(batch)
                loss = self.model._compute_loss(*batch[:2], outputs, batch[2], training=False)
        return loss, tape.gradient(loss, vector, unconnected_gradients="zero")

    def __call__(self, examples: Examples, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        loss, gradient = 0.0, np.zeros(len(vector))
        for share, batch in self.pieces(examples):
            value, slopes = self.run(self._loss_and_gradient, vector, batch)
            loss, gradient = loss + share * float(value), gradient + share * slopes.astype("f8")
        return loss, gradient

    def _update_metrics(self, _: Any, batch: Batch) -> list[Any]:
        self.model.test_step(batch)
        return []

    def metrics(self, examples: Examples) -> dict[str, float]:
        """What `evaluate` would log beside the loss, for the model's present weights."""
        if len(self.model.metrics) < 2:
            return {}
        self.model.reset_metrics()
        for _, batch in self.pieces(examples):
            self.run(self._update_metrics, np.zeros(0), batch)
        results = self.model.get_metrics_result().items()
        return {name: np.asarray(value).tolist() for name, value in results if name != "loss"}
