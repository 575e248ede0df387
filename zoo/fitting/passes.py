"""One pass over a feed, in runs of as many batches as the callbacks allow."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import keras

from aezoo.fitting.feeds import Block

_RUN_SECONDS = 0.25
"""Long enough to hide the cost of a call; short enough for progress bars and Ctrl-C."""

_DIVERGED = 1e9
"""Inputs are scaled to about 1, so no sound model has a loss near this."""

Run = tuple[int, tuple]
"""A number of steps, and the runner's arguments for them."""


class DivergenceError(RuntimeError):
    """Training reached a loss or weights that are NaN, infinite or absurdly large."""

    def __init__(self, symptom: str) -> None:
        super().__init__(symptom)
        self.symptom = symptom

    def __str__(self) -> str:
        return (
            f"Training diverged: {self.symptom}. Lower the learning rate, or check the loss and "
            "the sample weights, and start again from a new model or a checkpoint."
        )


def needs_every_batch(callback: keras.callbacks.Callback, phase: str) -> bool:
    """Whether `callback` must hear of each batch, rather than of each run of batches.

    A callback of your own that only shows progress can say so with `tolerates_runs = True`.
    """
    known = keras.callbacks
    if type(callback) in (known.ModelCheckpoint, known.BackupAndRestore):
        return phase == "train" and callback.save_freq != "epoch"
    if type(callback) is known.TensorBoard:
        return callback.update_freq != "epoch" or callback._should_trace
    if type(callback) in (known.ProgbarLogger, known.TerminateOnNaN):
        return False
    prefixes = ["on_train_batch", "on_batch"] if phase == "train" else ["on_test_batch"]
    hooks = [f"{prefix}_{end}" for prefix in prefixes for end in ("begin", "end")]
    return not getattr(callback, "tolerates_runs", False) and any(
        getattr(getattr(callback, hook), "__func__", None) is not getattr(known.Callback, hook)
        for hook in hooks
    )


class Pass:
    """Runs epochs of one phase, "train" or "test", and tells the callbacks of their batches."""

    def __init__(self, model: Any, runner: Any, callbacks: Any, phase: str) -> None:
        self._model, self._runner, self._phase = model, runner, phase
        # Called directly: a `CallbackList` would hand each call to a thread of its own.
        self._callbacks = callbacks.callbacks
        self._paced = not any(needs_every_batch(each, phase) for each in self._callbacks)
        self._run_steps = model.steps_per_execution
        self._stop_flag = "stop_training" if phase == "train" else "stop_evaluating"

    @property
    def _stopped(self) -> bool:
        return getattr(self._model, self._stop_flag)

    @_stopped.setter
    def _stopped(self, value: bool) -> None:
        setattr(self._model, self._stop_flag, value)

    def __call__(self, blocks: Iterable[Block]) -> dict[str, float]:
        """The logs after the last batch, which span the pass."""
        getattr(self._runner, "reset_metrics", self._model.reset_metrics)()
        logs, done = None, 0
        for steps, arguments in self._runs(blocks):
            self._tell("begin", done, {})
            logs = self._run(steps, arguments)
            done += steps
            self._tell("end", done - 1, dict(logs))
        if hasattr(self._runner, "finish"):
            self._runner.finish()
        return logs or {name: float(v) for name, v in self._model.get_metrics_result().items()}

    def release(self) -> None:
        self._runner.release()

    def _runs(self, blocks: Iterable[Block]) -> Iterator[Run]:
        for block in blocks:
            start = 0
            while start < block.steps:
                steps = min(self._run_steps, block.steps - start)
                yield steps, (block, start, start + steps)
                start += steps
                if self._stopped:
                    return

    def _run(self, steps: int, arguments: tuple) -> dict[str, float]:
        began = time.perf_counter()
        logs = self._runner(*arguments)
        if self._paced:
            self._run_steps = int(steps * _RUN_SECONDS / (time.perf_counter() - began)) + 1
        if self._phase == "train" and not abs(logs.get("loss", 0)) < _DIVERGED:
            raise DivergenceError(f"the loss became {logs['loss']:.3g}")
        return logs

    def _tell(self, end: str, batch: int, logs: dict[str, float]) -> None:
        for callback in self._callbacks:
            getattr(callback, f"on_{self._phase}_batch_{end}")(batch, logs)
