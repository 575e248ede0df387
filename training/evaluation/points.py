"""Rows of two data sets as points, with class indices that mean the same in both."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aezoo.labels import UNLABELED, as_labels, find_classes, shuffled_by_class, to_indices
from aezoo.training.data import Data


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of a data set.

    Attributes:
        features: As the model takes them: in memory, or on disk if the data is.
        codes: `(n, d)`, where distances are measured.
        labels: Class indices, with −1 for unlabeled rows.
        rows: Their positions in the data set.
    """

    features: Any
    codes: np.ndarray
    labels: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, model: Any, data: Data, labels: np.ndarray, rows: np.ndarray) -> Self:
        """The chosen `rows` of `data`, encoded. `labels` has an index for every row of `data`."""
        if not len(rows):
            features = np.empty((0, *model.feature_shape), "float32")
            return cls(features, np.empty((0, model.code_dim), "float32"), labels[rows], rows)
        features = model.features(data.x if len(rows) == len(data) else data.take(rows).x)
        return cls(features, model.encode(features), labels[rows], rows)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Any) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))

    def sample(self, limit: int, seed: int = 0) -> Self:
        return self if len(self) <= limit else self.take(sample_rows(self.labels, limit, seed))

    def labeled(self) -> Self:
        known = self.labels != UNLABELED
        return self if known.all() else self.take(known)

    def unencoded(self, model: Any) -> Self:
        """The same rows with their scaled features in place of their codes."""
        return replace(self, codes=scaled_rows(model, self.features))


def scaled_rows(model: Any, features: np.ndarray) -> np.ndarray:
    """`(n, d)`: what the model's network reads of each row."""
    return model.in_batches(model.scaling, features).reshape(len(features), -1)


def shared_classes(*sets: Data) -> tuple[np.ndarray, list[np.ndarray]]:
    """The classes of all the sets together, and each set's indices into them."""
    labels = [None if data.y is None else as_labels(data.y) for data in sets]
    given = [each for each in labels if each is not None]
    # Whether −1 is a class depends on all the labels in an integer array, so those are joined.
    if any(each.dtype.kind != "i" for each in given):
        given = [find_classes(each).astype(object) for each in given]
    classes = find_classes(np.concatenate(given)) if given else np.array([])
    return classes, [
        np.full(len(data), UNLABELED) if each is None else to_indices(each, classes)
        for data, each in zip(sets, labels, strict=True)
    ]


def sample_rows(labels: np.ndarray, limit: int, seed: int = 0) -> np.ndarray:
    """At most `limit` sorted positions, with the classes in proportion."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    generator = np.random.default_rng(seed)
    order = shuffled_by_class(labels, generator)
    steps = (np.arange(limit) * len(labels) + generator.integers(len(labels))) // limit
    return np.sort(order[steps])
