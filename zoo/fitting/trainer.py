"""`compile`, `fit` and `evaluate` for the zoo's models."""

from types import SimpleNamespace
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count
from aezoo.fitting.passes import DivergenceError, Pass
from aezoo.fitting.plain import PlainRunner
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import Rows, Stream, open_source
from aezoo.fitting.survey import Survey
from aezoo.fitting.targets import Targets
from aezoo.labels import find_classes, stratified_holdout, to_indices
from aezoo.losses import PerRow
from aezoo.optimizers import CosineAdam


class Trainer(keras.Model):
    """Keras's training interface, over data that is scaled and given targets beforehand.

    Attributes:
        targets: During `fit`, the shifted targets that `RefreshTargets` refreshes.
        survey: During `fit`, what is known of the training data.
    """

    y_holds = "either"
    """One of "labels", "targets", or "either": targets if `y` is shaped like `x`, else labels."""

    default_loss = "mse"
    skips_unlabeled = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.targets: Targets | None = None
        self.survey: Survey | None = None
        self.keep_metrics = False
        self._initial_epoch: int | None = None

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
        Prepared(self, open_source(x, y, None, self.y_holds), None, training=True)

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
        source = open_source(x, y, sample_weight, self.y_holds)
        held_out = None
        if validation_data is not None:
            val_x, val_y, val_weights = keras.utils.unpack_x_y_sample_weight(validation_data)
            held_out = open_source(val_x, val_y, val_weights, self.y_holds)
        elif validation_split:
            source, held_out = self._split(source, validation_split)

        training = Prepared(self, source, steps_per_epoch, training=True)
        if class_weight is not None:
            training.weigh_classes(class_weight)
        validation = None
        if held_out is not None:
            prepared = Prepared(self, held_out, validation_steps, training=False)
            validation, _ = prepared.feed(validation_batch_size or batch_size, shuffle=False)
        feed, self.targets = training.feed(batch_size, bool(shuffle))
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)

        callbacks = self._callback_list(callbacks, True, verbose, epochs, feed.planned_steps)
        train = Pass(self, self._runner("train"), callbacks, "train")
        test = Pass(self, self._runner("test"), callbacks, "test")
        scheduled = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        scheduled = scheduled if isinstance(scheduled, CosineAdam) else None
        self.stop_training, self.survey = False, training.survey
        logs = None
        try:
            callbacks.on_train_begin()
            # `BackupAndRestore` sets `_initial_epoch`; it must not outlive this call.
            first, self._initial_epoch = self._initial_epoch or initial_epoch, None
            generator = self._reseed()
            for epoch in range(first, epochs):
                callbacks.on_epoch_begin(epoch)
                if scheduled:
                    scheduled.plan(epoch, epochs, feed.steps)
                logs = train(feed.epoch(generator))
                if validation is not None and self._should_eval(epoch, validation_freq):
                    results = self._test(test, validation, callbacks)
                    logs |= {f"val_{name}": value for name, value in results.items()}
                _end_epoch(callbacks, epoch, logs)
                if self.stop_training:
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
        source = open_source(x, y, sample_weight, self.y_holds)
        feed, _ = Prepared(self, source, steps, training=False).feed(batch_size or 32, False)
        callbacks = self._callback_list(callbacks, False, verbose, 1, feed.planned_steps)
        runner = self._runner("test")
        try:
            logs = self._test(Pass(self, runner, callbacks, "test"), feed, callbacks)
        finally:
            runner.release()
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
        rows = Rows.of(x, y, sample_weight, self.y_holds)
        prepared = Prepared(self, rows, None, training=True)
        if class_weight is not None:
            prepared.weigh_classes(class_weight)
        (block,) = prepared.feed(len(rows), shuffle=False)[0].epoch(np.random.default_rng(0))
        self.reset_metrics()
        logs = PlainRunner(self, training=True)(block, 0, 1)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        return self.evaluate(x, y, len(x), 0, sample_weight, return_dict=return_dict)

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
        indices = np.zeros(len(source), int)
        if source.labels is not None:
            indices = to_indices(source.labels, find_classes(source.labels))
        held = stratified_holdout(indices, share, self.random_seed)
        if not held.any():
            raise ValueError(f"{len(source)} rows are too few for validation_split={share}.")
        return source.take(np.flatnonzero(~held)), source.take(np.flatnonzero(held))

    def _callback_list(
        self, callbacks: Any, history: bool, verbose: Any, epochs: int, steps: int
    ) -> Any:
        if isinstance(callbacks, keras.callbacks.CallbackList):
            return callbacks
        return keras.callbacks.CallbackList(
            callbacks, history, verbose != 0, self, verbose=verbose, epochs=epochs, steps=steps
        )

    def _runner(self, phase: str) -> Any:
        tunable = keras.backend.backend() == "tensorflow" and self._distribute_strategy is None
        # A subclass's own step may return logs that no metric holds.
        own_step = getattr(type(self), f"{phase}_step") is not getattr(Trainer, f"{phase}_step")
        if not (self.tuned and tunable) or self.run_eagerly or own_step:
            return PlainRunner(self, phase == "train")
        from aezoo.fitting.tuned import TunedRunner  # imports TensorFlow

        return vars(self._runners).setdefault(phase, TunedRunner(self, phase == "train"))

    def _release(self) -> None:
        """No training row outlives `fit`."""
        self.targets = self.survey = None
        for runner in vars(self._runners).values():
            runner.release()

    def _reseed(self) -> np.random.Generator:
        """Seeds the shuffle, and each random layer without a seed of its own, from the model's
        seed and the steps taken so far, so that a second `fit` draws anew."""
        generator = np.random.default_rng([self.random_seed, int(self.optimizer.iterations)])
        for layer in self._flatten_layers():
            if hasattr(layer, "seed_generator") and getattr(layer, "seed", 0) in (
                None,
                self.random_seed,
            ):
                layer.seed_generator.state.assign([int(generator.integers(2**30)), 0])
        return generator


def _end_epoch(callbacks: Any, epoch: int, logs: dict[str, float]) -> None:
    """Lets callbacks that add to the logs go first, so that loggers see what they add."""
    for callback in sorted(callbacks.callbacks, key=lambda c: not getattr(c, "adds_logs", False)):
        callback.on_epoch_end(epoch, logs)
