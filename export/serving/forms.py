"""The forms in which a request can hold rows, and the plainest one: raw features."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from aezoo.export.archive import features_spec

Request = dict[str, np.ndarray]


class Form(NamedTuple):
    """One way to send rows.

    Attributes:
        inputs: Each input under the name that a request gives it.
        read: Turns those tensors, in that order, into features.
        request: Synthetic rows in this form.
        features: What they stand for, worked out without `read`.
    """

    inputs: dict[str, tf.TensorSpec]
    read: Callable[..., Any]
    request: Request
    features: np.ndarray


def require(value: Any, condition: Any, *message: Any) -> Any:
    """`value`, once all of `condition` holds. If not, the request fails as an invalid argument."""
    check = tf.raw_ops.Assert(condition=tf.reduce_all(condition), data=list(message))
    with tf.control_dependencies([check]):
        return tf.identity(value)


def require_cells(value: Any, valid: Any, text: Any, names: list[str], problem: str) -> Any:
    """`require` for `(rows, columns)` of text. The message names the first cell at fault."""
    first = tf.where(~valid)[:1]
    column, cell = tf.gather(names, first[:, 1]), tf.gather_nd(text, first)
    return require(value, valid, "Column and cell:", column, cell, problem)


def features_form(model: Any, rows: np.ndarray) -> Form:
    if model.fills_gaps:
        rows = rows.copy()
        rows[-1, ::2] = np.nan
    return Form({"features": features_spec(model)}, lambda x: x, {"features": rows}, rows)


def checked_features(model: Any, features: Any) -> Any:
    """Refuses what `model.encode` refuses. Serving passes on any shape, and some broadcast."""
    features = tf.ensure_shape(features, features_spec(model).shape)
    if model.fills_gaps:
        problem = "Infinity is not allowed. Send NaN for a missing cell."
        return require(features, ~tf.math.is_inf(features), problem)
    return require(features, tf.math.is_finite(features), "NaN and infinity are not allowed.")
