"""The geometry loss: within a class, codes lie as far apart as their rows do."""

from typing import Any

from keras import ops

_FLOOR = 1e-3


def geometry_loss(rows: Any, codes: Any, labels: Any, scale: Any, weights: Any = None) -> Any:
    """The mean of `(‖zᵢ − zⱼ‖ − scale · rms(xᵢ − xⱼ))²` over pairs of one class.

    Each row is paired with the next one of its class, so the work grows with the batch, and not
    with its square. Labels are class indices, with −1 for unlabeled rows. A pair weighs the
    geometric mean of its rows' `weights`.
    """
    order = ops.argsort(labels)
    rows, codes, labels = (ops.take(each, order, axis=0) for each in (rows, codes, labels))
    paired = ops.logical_and(ops.equal(labels[1:], labels[:-1]), labels[1:] >= 0)
    paired = ops.cast(paired, "float32")
    wanted = ops.sqrt(ops.mean(ops.square(scale * (rows[1:] - rows[:-1])), axis=1) + _FLOOR)
    found = ops.sqrt(ops.sum(ops.square(codes[1:] - codes[:-1]), axis=1) + _FLOOR)
    errors = paired * ops.square(found - wanted)
    if weights is not None:
        roots = ops.sqrt(ops.take(ops.cast(weights, "float32"), order, axis=0))
        errors *= roots[1:] * roots[:-1]
    return ops.sum(errors) / ops.maximum(ops.sum(paired), 1.0)
