"""The forms in which `fit` takes data, as arrays of rows or as streams of batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from aezoo.fitting.disk import DiskArray
from aezoo.inputs import as_features, as_values
from aezoo.labels import as_labels
from aezoo.tables.disk_frame import Frame

ENDLESS = -1


@dataclass(frozen=True, eq=False)
class Rows:
    """Features with what may accompany them: labels or explicit targets, and weights."""

    x: Any
    labels: np.ndarray | None = None
    targets: Any = None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, x: Any, y: Any, weights: Any, y_holds: str) -> "Rows":
        """Checks what a caller passed. `y_holds` is the attribute of `Trainer`."""
        same = y is x
        if not isinstance(x, Frame) or x.empty:
            x = as_features(x)
        labels: np.ndarray | None = None
        targets: Any = None
        if y_holds == "values":
            if y is None:
                raise ValueError("The model learns to predict targets. Pass them as `y`.")
            targets = as_values(y, "y")
        elif y is not None and (
            y_holds == "targets" or (y_holds == "either" and np.shape(y) == x.shape)
        ):
            targets = None if same else y if isinstance(y, Frame) else as_features(y)
        elif y is not None and y_holds != "nothing":
            labels = as_labels(y)
        if weights is not None:
            weights = np.asarray(weights, "float32")
            if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
                raise ValueError("`sample_weight` must be one finite number of at least 0 per row.")
        for name, values in (("y", labels), ("y", targets), ("sample_weight", weights)):
            if values is not None and len(values) != len(x):
                raise ValueError(
                    f"The lengths differ: x has {len(x)} rows, but {name} has {len(values)}."
                )
        return cls(x, labels, targets, weights)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(None if field[0] is None else np.concatenate(field) for field in fields))

    def __len__(self) -> int:
        return len(self.x)

    def as_arguments(self) -> tuple[Any, Any, Any]:
        """The `x`, `y` and `sample_weight` that give these rows."""
        return self.x, self.targets if self.labels is None else self.labels, self.weights

    def take(self, rows: np.ndarray) -> "Rows":
        """Of data on disk, a view that reads nothing yet."""
        return Rows(*(None if v is None else v.take(rows, axis=0) for v in vars(self).values()))

    def loaded(self) -> "Rows":
        """These rows, once they are checked, in memory."""
        fields = vars(self).values()
        if not any(isinstance(values, DiskArray) for values in fields):
            return self
        return Rows(*(None if values is None else np.asarray(values) for values in fields))

    def pieces(self, size: int) -> Iterator["Rows"]:
        """These rows, once they are checked, `size` at a time and in memory."""
        for start in range(0, len(self), size):
            parts = (None if v is None else v[start : start + size] for v in vars(self).values())
            yield Rows(*parts).loaded()


@dataclass(frozen=True, eq=False)
class Stream:
    """A `tf.data.Dataset` or `keras.utils.PyDataset` of `x`, `(x, y)` or `(x, y, weights)`."""

    dataset: Any
    y_holds: str

    @property
    def length(self) -> int:
        """The number of batches, `ENDLESS`, or another negative number if it is not known."""
        if isinstance(self.dataset, keras.utils.PyDataset):
            return ENDLESS if self.dataset.num_batches is None else self.dataset.num_batches
        return int(self.dataset.cardinality())

    def __iter__(self) -> Iterator[Rows]:
        for batch in self.unpacked():
            yield Rows.of(*batch, self.y_holds)

    def as_arguments(self) -> tuple[Any, Any, Any]:
        return self.dataset, None, None

    def unpacked(self) -> Iterator[tuple[Any, Any, Any]]:
        for x, y, weights in map(keras.utils.unpack_x_y_sample_weight, self._raw()):
            if y is not None and not keras.tree.is_nested(y) and np.ndim(y) == 0:
                raise ValueError("The data set yields single rows. Call `.batch(size)` on it.")
            yield x, y, weights

    def _raw(self) -> Iterator[Any]:
        if isinstance(self.dataset, keras.utils.PyDataset):
            self.dataset.on_epoch_begin()
            yield from self.dataset
            self.dataset.on_epoch_end()
        else:
            yield from self.dataset.as_numpy_iterator()


def features_in(dataset: Any) -> Iterator[Any]:
    """Each batch's `x`, whatever comes with it."""
    return (x for x, _, _ in Stream(dataset, "either").unpacked())


def is_stream(x: Any) -> bool:
    return isinstance(x, keras.utils.PyDataset) or hasattr(x, "as_numpy_iterator")


def open_source(x: Any, y: Any, weights: Any, y_holds: str) -> Rows | Stream:
    """What a caller passed as data."""
    if isinstance(x, Iterator):
        raise ValueError(
            "A generator can be read only once, but the data is read before training to learn "
            "its scaling. Wrap it with `tf.data.Dataset.from_generator`, or pass arrays."
        )
    if not is_stream(x):
        return Rows.of(x, y, weights, y_holds)
    if y is not None or weights is not None:
        raise ValueError("With a data set as `x`, labels and weights must come inside its batches.")
    return Stream(x, y_holds)


def gather(batches: Iterable[Rows], values: int) -> Iterator[list[Rows]]:
    """Consecutive batches, in groups that each just reach `values` numbers."""
    group, held = [], 0
    for batch in batches:
        group.append(batch)
        held += batch.x.size
        if held >= values:
            yield group
            group, held = [], 0
    if group:
        yield group
