"""A progress bar over the epochs of each `fit`."""

from typing import Any

import keras
from rich import progress

from aezoo_cli.app import err


class ProgressBar(keras.callbacks.Callback):
    """Use it as a context manager too, so that an error gives the terminal back."""

    tolerates_runs = True

    def __enter__(self) -> "ProgressBar":
        self._bar: progress.Progress | None = None
        return self

    def __exit__(self, *error: Any) -> None:
        self.on_train_end()

    def on_train_begin(self, logs: Any = None) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=err,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("Training", total=self.params["epochs"])
        self._bar.start()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._bar is not None:
            text = f"Epoch {self._epoch + 1}/{self.params['epochs']}, loss {logs['loss']:.4f}"
            done = self._epoch + (batch + 1) / self.params["steps"]
            self._bar.update(self._task, completed=done, description=text)

    def on_train_end(self, logs: Any = None) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
