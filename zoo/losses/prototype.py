"""The prototype loss: the thesis's pull and push, applied to the code itself."""

from typing import Any

import keras
from keras import ops


def prototype_loss(labels: Any, logits: Any) -> Any:
    """For each row `−log softmax(logits)[label]`, or 0 where the label is −1 (unlabeled)."""
    labels = ops.reshape(ops.cast(labels, "int32"), (-1, 1))
    own = ops.cast(ops.equal(labels, ops.arange(logits.shape[-1], dtype="int32")), "float32")
    return -ops.sum(own * ops.log_softmax(ops.cast(logits, "float32")), axis=-1)


@keras.saving.register_keras_serializable("aezoo")
class PrototypeLoss(keras.losses.Loss):
    """Cross-entropy over the output of `aezoo.layers.Prototypes`.

    It pulls each code to its class's prototype and pushes it from the others. Labels are class
    indices, with −1 for unlabeled rows.
    """

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return prototype_loss(y_true, y_pred)
