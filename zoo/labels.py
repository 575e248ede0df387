"""Labels in any spelling, as classes and class indices. Index −1 means unlabeled."""

from typing import Any

import numpy as np
import pandas as pd

UNLABELED = -1


def as_labels(labels: Any) -> np.ndarray:
    """Labels as one value per row. One-hot rows become indices, and `None` if all zeros."""
    if isinstance(getattr(labels, "dtype", None), pd.api.extensions.ExtensionDtype):
        whole = labels.dtype.kind == "i" and not labels.isna().any()
        labels = labels.astype("int64" if whole else object)
    elif isinstance(labels, list) and any(isinstance(label, str) for label in labels):
        labels = np.array(labels, object)  # NumPy would spell a NaN among strings "nan"
    labels = np.asarray(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) <= 1).all():
        return np.where(labels.any(axis=1), labels.argmax(axis=1), np.array(None))
    if labels.ndim != 1:
        raise ValueError(
            "Labels must be one value per row, or one-hot rows with at most a single 1. "
            f"Received an array of shape {labels.shape} that is neither."
        )
    return labels


def _factorize(labels: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each row's index into the distinct labels, which are plain Python values or `None`."""
    codes, distinct = pd.factorize(labels.astype(object) if labels.dtype.kind == "S" else labels)
    return codes, [*map(_plain, distinct.tolist()), None]


def _plain(label: Any) -> Any:
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, bytes):
        label = label.decode()
    if isinstance(label, float):
        if not label.is_integer():
            raise ValueError(
                f"Labels must be classes, but {label} is a continuous value. "
                "Bin the values into classes, or pass them as text."
            )
        return int(label)
    if not isinstance(label, int | str):
        return str(label)
    return None if label == "" else label


def find_classes(labels: Any) -> np.ndarray:
    """The sorted classes. In an integer array, −1 is none, unless the labels are −1 and 1."""
    labels = as_labels(labels)
    names = set(_factorize(labels)[1]) - {None}
    if labels.dtype.kind == "i" and names != {-1, 1}:
        names.discard(-1)
    if any(isinstance(name, str) for name in names):
        names = set(map(str, names))
    return np.array(sorted(names))


def check_several(classes: np.ndarray | None, who: str, otherwise: str = "") -> np.ndarray:
    """Returns `classes` if there are at least two."""
    if classes is None or len(classes) < 2:
        some = classes is not None and len(classes)
        found = f"only one class, {np.asarray(classes).tolist()[0]!r}" if some else "no labels"
        raise ValueError(
            f"{who} needs labels of at least two classes, but found {found}. "
            f"Pass the labels as `y`{otherwise}."
        )
    return classes


def to_indices(labels: Any, classes: np.ndarray, allow_new: bool = False) -> np.ndarray:
    """Each label's index in `classes`. A new label is an error, or unlabeled if allowed."""
    labels = as_labels(labels)
    codes, names = _factorize(labels)
    known = {str(name): index for index, name in enumerate(classes.tolist())}
    if classes.dtype == bool:
        known |= {str(int(name)): index for index, name in enumerate(classes)}
    absent = (None, -1) if labels.dtype.kind == "i" else (None,)
    new = [name for name in names if name not in absent and str(name) not in known]
    if new and not allow_new:
        raise ValueError(
            f"The label {new[0]!r} is not one of the model's classes, "
            f"{np.array2string(classes, threshold=20, separator=', ')}. "
            "A model's classes are fixed by its first `fit`."
        )
    lookup = [UNLABELED if name is None else known.get(str(name), UNLABELED) for name in names]
    return np.array(lookup, "int32")[codes]


def shuffled_by_class(indices: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The row numbers, class by class, and in random order within each."""
    order = generator.permutation(np.arange(len(indices), dtype="int32"))
    narrow = np.min_scalar_type(-int(indices.max(initial=0)) - 1)  # sorts by radix if it is short
    return order[np.argsort(indices.astype(narrow)[order], kind="stable")]


def stratified_holdout(indices: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of the rows of each class. A class always keeps one row."""
    generator = np.random.default_rng(seed)
    order = shuffled_by_class(indices, generator)
    # Every (1 / share)-th row in class order: each class is within one row of its share.
    steps = np.arange(len(order) + 1.0)
    steps *= share
    steps += generator.random()
    np.floor(steps, out=steps)
    due = steps[1:] > steps[:-1]
    del steps  # with many rows, this function sets the peak of memory
    sizes = np.unique(indices, return_counts=True)[1]
    starts = np.cumsum(sizes) - sizes
    due[starts[np.logical_and.reduceat(due, starts)]] = False
    held = np.zeros(len(order), bool)
    held[order[due]] = True
    return held
