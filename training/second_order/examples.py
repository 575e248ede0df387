"""The arguments of `fit`, as arrays in memory that any Keras model's step reads."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import keras
import numpy as np
import pandas as pd

from aezoo.fitting.disk import check_room
from aezoo.fitting.plain import as_batch
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import ENDLESS, Rows, Stream, is_stream
from aezoo.fitting.trainer import Trainer

Batch = tuple[Any, Any, Any]
"""`(x, y, sample_weight)`. Each is `None`, an array or a structure of arrays."""

_READ_ROWS = 4096


def map_arrays(function: Any, *batches: Any) -> Any:
    return keras.tree.map_structure(
        lambda *each: None if each[0] is None else function(*each), *batches
    )


def arrays_in(batch: Any) -> list[Any]:
    return [each for each in keras.tree.flatten(batch) if each is not None]


def _joined(batches: Iterable[Batch]) -> Batch:
    return map_arrays(lambda *parts: np.concatenate(parts), *batches)


class Examples:
    """Rows that never change."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def batch(self) -> Batch:
        """All rows. It is the same object for as long as they are the same."""
        return self._batch

    def lent_to(self, model: Any) -> AbstractContextManager:
        """A block within which callbacks find in `model` what they would find during `fit`."""
        return nullcontext()


class PreparedExamples(Examples):
    """Rows that a model of the zoo has scaled and given targets, which a refresh may replace."""

    def __init__(self, model: Any, source: Rows | Stream, training: bool) -> None:
        _check_ends(source)
        self.prepared = Prepared(model, source, None, training)
        if isinstance(source, Rows):
            check_room(len(source) * math.prod(model.scaled_shape), "Training on all rows at once")
        self._feed, self.targets = self.prepared.feed(_READ_ROWS, shuffle=False)
        self._version: int | None = None

    def batch(self) -> Batch:
        version = self.targets.version if self.targets else 0
        if version != self._version:
            self._version = version
            self._batch = _joined(
                as_batch({name: v[block.order] for name, v in block.table.columns().items()})
                for block in self._feed.epoch(np.random.default_rng(0))
            )
        return self._batch

    @contextmanager
    def lent_to(self, model: Any) -> Iterator[None]:
        model.targets, model.survey = self.targets, self.prepared.survey
        try:
            yield
            model.settle()
        finally:
            model.targets = model.survey = None


def open_examples(
    model: Any,
    x: Any,
    y: Any = None,
    sample_weight: Any = None,
    validation_split: float = 0.0,
    validation_data: Any = None,
) -> tuple[Examples, Examples | None]:
    """The training and the validation rows, as `model.fit` would read them. It builds the model."""
    if isinstance(model, Trainer):
        source, held = model.sources_of(x, y, sample_weight, validation_split, validation_data)
        training = PreparedExamples(model, source, True)
        return training, None if held is None else PreparedExamples(model, held, False)
    kept, last = plain_parts(model, (x, y, sample_weight), validation_split, validation_data)
    batch = _plain_batch(model, *kept)
    model(map_arrays(lambda values: values[:1], batch[0]))
    return Examples(batch), None if last is None else Examples(_plain_batch(model, *last))


def plain_parts(
    model: Any, arguments: Batch, validation_split: float, validation_data: Any
) -> tuple[Batch, Batch | None]:
    """The training and the validation data of a model from outside the zoo, as Keras splits it."""
    if validation_data is not None:
        return arguments, keras.utils.unpack_x_y_sample_weight(validation_data)
    if not validation_split:
        return arguments, None
    batch = _plain_batch(model, *arguments)
    rows = len(arrays_in(batch)[0])
    kept = math.floor(rows * (1 - validation_split))
    if not 0 < kept < rows:
        raise ValueError(
            f"`validation_split` must lie between 0 and 1, and leave some of the {rows} rows on "
            f"each side. Received: {validation_split=}"
        )
    return map_arrays(lambda v: v[:kept], batch), map_arrays(lambda v: v[kept:], batch)


def _check_ends(source: Any) -> None:
    if isinstance(source, Stream) and source.length == ENDLESS:
        raise ValueError("The data set repeats forever, but all rows are needed at once.")


def _plain_batch(model: Any, x: Any, y: Any, weights: Any) -> Batch:
    """The data of a model from outside the zoo, checked."""
    if is_stream(x):
        _check_ends(stream := Stream(x, "either"))
        batches = list(stream.unpacked())
        if not batches:
            raise ValueError("The data has no rows: the data set yielded no batch.")
        x, y, weights = _joined(batches)
    if y is None and model.loss is not None:
        raise ValueError("The model's loss compares its outputs with targets. Pass them as `y`.")
    batch = tuple(map(_as_arrays, (x, y, weights)))
    rows = len(arrays_in(batch)[0])
    for name, part in zip(("x", "y", "sample_weight"), batch, strict=True):
        for values in arrays_in(part):
            if len(values) != rows or not rows:
                raise ValueError(f"x has {rows} rows, and {name} has {len(values)}.")
            if name == "sample_weight" and (values < 0).any():
                raise ValueError("`sample_weight` must not be negative.")
    return batch


def _as_arrays(part: Any) -> Any:
    """Keras reads a list of arrays as several inputs, so only a list of numbers is one array."""
    leaves = arrays_in(part)
    if leaves and not hasattr(leaves[0], "shape"):
        return np.asarray(part)
    return map_arrays(_as_array, part)


def _as_array(values: Any) -> np.ndarray:
    """A data frame with numbers of several types would become an array of objects."""
    mixed = isinstance(values, pd.DataFrame) and values.dtypes.nunique() > 1
    return np.asarray(values, keras.config.floatx() if mixed else None)
