"""Which losses and metrics make sense on scaled targets."""

from typing import Any

import keras
import numpy as np

_ERRORS = np.array([[0.3], [-0.2], [0.05]], "float32")


def check_loss(model: Any, bounded: bool) -> None:
    """Refuses what would train or report nonsense.

    Args:
        bounded: Whether targets and outputs lie in [0, 1] as they are. If not, the targets have
            lost their zero, so only a loss of the error alone keeps its meaning.
    """
    metrics = model._compile_metrics and model._compile_metrics._user_metrics
    weighted = model._compile_metrics and model._compile_metrics._user_weighted_metrics
    for part in keras.tree.flatten([model.loss, metrics, weighted]):
        if "sparse" in _name(part).lower():
            raise ValueError(
                f"'{_name(part)}' needs class indices, but a {type(model).__name__} writes classes "
                "by its `coding`. Use the form without 'sparse', or the metric 'accuracy'."
            )
    if not bounded and not _sees_only_errors(model.loss):
        raise ValueError(
            f"The loss '{_name(model.loss)}' depends on where the targets' zero is, but training "
            "sees them scaled. Use a loss of the error alone, such as 'mse', 'mae' or 'huber', and "
            "pass this one as a metric. For relative errors, fit `np.log(y)`. For classes, make "
            "the model with a `coding`, such as 'one-hot'."
        )


def _name(part: Any) -> str:
    return str(getattr(part, "name", getattr(part, "__name__", part)))


def _sees_only_errors(loss: Any) -> bool:
    targets = np.array([[0.2], [0.9], [0.5]], "float32")
    try:
        values = [
            keras.ops.convert_to_numpy(loss(*map(keras.ops.array, (moved, moved + _ERRORS))))
            for moved in (targets, targets - 1)
        ]
    except Exception:  # a user's loss for several outputs, which a single column can't probe
        return True
    return bool(np.allclose(values[0], values[1], rtol=1e-3))
