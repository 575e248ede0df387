"""The prototype loss: the thesis's pull and push, applied to the code itself."""

from typing import Any

import keras
from keras import ops


def belief_loss(likely: Any, chances: Any, logits: Any, smoothing: float = 0.0) -> Any:
    """For each row, the cross-entropy against the `chances` of its `likely` classes.

    `smoothing` of each row's chances is spread evenly over all the classes.
    """
    logs = ops.log_softmax(ops.cast(logits, "float32"))
    classes = ops.arange(logits.shape[-1], dtype="int32")
    named = ops.cast(ops.equal(ops.expand_dims(likely, -1), classes), "float32")
    truth = ops.sum(named * ops.expand_dims(chances, -1), axis=1)
    if smoothing:
        truth += smoothing * (ops.mean(truth, axis=1, keepdims=True) - truth)
    return -ops.sum(truth * logs, axis=-1)


def prototype_loss(labels: Any, logits: Any) -> Any:
    """For each row `−log softmax(logits)[label]`, or 0 where the label is −1 (unlabeled)."""
    labels = ops.reshape(ops.cast(labels, "int32"), (-1, 1))
    return belief_loss(labels, ops.ones_like(labels, "float32"), logits)


@keras.saving.register_keras_serializable("aezoo")
class PrototypeLoss(keras.losses.Loss):
    """Cross-entropy over the output of `aezoo.layers.Prototypes`.

    It pulls each code to its class's prototype and pushes it from the others. Labels are class
    indices, with −1 for unlabeled rows.
    """

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return prototype_loss(y_true, y_pred)
