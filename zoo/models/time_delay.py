"""The focused time-delay network."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count
from aezoo.models.series_model import SeriesModel, check_delays


@keras.saving.register_keras_serializable("aezoo")
class TimeDelay(SeriesModel):
    """Predicts a series from its own past: `y(t) = f(y(t − 1), …, y(t − d))`.

    `fit`, `evaluate` and `predict` take the series, oldest first, and work on its steps from
    `window` on. `validation_split` holds out the latest.

    Args:
        delays: How many past steps to read, or a list of which, such as `[1, 2, 12]`.
        hidden_units: As in `MLP`.
        detrend: Whether values count from the mean of their window. That removes a linear trend,
            and lets forecasts leave the training range.
        **kwargs: `activation`, `standardize`, `weight_decay`, `noise` and `seed`, as in `MLP`.

    >>> from aezoo.training import fit_levenberg_marquardt
    >>> series = np.sin(np.arange(100) * np.pi / 6) + np.arange(100) / 2
    >>> model = TimeDelay(4, [3], detrend=True, seed=0)
    >>> _ = fit_levenberg_marquardt(model, series, verbose=0)
    >>> [round(float(value), 1) for value in model.forecast(series, 3)]
    [50.9, 51.0, 51.0]
    """

    def __init__(
        self,
        delays: int | Sequence[int],
        hidden_units: Sequence[int] | str = "auto",
        *,
        detrend: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(hidden_units, detrend, **kwargs)
        self.delays = self.output_delays = check_delays("delays", delays)
        self._check_detrend()

    def windows(self, series: Any, y: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the network and its exports read, and the step that follows each."""
        if y is not None and y is not series and not np.array_equal(y, series):
            raise ValueError(
                "A TimeDelay network predicts the series itself, so leave out `y`. To predict "
                "another series from this one, use `NARX(input_delays, output_delays=0)`."
            )
        found = self._read(series, "the series")
        return self._cut(found.channels, found, "the series")

    def features(self, x: Any, name: str = "x") -> Any:
        return super().features(x if self._is_cut(x) else self.windows(x)[0], name)

    def forecast(self, series: Any, steps: int = 1) -> np.ndarray:
        """The `steps` values after the end of `series`, each predicted from those before it."""
        self.check_fitted()
        past = self._read(series, "the series").channels
        self._check_history(len(past), "the series")
        values = np.pad(past[-self.window :], [(0, check_count("steps", steps)), (0, 0)])
        return self._closed_loop(values, self.window)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "delays": list(self.delays)}
