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

    @property
    def window(self) -> int:
        """How many steps a prediction looks back."""
        return max((*self.input_delays, *self.output_delays))

    def windows(self, *series: Any) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _read(self, series: Any, name: str) -> Series:
        """Columns are matched by the names that they had in training."""
        found = as_series(series, name, self.names.get(name))
        if not self.built:
            self.names.setdefault(name, found.names)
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

    def sources_of(
        self, x: Any, y: Any, weights: Any, validation_split: float, validation_data: Any
    ) -> Any:
        if isinstance(validation_data, list) and np.isscalar(validation_data[0]):
            validation_data = np.asarray(validation_data)
        return super().sources_of(x, y, weights, validation_split, validation_data)

    def learn_layout(self, x: Any, labels: np.ndarray | None) -> None:
        if np.ndim(x) != 3:
            raise ValueError(
                f"A data set must yield windows of (batch, time, channels), not {np.shape(x)}. "
                "Make it of `series[:, None]`, or pass the series itself."
            )
        super().learn_layout(x, labels)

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

    def _check_detrend(self) -> None:
        if self.detrend and (self.window < 2 or not self.output_delays):
            raise ValueError(
                "`detrend` counts from the mean of the past outputs in a window, so it needs "
                "delayed outputs, and a longest delay of at least 2."
            )

    def code_facts(self) -> dict[str, Any]:
        """The window's channels in order, with names where there were any."""
        fed_back = self.code_dim * bool(self.output_delays)
        inputs = self.names.get("inputs") or [None] * (self.feature_shape[1] - fed_back)
        outputs = self.names.get("outputs") or self.names.get("the series")
        channels = [("input", name, self.input_delays) for name in inputs]
        channels += [("output", n, self.output_delays) for n in outputs or [None] * fed_back]
        return {
            **super().code_facts(),
            "targets": outputs,
            "channels": [
                {"role": role, "name": name, "delays": list(delays)}
                for role, name, delays in channels[: self.feature_shape[1]]
            ],
        }

    def get_config(self) -> dict[str, Any]:
        config = {k: v for k, v in super().get_config().items() if k not in _SETTLED}
        return {**config, "detrend": self.detrend}
