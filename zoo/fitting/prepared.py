"""A data set made ready for one model: checked, surveyed, scaled and given its targets."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from aezoo.fitting.disk import is_large
from aezoo.fitting.feeds import (
    BLOCK_VALUES,
    Batches,
    Columns,
    Prepare,
    ResidentFeed,
    StreamingFeed,
    Table,
)
from aezoo.fitting.shuffling import batches
from aezoo.fitting.sources import ENDLESS, Rows, Stream, gather
from aezoo.fitting.survey import Survey
from aezoo.fitting.targets import Targets
from aezoo.labels import UNLABELED, to_indices


class Prepared:
    """Training or validation data for `model`. Making it surveys the data and checks it.

    Args:
        steps: How many batches make an epoch, if not all.
        training: Whether the model may learn its scaling and classes from this data. If not,
            classes that the model does not know count as unlabeled.
        agreed: Turns this process's survey into the one that all workers go by.
    """

    def __init__(
        self,
        model: Any,
        source: Rows | Stream,
        steps: int | None,
        training: bool,
        agreed: Callable[[Survey], Survey] = lambda survey: survey,
    ) -> None:
        self.model, self.steps, self.training = model, steps, training
        self._name = "x" if training else "validation x"
        self._continuous = training and steps is not None
        self._class_weights: np.ndarray | None = None
        if isinstance(source, Rows):
            if training:
                model.learn_layout(source.x, source.labels)
            self.source: Rows | Stream = self._checked(source)
            self.survey = Survey.of([self.source], model.random_seed, _width(model))
        else:
            if source.length == ENDLESS and steps is None:
                raise ValueError(
                    "The data set repeats forever, so say how many batches make an epoch: "
                    "`steps_per_epoch`, `validation_steps` or `steps`."
                )
            self.source = source
            self.survey = Survey.of(self._surveyed(source), model.random_seed, _width(model))
        own = self.survey
        self.survey = agreed(own)
        self._sample_is_own = self.survey is own
        if training:
            model.learn_statistics(self.survey)
        self._check_labels()

    def _checked(self, rows: Rows) -> Rows:
        targets = None if rows.targets is None else self.model.checked_targets(rows.targets)
        return replace(rows, x=self.model.features(rows.x, self._name), targets=targets)

    def _surveyed(self, stream: Stream) -> Iterator[Rows]:
        # A stream known to end is read to its end, since it may be sorted by class.
        bounded = self.steps is not None and stream.length < 0
        self._batches = 0
        read = itertools.islice(stream, self.steps if bounded else None)
        for group in gather(read, 2 * BLOCK_VALUES):
            if self.training:
                self.model.learn_layout(group[0].x, None)
            self._batches += len(group)
            yield self._checked(Rows.joined(group))

    def _check_labels(self) -> None:
        found, known = self.survey.classes, self.model.classes_
        if self.model.skips_unlabeled and (found is None or not len(found)):
            raise ValueError(f"A classifier needs labels, but {self._name} came with none.")
        if found is None or known is None or not len(found):
            return
        indices = to_indices(found, known, allow_new=not self.training)
        if (indices == UNLABELED).all():
            raise ValueError(
                f"None of these labels, such as {found.tolist()[0]!r}, is one of the model's "
                f"classes, such as {known.tolist()[0]!r}."
            )

    def weigh_classes(self, class_weight: dict[Any, float]) -> None:
        """Multiplies each row's weight by its class's. Classes not named weigh 1."""
        classes = self.model.classes_
        if classes is None or self.survey.classes is None:
            raise ValueError("`class_weight` needs labels.")
        values = np.array(list(class_weight.values()), "float32")
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(f"Weights must be at least 0. Received: {class_weight=}")
        self._class_weights = np.ones(len(classes) + 1, "float32")
        self._class_weights[to_indices(np.array(list(class_weight), object), classes)] = values

    def columns(self, rows: Rows) -> Columns:
        """What a training step reads of checked rows, but for the shifted targets."""
        model = self.model
        columns = {"clean": model.inputs_of(rows.x)}
        if rows.targets is not None:
            columns |= model.target_columns(rows)
        labels = np.full(len(rows), UNLABELED, "int32")
        if rows.labels is not None and model.classes_ is not None:
            labels = to_indices(rows.labels, model.classes_, allow_new=not self.training)
        weights = rows.weights
        if self._class_weights is not None:
            weights = self._class_weights[labels] * (1 if weights is None else weights)
        if weights is not None:
            columns["weight"] = weights
        if model.skips_unlabeled:
            columns["active"] = labels != UNLABELED
        return columns | model.supervision(labels)

    def feed(
        self, batch_size: int, shuffle: bool
    ) -> tuple[ResidentFeed | StreamingFeed, Targets | None]:
        """The epochs of this data, and its targets if the model shifts them."""
        reference = targets = None
        if self.model.shift is not None:
            reference = self.columns(self.survey.sample)
            # A row that weighs nothing must not act through its class's center either.
            labels = np.where(reference.get("weight", 1) > 0, reference["label"], UNLABELED)
            targets = Targets(self.model.shift, reference["clean"], labels, self.model.random_seed)
        source = self.source
        if isinstance(source, Stream):
            return self._from_stream(source, targets), targets
        if self.steps is not None and not self.training:
            source = source.take(np.arange(min(len(source), self.steps * batch_size)))
        if is_large(4 * len(source) * math.prod(self.model.scaled_shape)):
            return self._from_many_rows(source, targets, batch_size, shuffle), targets
        sampled_whole = self._sample_is_own and len(source) == len(self.survey.sample)
        if reference is None or source is not self.source or not sampled_whole:
            reference = self.columns(source.loaded())
        steps = self.steps if self.training else None
        return ResidentFeed(Table(reference, targets), batch_size, shuffle, steps), targets

    def _from_stream(self, stream: Stream, targets: Targets | None) -> StreamingFeed:
        count = min(self.steps or self._batches, self._batches)
        return self._streaming(
            lambda _: itertools.islice(stream, None if self._continuous else count),
            lambda rows: self.columns(self._checked(rows)),
            targets,
            count,
        )

    def _from_many_rows(
        self, rows: Rows, targets: Targets | None, batch_size: int, shuffle: bool
    ) -> StreamingFeed:
        return self._streaming(
            lambda generator: batches(rows, batch_size, generator if shuffle else None),
            self.columns,
            targets,
            math.ceil(len(rows) / batch_size),
        )

    def _streaming(
        self, read: Batches, prepare: Prepare, targets: Targets | None, count: int
    ) -> StreamingFeed:
        """`count` batches make an epoch, unless training was given a number of steps."""
        steps = (self.steps or 0) if self._continuous else count
        growth = math.prod(self.model.scaled_shape) / math.prod(self.model.feature_shape)
        return StreamingFeed(read, prepare, targets, steps, self._continuous, growth)


def _width(model: Any) -> int:
    """How many values a table's row has once its categories are one-hot."""
    return (
        sum(len(column.categories) or 1 for column in model.schema.columns) if model.schema else 1
    )
