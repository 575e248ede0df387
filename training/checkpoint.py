"""A checkpoint that a kill at any moment leaves whole."""

import json
import time
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from aezoo.files import new_file

_SECONDS_BETWEEN = 3.0


class Checkpoint(keras.callbacks.Callback):
    """Every few seconds, at an epoch's end, replaces one file with all that resuming needs.

    Keras's `BackupAndRestore` writes two files in place, in every epoch, and forgets the history.

    Args:
        identity: JSON-able facts about the job. A checkpoint of another job is refused.

    Attributes:
        history: The logs of all epochs, from before the interruption too.
        epochs_done: Where training stands.
    """

    chief_only = True

    def __init__(self, path: Path, identity: dict[str, Any], resume: bool) -> None:
        super().__init__()
        self.path, self.identity = path, json.loads(json.dumps(identity))
        self.history: dict[str, list[float]] = {}
        self.epochs_done = 0
        self._values: list[np.ndarray] = []
        if resume and path.exists():
            self._read()

    def _read(self) -> None:
        try:
            with np.load(self.path) as stored:
                facts = json.loads(stored["facts"].item())
                self._values = [stored[f"arr_{index}"] for index in range(len(stored) - 1)]
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise ValueError(
                f"The checkpoint {self.path} is damaged. Train again without resuming."
            ) from error
        changed = [
            key for key, value in self.identity.items() if facts["identity"].get(key) != value
        ]
        if changed:
            raise ValueError(
                f"The interrupted run differs from this one in: {', '.join(changed)}. Resume with "
                "the same data and options, or train again without resuming."
            )
        self.history, self.epochs_done = facts["history"], facts["epochs_done"]

    def _variables(self) -> list[Any]:
        return [*self.model.weights, *self.model.optimizer.variables]

    def on_train_begin(self, logs: Any = None) -> None:
        self._saved_at = time.monotonic()
        if self._values:
            for variable, value in zip(self._variables(), self._values, strict=True):
                variable.assign(value)
            self.model._initial_epoch = self.epochs_done  # as Keras's `BackupAndRestore` does

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epochs_done = epoch + 1
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)
        last = self.epochs_done == self.params["epochs"]
        if last or epoch == 0 or time.monotonic() - self._saved_at > _SECONDS_BETWEEN:
            facts = {name: getattr(self, name) for name in ("identity", "history", "epochs_done")}
            with new_file(self.path, overwrite=True) as draft:
                np.savez(draft, *(v.numpy() for v in self._variables()), facts=json.dumps(facts))
            self._saved_at = time.monotonic()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
