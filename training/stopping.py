"""The callback that ends training at an error goal, a small gradient or a stall."""

import math
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count, check_number


class StopWhen(keras.callbacks.Callback):
    """Ends training as soon as one of the rules given holds. It works in any `fit`.

    To stop when the validation loss rises, and to get the best weights back, use Keras's
    `EarlyStopping`.

    Args:
        goal: Stop once `monitor` is at most this, or for an accuracy or the like at least this.
            The loss of the zoo's models is in scaled units; an `MLP`'s metrics are in the targets'.
        gradient_norm: Stop once the length of the loss's gradient on all rows is at most this.
        stall: Stop once `patience` epochs have improved `monitor` by no more than this share.
        monitor: The name of a logged value.
        data: `(x, y)` to find the gradient on. Only `model.fit` needs it, since the second-order
            methods log the norm anyway.

    Attributes:
        reason: "goal", "gradient_norm" or "stall", or `None` if no rule ended the last training.

    >>> from aezoo.training import fit_levenberg_marquardt
    >>> stop = StopWhen(goal=1e-3, stall=0.01)
    >>> x = np.linspace(0, 6, 50)[:, None]
    >>> model = aezoo.MLP([6], seed=0)
    >>> _ = fit_levenberg_marquardt(model, x, np.sin(x), callbacks=[stop], verbose=0)
    >>> stop.reason
    'goal'
    """

    adds_logs = True

    def __init__(
        self,
        goal: float | None = None,
        gradient_norm: float | None = None,
        stall: float | None = None,
        patience: int = 10,
        monitor: str = "loss",
        data: Any = None,
    ) -> None:
        super().__init__()
        if goal is None and gradient_norm is None and stall is None:
            raise ValueError("Say when to stop: `goal`, `gradient_norm` or `stall`.")
        self.goal = goal if goal is None else check_number("goal", goal)
        self.gradient_norm = gradient_norm and check_number("gradient_norm", gradient_norm)
        self.stall = stall and check_number("stall", stall, maximum=1)
        self.patience = check_count("patience", patience)
        self.monitor, self.data = monitor, data
        self.reason: str | None = None

    def on_train_begin(self, logs: Any = None) -> None:
        self.reason, self._bests = None, [math.inf]
        self._gradient: Any = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.monitor not in logs:
            # With `validation_freq`, only some epochs have validation values.
            if self.monitor.startswith("val_") and self.monitor[4:] in logs:
                return
            raise ValueError(
                f"`monitor` must be one of the logged values, {', '.join(logs)}. "
                f"Received: monitor={self.monitor!r}"
            )
        sign = -1 if self._rises() else 1
        value = sign * float(logs[self.monitor])
        self._bests = [*self._bests, min(self._bests[-1], value)][-self.patience - 1 :]
        before, best = self._bests[0], self._bests[-1]
        if self.gradient_norm is not None and "gradient_norm" not in logs:
            logs["gradient_norm"] = self._measured_norm()
        if self.goal is not None and value <= sign * self.goal:
            self.reason = "goal"
        elif self.gradient_norm is not None and logs["gradient_norm"] <= self.gradient_norm:
            self.reason = "gradient_norm"
        elif self.stall is not None and before < math.inf:
            self.reason = "stall" if before - best <= self.stall * abs(before) else None
        self.model.stop_training = self.model.stop_training or self.reason is not None

    def on_train_end(self, logs: Any = None) -> None:
        self._gradient = None
        if len(self._bests) == 1 and logs:
            raise ValueError(f"`{self.monitor}` was never logged. Pass validation data to `fit`.")

    def _rises(self) -> bool:
        """Whether higher is better, as Keras's metrics say of themselves."""
        name = self.monitor.removeprefix("val_")
        metrics = [m for each in self.model.metrics for m in getattr(each, "metrics", [each])]
        directions = [getattr(m, "_direction", None) for m in metrics if m.name == name]
        return name == "log_evidence" or "up" in directions

    def _measured_norm(self) -> float:
        if self.data is None:
            raise ValueError(
                "`model.fit` sees one batch at a time, so it has no gradient on all rows. Pass "
                "them as `StopWhen(gradient_norm=..., data=(x, y))`."
            )
        if self._gradient is None:
            from aezoo.training.second_order import fitting  # imports TensorFlow

            fitting.check_descends(self.model)
            data = keras.utils.unpack_x_y_sample_weight(self.data)
            self._gradient = (
                fitting.Objective(self.model),
                fitting.open_examples(self.model, *data)[0],
            )
        objective, examples = self._gradient
        return float(np.linalg.norm(objective(examples, objective.weights())[1]))
