"""What a trained model answers for rows: numbers, or a score for each class."""

from typing import Any

import keras
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from aezoo.training.diagnostics.columns import as_columns, check_alike


def is_model(outputs: Any) -> bool:
    return callable(getattr(outputs, "predict", None))


def reads_series(model: Any, x: Any) -> bool:
    """Whether `model` would cut `x` into windows."""
    return hasattr(model, "windows") and np.ndim(x) < 3


def predict(model: Any, x: Any) -> Any:
    """`model.predict(x)`, without a progress bar."""
    if x is None:
        raise ValueError("A model needs the rows to predict. Pass them as `x`.")
    found = model.predict(x, **({"verbose": 0} if isinstance(model, keras.Model) else {}))
    if isinstance(found, dict | list | tuple):
        raise ValueError(
            f"The model has {len(found)} separate outputs, and one is needed. Call its `predict`, "
            "and pass one of the arrays."
        )
    return found


def targets_and_outputs(targets: Any, outputs: Any, x: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both as `(n, k)`. A model's outputs are its predictions for `x`.

    A series model predicts each step from the true ones before it. The first steps have no such
    past, and get NaN, so that the rows remain the steps of the series.
    """
    wanted = as_columns(targets, "targets")
    if reads_series(outputs, x):
        series = (targets,) if x is None or not outputs.input_delays else (x, targets)
        found = as_columns(predict(outputs, outputs.windows(*series)[0]), "outputs")
        found = np.pad(found, [(outputs.window, 0), (0, 0)], constant_values=np.nan)
    else:
        found = as_columns(predict(outputs, x) if is_model(outputs) else outputs, "outputs")
    check_alike(targets=wanted, outputs=found)
    return wanted, found


def class_scores(model: Any, x: Any) -> np.ndarray:
    """For each row, scores that grow with the model's belief in each class."""
    if hasattr(model, "decode"):
        raise ValueError(
            f"A {type(model).__name__} predicts reconstructions, not classes. Train "
            "`aezoo.Classifier(model)` and pass that, or pass scores as an array."
        )
    for method in ("predict_proba", "decision_function"):
        if x is not None and hasattr(model, method):
            return getattr(model, method)(x)
    found = predict(model, x)
    if getattr(model, "coding", None):  # its outputs spell a class, and are no scores yet
        return softmax(-cdist(as_columns(found, "scores"), model.class_codes, "sqeuclidean"), 1)
    return found
