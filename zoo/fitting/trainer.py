"""`compile`, `fit` and `evaluate` for the zoo's models."""

from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_count
from aezoo.fitting.passes import DivergenceError, Pass
from aezoo.fitting.sources import Rows, Stream, open_source
from aezoo.fitting.survey import Survey
from aezoo.fitting.targets import Targets
from aezoo.fitting.team import Portion, Team
from aezoo.labels import find_classes, stratified_holdout, to_indices
from aezoo.losses import PerRow
from aezoo.optimizers import CosineAdam


class Trainer(keras.Model):
    """Keras's training interface, over data that is scaled and given targets beforehand.

    Attributes:
        targets: During `fit`, the shifted targets that `RefreshTargets` refreshes.
        survey: During `fit`, what is known of the training data.
        split_seed: If set, it picks the rows of `validation_split`, and not the model's seed.
    """

    y_holds = "either"
    """One of "labels", "targets" for a reconstruction, "values" to predict, "nothing", or
    "either": targets if `y` is shaped like `x`, else labels."""

    descends = True
    """Whether training follows the gradient of the loss that it logs."""

    default_loss = "mse"
    skips_unlabeled = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.targets: Targets | None = None
        self.survey: Survey | None = None
        self.split_seed: int | None = None
        self.keep_metrics = False

    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        *args: Any,
        tuned: bool = True,
        **kwargs: Any,
    ) -> None:
        """Keras's `compile`, with defaults.

        Args:
            optimizer: By default `aezoo.optimizers.CosineAdam`, scheduled from `fit`'s epochs.
            loss: An autoencoder's compares the reconstruction with its target, in scaled units,
                by default as squared error. `metrics` compare it with the clean input.
            tuned: Whether to run many steps per call into TensorFlow where that is possible.
        """
        per_row = loss if type(loss) is PerRow else PerRow(loss or self.default_loss)
        super().compile(CosineAdam() if optimizer is None else optimizer, per_row, *args, **kwargs)
        self.loss = per_row.loss
        self.tuned = tuned
        self._runners = SimpleNamespace()  # hidden from Keras, which would save what they hold

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        return config and {**config, "tuned": self.tuned, "built": self.optimizer.built}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        arguments = keras.saving.deserialize_keras_object(config)
        built = arguments.pop("built")
        self.compile(**arguments)
        if built:
            self.optimizer.build(self.trainable_variables)

    def reset_metrics(self) -> None:
        if not self.keep_metrics:
            super().reset_metrics()

    def adapt(self, x: Any, y: Any = None) -> None:
        """Builds the model and learns its scaling and classes, as the first `fit` would."""
        team = Team.of(self)
        team.agree_on_seed()
        with team.scope():
            team.portion(self.sources_of(x, y, None, 0, None)[0], None, True, batch_size=32)

    def source_of(self, x: Any, y: Any, weights: Any) -> Rows | Stream:
        """What a caller passed as data."""
        return open_source(x, y, weights, self.y_holds)

    def sources_of(
        self, x: Any, y: Any, weights: Any, validation_split: float, validation_data: Any
    ) -> tuple[Rows | Stream, Rows | Stream | None]:
        """The training and the validation data that these arguments of `fit` stand for."""
        source = self.source_of(x, y, weights)
        if validation_data is not None:
            return source, self.source_of(*keras.utils.unpack_x_y_sample_weight(validation_data))
        return self._split(source, validation_split) if validation_split else (source, None)

    def held_out(self, rows: Rows, share: float) -> np.ndarray:
        """A mask of the rows that `validation_split` takes."""
        indices = np.zeros(len(rows), int)
        if rows.labels is not None:
            indices = to_indices(rows.labels, find_classes(rows.labels))
        seed = self.random_seed if self.split_seed is None else self.split_seed
        return stratified_holdout(indices, share, seed)

    def own_runner(self, phase: str) -> Any:
        """What runs the batches of a phase, if Keras's step is not to."""

    def compared(self, columns: dict[str, Any], outputs: Any) -> tuple[Any, Any]:
        """The `y_true` and `y_pred` of the compiled loss, for prepared rows and their outputs."""
        return columns.get("target", columns["clean"]), outputs

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        """This replica's loss on its own rows. Keras would divide it by the number of replicas,
        but not the terms that a subclass adds."""
        loss = super().compute_loss(x, *self.compared(x, y_pred), sample_weight, training)
        return loss * self.distribute_strategy.num_replicas_in_sync if _is_slice(x) else loss

    def _compute_loss(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A replica's gradient counts by its `share` of the rows, which is 1 if all are even."""
        loss = super()._compute_loss(x, *args, **kwargs)
        if not _is_slice(x):
            return loss
        loss = x["share"] * loss + ops.stop_gradient((1 - x["share"]) * loss)
        return loss / self.distribute_strategy.num_replicas_in_sync

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: dict[Any, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | list[int] = 1,
    ) -> keras.callbacks.History:
        """Keras's `fit`. `y` holds labels, and `validation_split` is random and stratified."""
        self._assert_compile_called("fit")
        check_count("epochs", epochs, minimum=0)
        batch_size = check_count("batch_size", 32 if batch_size is None else batch_size)
        team = Team.of(self)
        team.agree_on_seed()
        source, held_out = self.sources_of(x, y, sample_weight, validation_split, validation_data)
        training = self._begin(team, source, steps_per_epoch, batch_size, class_weight)
        checking = validation = None
        if held_out is not None:
            size = validation_batch_size or batch_size
            checking = team.portion(held_out, validation_steps, False, size)
            validation, _ = checking.prepared.feed(checking.batch_size, shuffle=False)
        feed, self.targets = training.prepared.feed(training.batch_size, bool(shuffle))

        callbacks = self._callback_list(team, callbacks, True, verbose, epochs, feed.planned_steps)
        train = team.make_pass("train", callbacks, training)
        test = team.make_pass("test", callbacks, checking or training)
        scheduled = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        scheduled = scheduled if isinstance(scheduled, CosineAdam) else None
        self.stop_training, self.survey = False, training.prepared.survey
        logs = None
        try:
            callbacks.on_train_begin()
            first = team.start_together(first_epoch(self, initial_epoch))
            generator = self._reseed(team)
            for epoch in range(first, epochs):
                callbacks.on_epoch_begin(epoch)
                if scheduled:
                    scheduled.plan(epoch, epochs, team.most(feed.steps))
                logs = train(feed.epoch(generator))
                team.average_statistics(train)
                if validation is not None and self._should_eval(epoch, validation_freq):
                    results = self._test(test, validation, callbacks)
                    logs |= {f"val_{name}": value for name, value in results.items()}
                end_epoch(callbacks, epoch, logs)
                if team.most(self.stop_training):
                    break
            if logs is not None:
                self.optimizer.finalize_variable_values(self.trainable_weights)
            if not all(np.isfinite(weight.numpy()).all() for weight in self.trainable_weights):
                raise DivergenceError("the last step made a weight NaN or infinite")
            callbacks.on_train_end(logs)
            self.settle()
        finally:
            if scheduled:
                scheduled.hold()
            self._release()
        return self.history

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """Keras's `evaluate`. Targets are shifted among the given rows, in input space, so the
        loss depends on the weights and these rows alone, whatever refreshes have happened."""
        self._assert_compile_called("evaluate")
        source = self.source_of(x, y, sample_weight)
        team = Team.of(self)
        portion = team.portion(source, steps, False, batch_size or 32)
        feed, _ = portion.prepared.feed(portion.batch_size, shuffle=False)
        callbacks = self._callback_list(team, callbacks, False, verbose, 1, feed.planned_steps)
        test = team.make_pass("test", callbacks, portion)
        try:
            logs = self._test(test, feed, callbacks)
        finally:
            test.release()
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: dict[Any, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """One step, on targets shifted within the batch. Call `adapt` on all the data first."""
        self._assert_compile_called("train_on_batch")
        rows = self.source_of(x, y, sample_weight)
        if isinstance(rows, Stream):
            raise ValueError("`train_on_batch` takes one batch. Pass a data set to `fit`.")
        team = Team.of(self)
        portion = self._begin(team, rows, None, len(rows), class_weight)
        feed, _ = portion.prepared.feed(len(rows), shuffle=False)
        train = team.make_pass("train", keras.callbacks.CallbackList(), portion)
        self.stop_training = False
        try:
            logs = train(feed.epoch(np.random.default_rng(0)))
            team.average_statistics(train)
        finally:
            train.release()
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        return self.evaluate(x, y, len(x), 0, sample_weight, return_dict=return_dict)

    def _begin(
        self, team: Team, source: Any, steps: int | None, batch_size: int, class_weight: Any
    ) -> Portion:
        """Surveys the training data, and builds the model and its optimizer if they need it."""
        with team.scope():
            portion = team.portion(source, steps, True, batch_size)
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_variables)
        if class_weight is not None:
            portion.prepared.weigh_classes(class_weight)
        return portion

    def _test(self, test: Pass, feed: Any, callbacks: Any) -> dict[str, float]:
        self.stop_evaluating = False
        callbacks.on_test_begin()
        logs = test(feed.epoch(None))
        callbacks.on_test_end(logs)
        return logs

    def _split(self, source: Rows | Stream, share: float) -> tuple[Rows, Rows]:
        if isinstance(source, Stream) or not 0 < share < 1:
            raise ValueError(
                "`validation_split` must lie between 0 and 1, and needs arrays: with a data set, "
                f"pass `validation_data`. Received: validation_split={share}"
            )
        if isinstance(source.x, np.ndarray):  # now, while rows still have the caller's numbers
            self.learn_layout(source.x, None)
            self.features(source.x)
        held = self.held_out(source, share)
        if not held.any():
            raise ValueError(f"{len(source)} rows are too few for validation_split={share}.")
        return source.take(np.flatnonzero(~held)), source.take(np.flatnonzero(held))

    def _callback_list(
        self, team: Team, callbacks: Any, history: bool, verbose: Any, epochs: int, steps: int
    ) -> Any:
        if isinstance(callbacks, keras.callbacks.CallbackList):
            return callbacks
        callbacks, verbose = team.callbacks(callbacks, verbose)
        return keras.callbacks.CallbackList(
            callbacks, history, verbose != 0, self, verbose=verbose, epochs=epochs, steps=steps
        )

    def is_tunable(self, phase: str) -> bool:
        # A subclass's own step may return logs that no metric holds.
        own_step = getattr(type(self), f"{phase}_step") is not getattr(Trainer, f"{phase}_step")
        return self.tuned and not self.run_eagerly and not own_step

    def _release(self) -> None:
        """No training row outlives `fit`."""
        self.targets = self.survey = None
        for runner in vars(self._runners).values():
            runner.release()

    def _reseed(self, team: Team) -> np.random.Generator:
        """Seeds the shuffle, and each random layer without a seed of its own, from the model's
        seed and the steps taken so far, so that a second `fit` draws anew."""
        steps = int(self.optimizer.iterations.numpy())
        generator = np.random.default_rng([self.random_seed, steps])
        for layer in self._flatten_layers():
            if hasattr(layer, "seed_generator") and getattr(layer, "seed", 0) in (
                None,
                self.random_seed,
            ):
                team.seed(layer.seed_generator.state, int(generator.integers(2**30)))
        return generator


def _is_slice(x: Any) -> bool:
    """Whether `x` is one replica's part of a batch."""
    return isinstance(x, dict) and "share" in x


def first_epoch(model: Any, otherwise: int) -> int:
    """Where `BackupAndRestore` resumes training, which must not outlive this call."""
    first, model._initial_epoch = getattr(model, "_initial_epoch", None) or otherwise, None
    return first


def end_epoch(callbacks: Any, epoch: int, logs: dict[str, float]) -> None:
    """Lets callbacks that add to the logs go first, so that loggers see what they add."""
    for callback in sorted(callbacks.callbacks, key=lambda c: not getattr(c, "adds_logs", False)):
        callback.on_epoch_end(epoch, logs)
