"""What the networks that predict the next step of a series share."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from aezoo.arguments import check_choice, check_count, check_sizes
from aezoo.fitting.sources import Rows, Stream, is_stream
from aezoo.layers import DetrendedScaling, Scaling, Taps
from aezoo.models.mlp import MLP
from aezoo.series import Series, as_series, windows_of

_LONGEST_DELAY = 100_000
_SETTLED = ("coding", "input_kind", "log")


def check_delays(name: str, delays: Any, minimum: int = 1) -> tuple[int, ...]:
    """The delays that a count or a list stands for."""
    if isinstance(delays, Integral):
        delays = range(1, min(check_count(name, delays, minimum), _LONGEST_DELAY + 1) + 1)
    delays = tuple(sorted(set(check_sizes(name, delays))))
    if len(delays) < minimum or max(delays, default=0) > _LONGEST_DELAY:
        raise ValueError(f"`{name}` must hold delays from 1 to {_LONGEST_DELAY:,}.")
    return delays


class SeriesModel(MLP):
    """An MLP whose rows are windows: the `(time, channels)` values before the step to predict.

    Any outside inputs are a window's first channels, and the predicted series its last. Wherever a
    series is taken, so are windows that are cut already, with their targets as `y`.
    """

    input_delays: tuple[int, ...] = ()
    output_delays: tuple[int, ...] = ()

    def __init__(self, hidden_units: Any, detrend: bool, **kwargs: Any) -> None:
        if settled := set(_SETTLED) & set(kwargs):
            raise ValueError(f"A {type(self).__name__} predicts series, and takes no {settled}.")
        super().__init__(hidden_units, input_kind="sequence", **kwargs)
        self.detrend = check_choice("detrend", detrend, (True, False))
        self._layout.names = {}

    @property
    def window(self) -> int:
        """How many steps a prediction looks back."""
        return max((*self.input_delays, *self.output_delays))

    def windows(self, *series: Any) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _read(self, series: Any, name: str) -> Series:
        """Columns are matched by the names that they had in training."""
        names = self._layout.chosen["names"].get(name) if self.built else None
        found = as_series(series, name, names)
        if not self.built:
            self._layout.names.setdefault(name, found.names)
            return found
        needed = self.code_dim
        if name == "inputs":
            needed = self.feature_shape[1] - self.code_dim * bool(self.output_delays)
        if found.channels.shape[1] != needed:
            raise ValueError(
                f"{name} has {found.channels.shape[1]} channels, but the model was trained on "
                f"{needed}. A series is (time,) or (time, channels)."
            )
        return found

    def _cut(self, values: np.ndarray, targets: Series, name: str) -> tuple[np.ndarray, np.ndarray]:
        return windows_of(values, self.window, name), targets.values[self.window :]

    def source_of(self, x: Any, y: Any, weights: Any) -> Rows | Stream:
        if not self._is_cut(x):
            x, y = self.windows(x, y)
            if weights is not None and len(weights) == len(x) + self.window:
                weights = np.asarray(weights)[self.window :]
        return super().source_of(x, y, weights)

    @staticmethod
    def _is_cut(x: Any) -> bool:
        return is_stream(x) or np.ndim(x) == 3

    def held_out(self, rows: Rows, share: float) -> np.ndarray:
        """The latest steps."""
        return np.arange(len(rows)) >= max(1, len(rows) - math.floor(share * len(rows)))

    def learn_statistics(self, survey: Any) -> None:
        if not self.built:
            self._layout.outputs = math.prod(survey.sample.targets.shape[1:])
            steps, channels = self.feature_shape
            inputs = channels - self._layout.outputs * bool(self.output_delays)
            if steps != self.window or inputs < 0 or bool(inputs) != bool(self.input_delays):
                raise ValueError(
                    f"Windows of shape {self.feature_shape} don't fit delays of up to "
                    f"{self.window} and {self._layout.outputs} targets. Pass the series itself."
                )
        super().learn_statistics(survey)

    def choose(self, inputs: int, outputs: int, rows: Rows) -> dict[str, Any]:
        return {**super().choose(inputs, outputs, rows), "names": self._layout.names}

    def _outputs(self) -> int:
        return math.prod(self.target_shape) if self._layout.chosen else self._layout.outputs

    def make_scaling(self) -> Scaling:
        if self.detrend:
            return DetrendedScaling(self._value_range, self._outputs())
        return Scaling(self._value_range)

    def make_flattening(self) -> list[Any]:
        fed_back = self._outputs() * bool(self.output_delays)
        inputs = self.feature_shape[1] - fed_back
        return [Taps([self.input_delays] * inputs + [self.output_delays] * fed_back)]

    def _closed_loop(self, values: np.ndarray, known: int) -> np.ndarray:
        """Fills in the predicted channels of `values` from step `known` on, and returns those."""
        predict, found = self.answering("code_of"), np.empty((len(values), self.code_dim), "f4")
        for step in range(known, len(values)):
            found[step] = predict(values[None, step - self.window : step])[0]
            if self.output_delays:
                values[step, -self.code_dim :] = found[step]
        return found[known:].reshape(-1, *self.target_shape)

    def _check_history(self, steps: int, name: str) -> None:
        if steps < self.window:
            raise ValueError(
                f"{name} has {steps} steps, but the longest delay is {self.window}. Pass at "
                "least that many."
            )

    def get_config(self) -> dict[str, Any]:
        config = {k: v for k, v in super().get_config().items() if k not in _SETTLED}
        return {**config, "detrend": self.detrend}
