"""The nonlinear autoregressive network with outside inputs."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd

from aezoo.models.series_model import SeriesModel, check_delays
from aezoo.series import Series


@keras.saving.register_keras_serializable("aezoo")
class NARX(SeriesModel):
    """Predicts a system's outputs: `y(t) = f(u(t − 1), …, u(t − m), y(t − 1), …, y(t − n))`.

    `fit(u, y)`, `evaluate(u, y)` and `predict((u, y))` run open-loop, on the true past outputs, and
    work on the steps from `window` on. `simulate` closes the loop.

    Args:
        input_delays: How many past inputs to read, or a list of which.
        output_delays: The same for the outputs. With 0, it is a time-delay network from one
            series to another.
        hidden_units, **kwargs: As in `TimeDelay`.
        detrend: As in `TimeDelay`, for the outputs alone.

    >>> from aezoo.training import fit_levenberg_marquardt
    >>> u = np.random.default_rng(0).uniform(-1, 1, 300)
    >>> y = np.zeros(300)
    >>> for t in range(1, 300):
    ...     y[t] = 0.8 * y[t - 1] + u[t - 1] ** 3
    >>> model = NARX(1, 1, [6], seed=0)
    >>> _ = fit_levenberg_marquardt(model, u[:200], y[:200], verbose=0)
    >>> bool(np.abs(model.simulate(u, y[:200]) - y[200:]).max() < 0.05)
    True
    """

    def __init__(
        self,
        input_delays: int | Sequence[int] = 2,
        output_delays: int | Sequence[int] = 2,
        hidden_units: Sequence[int] | str = "auto",
        *,
        detrend: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(hidden_units, detrend, **kwargs)
        self.input_delays = check_delays("input_delays", input_delays)
        self.output_delays = check_delays("output_delays", output_delays, minimum=0)
        self._check_detrend()

    def _pair(self, inputs: Any, outputs: Any) -> tuple[np.ndarray, Series]:
        """The channels of both, as long as the inputs, and the outputs as they came."""
        if outputs is None:
            raise ValueError("NARX needs the outputs too: `fit(u, y)`, or `predict((u, y))`.")
        u, y = self._read(inputs, "inputs"), self._read(outputs, "outputs")
        unknown = len(u.values) - len(y.values)
        if unknown < 0:
            raise ValueError(f"There are {len(u.values)} inputs, but {len(y.values)} outputs.")
        if u.times is not None and y.times is not None:
            _check_aligned(u.times, y.times)
        fed_back = [np.pad(y.channels, [(0, unknown), (0, 0)])] * bool(self.output_delays)
        return np.concatenate([u.channels, *fed_back], axis=1), y

    def windows(self, inputs: Any, outputs: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the network and its exports read, and the output that follows each."""
        values, y = self._pair(inputs, outputs)
        if len(values) != len(y.values):
            raise ValueError(f"There are {len(values)} inputs, but {len(y.values)} outputs.")
        return self._cut(values, y, "the series")

    def features(self, x: Any, name: str = "x") -> Any:
        if (
            isinstance(x, tuple | list)
            and len(x) == 2
            and (isinstance(x, tuple) or np.ndim(x[1]) == 1)
        ):
            x = self.windows(*x)[0]
        elif not self._is_cut(x) and self.output_delays:
            x = self.windows(x)[0]
        elif not self._is_cut(x):
            found = self._read(x, "inputs")
            x = self._cut(found.channels, found, "inputs")[0]
        return super().features(x, name)

    def simulate(self, inputs: Any, outputs: Any) -> np.ndarray:
        """The outputs after the known ones, in closed loop: each prediction is fed back.

        Args:
            inputs: All of them, from the start to the last step that is to be simulated.
            outputs: The known ones, from the same start. At least `window` are needed.
        """
        self.check_fitted()
        values, y = self._pair(inputs, outputs)
        self._check_history(len(y.values), "outputs")
        if len(values) == len(y.values):
            raise ValueError(
                f"All {len(values)} outputs are given, so none is left to simulate. Pass the "
                f"first ones alone, such as `y[:{self.window}]`."
            )
        return self._closed_loop(values, len(y.values))

    def get_config(self) -> dict[str, Any]:
        delays = {"input_delays": self.input_delays, "output_delays": self.output_delays}
        return {**super().get_config(), **{name: list(each) for name, each in delays.items()}}


def _check_aligned(inputs: pd.Index, outputs: pd.Index) -> None:
    if (
        inputs.dtype.kind == outputs.dtype.kind
        and (apart := inputs[: len(outputs)] != outputs).any()
    ):
        at = apart.argmax()
        raise ValueError(
            f"Row {at} of the inputs is of {inputs[at]}, but that of the outputs of {outputs[at]}. "
            "Both must start at one time, and have the same steps."
        )
