"""The Gauss–Newton matrix: the curvature of a loss, from first derivatives alone."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from aezoo.training.second_order.examples import Batch, Examples, arrays_in, map_arrays
from aezoo.training.second_order.objective import Objective

MOST_WEIGHTS = 4000
MOST_WORK = 1e12
"""Operations in an epoch, mostly residuals × weights². It is about half a minute on two cores."""

_WORK_PER_CONVOLVED_VALUE = 5000
_JACOBIAN_VALUES = 2**21
_FLOOR = 1e-12


# Each gives one row's outputs in a form whose `2 JᵀJ` is the Gauss–Newton matrix of its loss.


def _for_squares(outputs: Any, _: bool) -> Any:
    return outputs / math.sqrt(math.prod(outputs.shape))


def _for_classes(outputs: Any, logits: bool) -> Any:
    chances = tf.nn.softmax(outputs) if logits else outputs
    return tf.sqrt((2 * chances + _FLOOR) / math.prod(outputs.shape[:-1]))


def _for_bits(outputs: Any, logits: bool) -> Any:
    chances = tf.sigmoid(outputs) if logits else outputs
    variance = tf.stop_gradient(tf.abs(chances * (1 - chances))) + _FLOOR
    return chances * tf.math.rsqrt(2 * variance * math.prod(outputs.shape))


_SCALED = {
    keras.losses.mean_squared_error: _for_squares,
    keras.losses.categorical_crossentropy: _for_classes,
    keras.losses.sparse_categorical_crossentropy: _for_classes,
    keras.losses.binary_crossentropy: _for_bits,
}


class Curvature:
    """`2 JᵀJ`, where `J` holds the derivatives of residuals whose squares sum to the loss.

    Under squared error and cross-entropy, each output of each row counts, by the loss's curvature
    in it. Under another loss, a row has one residual: the root of its loss. A penalty on a weight
    adds its slope over the weight to the diagonal, which is exact for weight decay. Whatever this
    leaves out slows training, but never misleads it, since steps are judged by the true loss.

    Attributes:
        squared: Whether the compiled loss is the squared error of one output.
        width: How many residuals a row has.
    """

    def __init__(self, objective: Objective, examples: Examples) -> None:
        self._objective, self._examples = objective, examples
        weights, model = sum(objective.sizes), objective.model
        if weights > MOST_WEIGHTS:
            raise _too_large(f"has {weights:,} trainable weights, of at most {MOST_WEIGHTS:,}")
        row, outputs, formula, width = objective.checked_row(examples)
        self._scaled = _SCALED.get(formula)
        self._logits = getattr(objective.loss, "from_logits", False)
        self.squared = self._scaled is _for_squares
        self.summed = getattr(objective.loss, "reduction", None) == "sum"
        self._terms = list(self._penalties(row, outputs))
        self.penalized = bool(self._terms or model.losses)
        self.width = width if self._scaled else 1
        self.width += "prototype" in self._terms
        residuals = self.width * len(arrays_in(examples.batch())[0])
        # Each residual takes its whole row through the network again.
        values = sum(math.prod(each.shape) for each in arrays_in(row))
        convolves = any(variable.ndim > 2 for variable in objective.variables)
        self._step = max(16, _JACOBIAN_VALUES // max(weights, values * (8 if convolves else 1)))
        if residuals * (weights**2 + convolves * values * _WORK_PER_CONVOLVED_VALUE) > MOST_WORK:
            raise _too_large(
                f"has {weights:,} weights and {residuals:,} errors to fit, which would take over "
                f"{MOST_WORK:.0e} operations in each epoch"
            )

    def _penalties(self, batch: Batch, outputs: Any) -> dict[str, Any]:
        model = self._objective.model
        if not hasattr(model, "loss_terms"):
            return {}
        return model.penalties(batch[0], outputs["code"], batch[2])

    def _residuals(self, row: Batch) -> Any:
        objective = self._objective
        outputs = objective.outputs(row)
        found = objective.compared(row, outputs)[1]
        losses = [self._penalties(row, outputs)["prototype"]] if "prototype" in self._terms else []
        parts = []
        if self._scaled:
            scaled = self._scaled(tf.cast(found, objective.dtype), self._logits)
            weights = tf.cast([1] if row[2] is None else row[2], scaled.dtype)
            weights = tf.reshape(weights, (math.prod(weights.shape), 1))
            scaled = tf.reshape(scaled, (weights.shape[0], -1)) * tf.sqrt(weights)
            parts.append(tf.reshape(scaled, [-1]))
        else:
            losses.append(self._own_loss(row, outputs))
        parts += [tf.sqrt(tf.abs(tf.cast([loss], objective.dtype)) + _FLOOR) for loss in losses]
        return tf.concat(parts, 0)

    def _own_loss(self, batch: Batch, outputs: Any) -> Any:
        objective, compiled = self._objective, self._objective.model._compile_loss
        if compiled is None:  # the model's `compute_loss` or `add_loss` is all there is
            return objective.model._compute_loss(*batch[:2], outputs, batch[2], training=False)
        return compiled(*objective.compared(batch, outputs), batch[2])

    def _jacobian(self, vector: Any, batch: Batch, residuals: Any) -> list[Any]:
        """The derivatives of some residuals, which are numbered row by row."""

        def derivatives(each: Any) -> Any:
            arrays, pick = iter(each[:-1]), each[-1]
            row = map_arrays(lambda _: next(arrays)[None], batch)
            with tf.GradientTape() as tape:
                tape.watch(vector)
                with self._objective.at(vector):
                    residual = tf.reduce_sum(self._residuals(row) * pick)
            return tape.gradient(residual, vector, unconnected_gradients="zero")

        rows = [tf.gather(values, residuals // self.width) for values in arrays_in(batch)]
        picks = tf.one_hot(residuals % self.width, self.width, dtype=vector.dtype)
        return [tf.vectorized_map(derivatives, [*rows, picks], warn=False)]

    def _penalty_slopes(self, vector: Any, row: Batch) -> list[Any]:
        objective = self._objective
        with tf.GradientTape() as tape:
            tape.watch(vector)
            with objective.at(vector):
                terms = [v.regularizer(v.value) for v in objective.variables if v.regularizer]
                if "weight_decay" in self._terms:
                    terms.append(self._penalties(row, objective.outputs(row))["weight_decay"])
                penalty = sum((tf.cast(term, vector.dtype) for term in terms), 0 * vector[0])
        return [tape.gradient(penalty, vector)]

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        objective, step = self._objective, self._step
        matrix = np.zeros((len(vector), len(vector)))
        for share, batch in objective.pieces(self._examples):
            rows = len(arrays_in(batch)[0])
            for start in range(0, rows * self.width, step):
                some = tf.constant(np.arange(start, min(start + step, rows * self.width)))
                jacobian = objective.run(self._jacobian, vector, batch, some)[0].astype("float64")
                matrix += 2 * share / (1 if self.summed else rows) * (jacobian.T @ jacobian)
        if self.penalized:
            row = objective.first_rows(self._examples, 1)
            (slopes,) = objective.run(self._penalty_slopes, vector, row)
            matrix[np.diag_indices(len(vector))] += np.abs(slopes) / (np.abs(vector) + _FLOOR)
        return matrix


def _too_large(reason: str) -> ValueError:
    return ValueError(
        f"The job is too large for Levenberg–Marquardt: the network {reason}. Train it with "
        "`fit_scaled_conjugate_gradient`, or with `model.fit`."
    )
