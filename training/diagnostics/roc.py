"""Receiver operating characteristics, of two classes or of each class against the rest."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import auc, roc_curve

from aezoo.labels import UNLABELED, as_labels, find_classes, to_indices
from aezoo.training.diagnostics.answers import class_scores, is_model
from aezoo.training.diagnostics.columns import as_columns


class Roc(NamedTuple):
    """The rates if rows whose score is at least each threshold are given the class."""

    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    thresholds: np.ndarray
    auc: float


class Scored(NamedTuple):
    """The classes, each row's index into them, and its `(n, classes)` scores."""

    classes: np.ndarray
    indices: np.ndarray
    scores: np.ndarray

    def curves(self, rows: Any = slice(None)) -> dict[Any, Roc]:
        """The curves of those classes that have some of the labeled `rows`, but not all."""
        indices, scores = self.indices[rows], self.scores[rows]
        indices, scores = indices[indices != UNLABELED], scores[indices != UNLABELED]
        present, found = np.unique(indices), {}
        if len(present) < 2:
            return {}
        for index in [1] if len(self.classes) == 2 else present:
            false, true, thresholds = roc_curve(indices == index, scores[:, index])
            name = self.classes.tolist()[index]
            found[name] = Roc(false, true, thresholds, float(auc(false, true)))
        return found


def roc_curves(labels: Any, scores: Any, *, classes: Any = None, x: Any = None) -> dict[Any, Roc]:
    """Each class's curve against the rest; or of two classes, the curve of the second.

    Unlabeled rows are left out, and a class without rows has no curve.

    Args:
        scores: `(n, classes)`; or for two classes, `(n,)` or `(n, 1)` scores of the second. Or a
            model, which then scores `x`.
        classes: Those of the columns. By default the model's `classes_`, or the sorted labels, or
            the columns' numbers.

    >>> roc_curves(["no", "no", "yes", "yes"], [0.1, 0.4, 0.35, 0.8])["yes"].auc
    0.75
    """
    return scored(labels, scores, classes, x).curves()


def scored(labels: Any, scores: Any, classes: Any, x: Any) -> Scored:
    """The arguments of `roc_curves`, checked."""
    if is_model(scores):
        classes = getattr(scores, "classes_", None) if classes is None else classes
        scores = class_scores(scores, x)
    labels, scores = as_labels(labels), as_columns(scores, "scores")
    if len(labels) != len(scores):
        raise ValueError(
            f"There are {len(labels)} labels, but {len(scores)} rows of `scores`. "
            "Pass the same rows of both."
        )
    if (missing := np.isnan(scores).any(axis=1)).any():
        raise ValueError(
            f"Row {missing.argmax()} of `scores` is NaN, which has no rank. Leave the row out, "
            "or train again if the network has diverged."
        )
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    count, present = scores.shape[1], find_classes(labels)
    if len(present) < 2:
        raise ValueError(
            f"An ROC curve needs rows of at least two classes, but `labels` has {present.tolist()}."
            " Pass rows of other classes too."
        )
    if classes is None:
        numbered = present.dtype.kind == "i" and 0 <= present[0] <= present[-1] < count
        classes = np.arange(count) if numbered else present
    classes = np.asarray(classes)
    if classes.shape != (count,):
        raise ValueError(
            f"`scores` are those of {count} classes, but the classes are "
            f"{np.array2string(classes, threshold=20, separator=', ')}. Pass a column for each "
            "class, and name the columns' classes in `classes`."
        )
    return Scored(classes, to_indices(labels, classes), scores)
