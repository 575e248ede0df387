"""Layers for windows of `(time, channels)` values, whose last step is the newest."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.layers.scaling import MAX_DEVIATIONS, Scaling


def levels(windows: Any, channels: int) -> Any:
    """Each window's mean in its last so many channels."""
    return ops.mean(ops.cast(windows, "float32")[:, :, -channels:], axis=1)


@keras.saving.register_keras_serializable("aezoo")
class Taps(keras.layers.Layer):
    """A tapped delay line: picks values out of each window, and puts them in one row.

    Args:
        delays: For each channel, how many steps before the window's end to read. 1 is its last.
    """

    def __init__(self, delays: Sequence[Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delays = tuple(map(tuple, delays))

    def call(self, inputs: Any) -> Any:
        steps, channels = inputs.shape[1:]
        flat = ops.reshape(inputs, (-1, steps * channels))
        places = sorted(
            (steps - delay) * channels + channel
            for channel, delays in enumerate(self.delays)
            for delay in delays
        )
        return flat if len(places) == steps * channels else ops.take(flat, places, axis=1)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], sum(map(len, self.delays)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "delays": list(map(list, self.delays))}


@keras.saving.register_keras_serializable("aezoo")
class DetrendedScaling(Scaling):
    """`Scaling`, after the last `channels` channels have had their window's mean subtracted."""

    def __init__(
        self, value_range: tuple[float, float] | None = None, channels: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(value_range, **{**kwargs, "per_channel": True})
        self.channels = channels

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self._window = tuple(input_shape[1:])

    def _detrended(self, windows: Any) -> Any:
        others = self._window[1] - self.channels
        means = ops.pad(levels(windows, self.channels), [[0, 0], [others, 0]])
        return ops.cast(windows, "float32") - ops.expand_dims(means, 1)

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        windows = self._detrended(values.reshape(-1, *self._window))
        values = ops.convert_to_numpy(windows).reshape(values.shape)
        ends = np.stack([values.min(axis=0), values.max(axis=0)])
        self.low.assign(ends[0])
        self.high.assign(ends[1])
        return super().learn(values, ends)

    def call(self, inputs: Any) -> Any:
        return super().call(self._detrended(inputs))

    def outside(self, inputs: Any) -> Any:
        """A window's level is no matter, so the range is that of the detrended values."""
        return super().outside(self._detrended(inputs))

    def scaled_ends(self, shape: tuple[int, ...]) -> tuple[float, float]:
        low, high = self.value_range or (-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return low, high

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "channels": self.channels}
