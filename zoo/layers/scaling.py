"""Scaling per channel, learned from the training data and kept in the model."""

from typing import Any

import keras
import numpy as np
from keras import ops

MAX_DEVIATIONS = 8.0
"""Standardized training values stay within ± this, so that a rare spike can't rule the loss."""


@keras.saving.register_keras_serializable("aezoo")
class Scaling(keras.layers.Layer):
    """`(x − offset) · gain`, with an offset and a gain per channel that `adapt` learns.

    A channel that was constant in training gets gain 0: the network never learned what to do
    with it, so it must not move the code.

    Args:
        value_range: `(low, high)` to map the training range onto, or `None` to standardize.
        per_channel: Whether the last axis holds channels. If not, all values scale alike.
    """

    def __init__(
        self,
        value_range: tuple[float, float] | None = None,
        per_channel: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.value_range = None if value_range is None else tuple(value_range)
        self.per_channel = per_channel

    def build(self, input_shape: Any) -> None:
        channels = input_shape[-1] if self.per_channel else 1
        width = self.unit_count(input_shape) if self.per_channel else 1
        self.offset = self.add_statistic("offset", width, 0.0)
        self.gain = self.add_statistic("gain", width, 1.0)
        self.low = self.add_statistic("low", channels, 0.0)
        self.high = self.add_statistic("high", channels, 0.0)
        self.variance = self.add_statistic("variance", None, 1.0)
        self.rows_seen = self.add_statistic("rows_seen", None, 0.0)

    def unit_count(self, input_shape: Any) -> int:
        """How many values get an offset and a gain of their own."""
        return self.compute_output_shape(input_shape)[-1]

    def add_statistic(self, name: str, size: int | None, value: float) -> Any:
        return self.add_weight(
            shape=() if size is None else (size,),
            initializer=keras.initializers.Constant(value),
            trainable=False,
            autocast=False,
            name=name,
        )

    @property
    def adapted(self) -> bool:
        return self.built and float(self.rows_seen.numpy()) > 0

    @property
    def kept_share(self) -> float:
        """The share of the training rows' variance that the output holds."""
        return 1.0

    def discarded(self, inputs: Any) -> Any:
        """What the output leaves out of each row, as an addition to its mean squared error."""
        return 0.0

    def is_idle(self, weight: Any) -> bool:
        """Whether `weight` is one that does nothing, and so has no say in a code space's name."""
        return False

    def impulse_share(self, sample: np.ndarray) -> float:
        """The share of these rows' numbers that are ruled out, if that is so in many columns."""
        return 0.0

    def adapt(self, sample: np.ndarray, extremes: np.ndarray | None = None) -> None:
        """Learns the scaling.

        Args:
            sample: Training rows.
            extremes: Two rows with the least and the greatest value of each element, where
                `sample` is only part of the training data.
        """
        if not self.built:
            self.build((None, *sample.shape[1:]))
        self.learn_ends_and_gain(sample, extremes)
        self.variance.assign(ops.mean(ops.var(self.call(sample), axis=0)))
        self.rows_seen.assign(len(sample))

    def learn_ends_and_gain(self, sample: np.ndarray, extremes: np.ndarray | None) -> None:
        channels = self.low.shape[0]
        values = np.asarray(sample, "float32").reshape(-1, channels)
        ends = values if extremes is None else extremes.reshape(-1, channels)
        ends = np.nan_to_num(np.stack([np.fmin.reduce(ends), np.fmax.reduce(ends)]).astype("f4"))
        self.low.assign(ends[0])
        self.high.assign(ends[1])
        offset, gain = self.learn(values, ends)
        self.offset.assign(offset)
        self.gain.assign(gain)

    def cover(self, x: np.ndarray) -> None:
        """Widens the range that `outside` knows to more training rows. The scaling stays."""
        values = x.reshape(-1, self.low.shape[0])
        self.low.assign(np.fmin(self.low.numpy(), np.fmin.reduce(values)))
        self.high.assign(np.fmax(self.high.numpy(), np.fmax.reduce(values)))

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The offset and gain for `(n, channels)` values with the given `(2, channels)` ends."""
        low, high = ends.astype("float64")
        if self.value_range is None:
            offset = values.mean(axis=0, dtype="float64")
            reach = np.maximum(high - offset, offset - low)
            spread = np.maximum(values.std(axis=0, dtype="float64"), reach / MAX_DEVIATIONS)
        else:
            bottom, top = self.value_range
            spread = (high - low) / (top - bottom)
            offset = low - bottom * spread
        varies = (high > low) & (spread > 1e-30)
        return np.where(varies, offset, low), varies / np.where(varies, spread, 1.0)

    def call(self, inputs: Any) -> Any:
        return (ops.cast(inputs, "float32") - self.offset) * self.gain

    def invert(self, scaled: Any) -> Any:
        """Scaled values back in the input's shape and units."""
        return ops.divide_no_nan(ops.cast(scaled, "float32"), self.gain) + self.offset

    def outside(self, inputs: Any) -> Any:
        """For each row, whether any of its values lies outside the range seen in training."""
        inputs = ops.cast(inputs, "float32")
        beyond = ops.logical_or(inputs < self.low, inputs > self.high)
        return ops.any(beyond, axis=tuple(range(1, len(inputs.shape))))

    def scaled_ends(self, shape: tuple[int, ...]) -> tuple[float, float]:
        """About the least and the greatest scaled value of training rows of `shape`."""
        ends = [np.broadcast_to(end.numpy(), shape) for end in (self.low, self.high)]
        scaled = ops.convert_to_numpy(self(np.stack(ends)))
        return float(scaled.min()), float(scaled.max())

    def compute_output_shape(self, input_shape: Any) -> Any:
        return tuple(input_shape)

    def get_config(self) -> dict[str, Any]:
        config = {"value_range": self.value_range, "per_channel": self.per_channel}
        return {**super().get_config(), **config}


@keras.saving.register_keras_serializable("aezoo")
class NoScaling(Scaling):
    """Leaves values as they are, and learns only their range and variance."""

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(ends.shape[1]), np.ones(ends.shape[1])
