"""One way to train a fresh model, be it scikit-learn's or Keras's, and get each row's error."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import has_fit_parameter

from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.training.data import Data
from aezoo.training.diagnostics.answers import is_model, predict, targets_and_outputs
from aezoo.training.evaluation.neighbors import VOTERS

_CLASS_LOSSES = ("crossentropy", "hinge")


class Learner:
    """The arguments are those of `learning_curve`.

    Attributes:
        sample: An untrained model, which shows what kind they all are.
        classifies: Whether a row's error is 1 for a wrong class, rather than a squared difference.
    """

    def __init__(self, estimator: Any, fit: Callable | None, arguments: dict[str, Any]) -> None:
        cloned = hasattr(estimator, "get_params") and not isinstance(estimator, type)
        if not cloned and (isinstance(estimator, keras.Layer) or not callable(estimator)):
            raise ValueError(
                "`estimator` must be a scikit-learn estimator, or a function that returns a new "
                f"Keras model for each fit. Received a {type(estimator).__name__}. Pass a "
                "function such as `lambda: aezoo.MLP()`."
            )
        self._make = (lambda: clone(estimator)) if cloned else estimator
        self._fit, self._arguments = fit, arguments
        self.sample = self._make()
        if not (is_model(self.sample) or hasattr(self.sample, "transform")):
            raise ValueError(
                "`estimator` must give a model that has `predict` or `transform`, but gave "
                f"{self.sample!r}."
            )
        self.classifies = _classifies(self.sample)

    def errors(self, training: Data, test: Data) -> tuple[np.ndarray, np.ndarray]:
        """Of the training rows and of the test rows, after a new model has learned the first."""
        model = self._trained(training)
        if not self.classifies:
            pairs = (targets_and_outputs(part.y, model, part.x) for part in (training, test))
            learned, tested = (np.square(t - _finite(y)).mean(axis=1) for t, y in pairs)
            return learned, tested
        classes = find_classes(np.concatenate([training.y, test.y]))
        known, truth = (to_indices(part.y, classes) for part in (training, test))
        labeled = known != UNLABELED
        if is_model(model):
            own, new = (_class_indices(model, part.x, classes) for part in (training, test))
            own = own[labeled]
        else:
            voters = KNeighborsClassifier(max(1, min(VOTERS, labeled.sum() - 1)))
            voters.fit(np.asarray(model.transform(training.x))[labeled], known[labeled])
            # Given no rows, it classifies each training row by the others.
            own, new = voters.predict(None), voters.predict(np.asarray(model.transform(test.x)))
        return own != known[labeled], (new != truth)[truth != UNLABELED]

    def _trained(self, rows: Data) -> Any:
        model, arguments = self._make(), self._arguments
        if model is self.sample:
            raise ValueError(
                "`estimator` returned the same model twice, which would remember the rows it is "
                "tested on. Make the model inside the function."
            )
        if self._fit is not None:
            self._fit(model, rows.x, rows.y, **arguments)
            return model
        if isinstance(model, keras.Model):
            arguments = {"verbose": 0, **arguments}
        elif rows.groups is not None and has_fit_parameter(model, "groups"):
            arguments = {"groups": rows.groups, **arguments}
        model.fit(rows.x, rows.y, **arguments)
        return model


def _finite(outputs: np.ndarray) -> np.ndarray:
    if not np.isfinite(outputs).all():
        raise ValueError(
            "The trained model predicts NaN. Check `x` for NaN, scale it, or lower the learning "
            "rate."
        )
    return outputs


def _classifies(model: Any) -> bool:
    if not isinstance(model, keras.Model):
        return not is_regressor(model)
    if hasattr(model, "y_holds"):
        return model.y_holds == "labels" and hasattr(model, "classify")
    loss = getattr(model, "loss", None)
    name = getattr(getattr(loss, "fn", loss), "__name__", str(loss))
    return any(word in name.lower() for word in _CLASS_LOSSES)


def _class_indices(model: Any, x: Any, classes: np.ndarray) -> np.ndarray:
    found = model.classify(x) if hasattr(model, "classify") else predict(model, x)
    if hasattr(model, "classify") or not isinstance(model, keras.Model):
        return to_indices(found, classes, allow_new=True)
    found = _finite(found.reshape(len(found), -1))
    if found.shape[1] > 1:
        return to_indices(found.argmax(axis=1), classes, allow_new=True)
    signed = getattr(model.loss, "from_logits", False) or found.min() < 0
    return (found[:, 0] > (0 if signed else 0.5)).astype(int)
