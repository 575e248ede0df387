"""Columns that give the label away because they are the label in other words."""

from typing import Any

import numpy as np
import pandas as pd

# A column counts only if unrelated labels would agree with it less than once in 20,000 tables.
_EVIDENCE = np.log(20_000)


def class_indices(labels: Any) -> np.ndarray:
    """A number for each row's class, and -1 for unlabelled rows."""
    labels = np.asarray(labels)
    if labels.ndim == 2:
        return labels.argmax(axis=1) if labels.shape[1] > 1 else class_indices(labels[:, 0])
    indices, classes = pd.factorize(labels)
    if labels.dtype.kind == "i" and set(classes) != {-1, 1}:
        indices[labels == -1] = -1
    return indices


def determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether rows alike in `cause` are alike in `effect`. Both are indices, with -1 missing."""
    known = (cause >= 0) & (effect >= 0)
    cause, effect = cause[known], effect[known]
    implied = np.zeros(cause.max(initial=0) + 1, dtype=effect.dtype)
    implied[cause] = effect
    return bool((implied[cause] == effect).all())


def gives_away(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether `values` determine the class, on too many rows for that to be chance."""
    known = (values >= 0) & (classes >= 0)
    if known.sum() <= (classes >= 0).sum() / 2 or not determines(values, classes):
        return False
    values, classes = values[known], classes[known]
    surprise = -np.log(np.bincount(classes)[classes] / len(classes))
    first_of_value = np.unique(values, return_index=True)[1]
    return bool(surprise.sum() - surprise[first_of_value].sum() > _EVIDENCE)


def could_restate(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether `find_restatements` has any use for the column."""
    return determines(values, classes) or determines(classes, values)


def find_restatements(columns: dict[str, np.ndarray], classes: np.ndarray) -> dict[str, str]:
    """The columns, given as indices, that restate the label, each with the reason.

    A column does so alone if it determines the label. Columns do so together if each is constant
    within every class and jointly they determine it. Predictors that determine the label jointly
    but vary within a class are honest: on a small table, nearly any few columns do that.
    """
    alone = {name: "restates the label" for name in columns if gives_away(columns[name], classes)}
    parts = [
        name
        for name, values in columns.items()
        if name not in alone and values.max() > 0 and determines(classes, values)
    ]
    if len(parts) < 2:
        return alone
    stacked = np.column_stack([columns[name] for name in parts])
    joint = np.unique(stacked, axis=0, return_inverse=True)[1].ravel()
    joint[(stacked < 0).any(axis=1)] = -1
    if not gives_away(joint, classes):
        return alone
    return alone | dict.fromkeys(parts, "restates the label together with other columns")
