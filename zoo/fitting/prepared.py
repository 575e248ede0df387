"""A data set made ready for one model: checked, surveyed, scaled and given its targets."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from aezoo.fitting.feeds import BLOCK_VALUES, Columns, ResidentFeed, StreamingFeed, Table
from aezoo.fitting.sources import ENDLESS, Rows, Stream, gather
from aezoo.fitting.survey import Survey
from aezoo.fitting.targets import Targets
from aezoo.labels import UNLABELED, to_indices

RESIDENT_VALUES = 2**27
"""Arrays that scale to more numbers than this are streamed, not held in scaled form."""


class Prepared:
    """Training or validation data for `model`. Making it surveys the data and checks it.

    Args:
        steps: How many batches make an epoch, if not all.
        training: Whether the model may learn its scaling and classes from this data. If not,
            classes that the model does not know count as unlabeled.
    """

    def __init__(self, model: Any, source: Rows | Stream, steps: int | None, training: bool):
        self.model, self.steps, self.training = model, steps, training
        self._name = "x" if training else "validation x"
        self._class_weights: np.ndarray | None = None
        if isinstance(source, Rows):
            if training:
                model.learn_layout(source.x, source.labels)
            self.source: Rows | Stream = self._checked(source)
            self.survey = Survey.of([self.source], model.random_seed)
        else:
            if source.length == ENDLESS and steps is None:
                raise ValueError(
                    "The data set repeats forever, so say how many batches make an epoch: "
                    "`steps_per_epoch`, `validation_steps` or `steps`."
                )
            self.source = source
            self.survey = Survey.of(self._surveyed(source), model.random_seed)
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
        batches = itertools.islice(stream, self.steps if bounded else None)
        for group in gather(batches, 4 * BLOCK_VALUES):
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
            columns["target"] = model.inputs_of(rows.targets)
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
        model, source, sample = self.model, self.source, self.survey.sample
        reference = targets = None
        if model.shift is not None:
            reference = self.columns(sample)
            # A row that weighs nothing must not act through its class's center either.
            labels = np.where(reference.get("weight", 1) > 0, reference["label"], UNLABELED)
            targets = Targets(model.shift, reference["clean"], labels, model.random_seed)
        continuous = self.steps is not None and self.training
        if isinstance(source, Stream):
            steps = self.steps if continuous else min(self.steps or self._batches, self._batches)

            def read(stream: Stream = source) -> Iterator[Rows]:
                return itertools.islice(stream, None if continuous else steps)

            def prepare(rows: Rows) -> Columns:
                return self.columns(self._checked(rows))

            return StreamingFeed(read, prepare, targets, steps or 0, continuous), targets

        if self.steps is not None and not continuous:
            source = source.take(np.arange(min(len(source), self.steps * batch_size)))
        if len(source) * math.prod(model.scaled_shape) <= RESIDENT_VALUES:
            table = Table(
                reference if reference and source is sample else self.columns(source), targets
            )
            return ResidentFeed(
                table, batch_size, shuffle, self.steps if continuous else None
            ), targets

        generator = np.random.default_rng(model.random_seed)

        def cut() -> Iterator[Rows]:
            order = generator.permutation(len(source)) if shuffle else np.arange(len(source))
            return map(source.take, np.split(order, range(batch_size, len(order), batch_size)))

        steps = self.steps if continuous else math.ceil(len(source) / batch_size)
        return StreamingFeed(cut, self.columns, targets, steps or 0, continuous), targets
