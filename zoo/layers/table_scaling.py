"""Scaling for tables: missing cells, categories, logarithms and heavy tails."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.layers.impulses import is_dirty, ruled_out, trusted_range
from aezoo.layers.logarithms import learn_logarithms, take_logarithms, undo_logarithms
from aezoo.layers.scaling import MAX_DEVIATIONS, Scaling

_UNBOUNDED = float(np.finfo("float32").max)
_WEIGHTS_WITHOUT_BOUNDS = 8
"""As formats 1 and 2 stored them."""


@keras.saving.register_keras_serializable("aezoo")
class TableScaling(Scaling):
    """Turns a table of one number per column into the values that a network reads.

    A missing number becomes its column's median, and so does one that `find_impulses` has ruled
    out. A category's index becomes a one-hot block, which is all zeros for a missing or unseen
    category. When standardizing, a column with values over `MAX_DEVIATIONS` deviations out is
    first compressed to `sign(u) · log(1 + |u|)`, where `u` is the distance from the median in
    units of the column's typical spread.

    Args:
        value_range: As in `Scaling`.
        categories: For each column its number of categories, or 0 if it holds numbers. Empty if
            all columns do. The output has the numbers first, then the one-hot blocks.
        log: The indices of the columns to take logarithms of, instead of compressing them. Zeros,
            negatives and values below the training range get the continuation that
            `aezoo.layers.logarithms` describes.
        only_skewed: Whether to take only those of `log` whose skew the logarithm mends.
    """

    def __init__(
        self,
        value_range: tuple[float, float] | None = None,
        categories: Sequence[int] = (),
        log: Sequence[int] = (),
        only_skewed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(value_range, **{**kwargs, "per_channel": True})
        self.categories = tuple(categories) if any(categories) else ()
        self.log, self.only_skewed = tuple(map(int, log)), only_skewed

    def build(self, input_shape: Any) -> None:
        counts = np.array(self.categories or [0] * input_shape[-1])
        if not np.isin(self.log, np.flatnonzero(counts == 0)).all():
            raise ValueError(
                f"`log` must hold indices of number columns, from 0 to {len(counts) - 1}. "
                f"Received: log={self.log}"
            )
        super().build(input_shape)
        self.number_columns = np.flatnonzero(counts == 0).astype("int32")
        # For each one-hot unit: the column that it reads, and the index that it stands for.
        self.unit_columns = np.repeat(np.arange(len(counts)), counts).astype("int32")
        self.unit_indices = np.concatenate([np.arange(count, dtype="f4") for count in counts])
        self.median = self.add_statistic("median", len(self.number_columns), 0.0)
        self.tail_unit = self.add_statistic("tail_unit", len(self.number_columns), 0.0)
        self.lowest = self.add_statistic("lowest", len(self.number_columns), -_UNBOUNDED)
        self.highest = self.add_statistic("highest", len(self.number_columns), _UNBOUNDED)
        if self.log:
            self.log_origin = self.add_statistic("log_origin", len(self.number_columns), 0.0)
            self.log_unit = self.add_statistic("log_unit", len(self.number_columns), 0.0)

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()) == _WEIGHTS_WITHOUT_BOUNDS:
            values = [store[str(index)] for index in range(len(store.keys()))]
            values += [np.full(self.lowest.shape, sign * _UNBOUNDED) for sign in (-1, 1)]
            store = {str(index): value for index, value in enumerate(values)}
        if len(store.keys()) != len(self._non_trainable_variables):
            raise ValueError(
                f"The weights are of a model made {'without' if self.log else 'with'} `log`. Make "
                "this one the same way, or use `load_model`."
            )
        super().load_own_variables(store)

    def find_impulses(self, sample: np.ndarray, labels: np.ndarray, seed: int = 0) -> None:
        """Rules out the ends of columns that hold noise. Call it before `adapt`."""
        numbers = np.asarray(sample[:, self.number_columns], "float32")
        lowest, highest = trusted_range(numbers, labels, seed).clip(-_UNBOUNDED, _UNBOUNDED)
        self.lowest.assign(lowest)
        self.highest.assign(highest)

    @property
    def bounds(self) -> np.ndarray:
        """`(2, number columns)`: values outside count as missing. Infinite where none do."""
        stored = np.stack([self.lowest.numpy(), self.highest.numpy()])
        return np.where(np.abs(stored) < _UNBOUNDED, stored, np.copysign(np.inf, stored))

    @property
    def log_columns(self) -> np.ndarray:
        """The indices of the columns that are read as logarithms."""
        return self.number_columns[self.log_unit.numpy() > 0 if self.log else []]

    def is_idle(self, weight: Any) -> bool:
        return (weight is self.lowest or weight is self.highest) and not np.isfinite(
            self.bounds
        ).any()

    def impulse_share(self, sample: np.ndarray) -> float:
        if not is_dirty(np.isfinite(self.bounds)):
            return 0.0
        return float(ruled_out(sample[:, self.number_columns], self.bounds).mean())

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.ma.masked_invalid(values[:, self.number_columns].astype("float64"))
        bounds, ends = self.bounds, ends.copy()
        numbers = np.ma.masked_where(ruled_out(numbers.data, bounds), numbers)
        trusted = np.ma.stack([numbers.min(axis=0), numbers.max(axis=0)]).filled(0.0)
        low, high = np.where(np.isfinite(bounds), trusted, ends[:, self.number_columns])
        ends[:, self.number_columns] = low, high
        self.low.assign(ends[0])
        self.high.assign(ends[1])
        ordered = np.sort(numbers.filled(np.nan), axis=0)
        ranks = np.outer([0.1, 0.5, 0.9], np.maximum(numbers.count(axis=0) - 1, 0)).astype(int)
        first, median, ninth = np.take_along_axis(ordered, ranks, axis=0)
        median = np.where(np.isnan(median), low, median)
        deviation = np.ma.filled(numbers.std(axis=0), 0.0)
        heavy = np.maximum(high - median, median - low) > MAX_DEVIATIONS * deviation
        typical = np.where(ninth > first, (ninth - first) / 4, deviation)
        self.median.assign(median)
        if self.log:
            wanted, known = np.isin(self.number_columns, self.log), numbers.filled(np.nan)
            origin, unit = learn_logarithms(known, np.stack([low, high]), wanted, self.only_skewed)
            self.log_origin.assign(origin)
            self.log_unit.assign(unit)
            heavy &= unit == 0
        self.tail_unit.assign(np.where(heavy & (self.value_range is None), typical, 0.0))

        offset, gain = super().learn(
            *(ops.convert_to_numpy(self.expand(v)) for v in (values, ends))
        )
        bottom = self.value_range[0] if self.value_range else 0.0
        offset[len(median) :], gain[len(median) :] = -bottom / (1 - bottom), 1 - bottom
        return offset, gain

    def cover(self, x: np.ndarray) -> None:
        """Impulses, and categories that the network has no unit for, stay outside the range."""
        numbers, known = x[:, self.number_columns], np.full(x.shape, np.nan, "float32")
        known[:, self.number_columns] = np.where(ruled_out(numbers, self.bounds), np.nan, numbers)
        super().cover(known)

    def expand(self, inputs: Any) -> Any:
        """Fills, compresses and one-hot encodes. Only the offset and gain are left to apply."""
        inputs = ops.cast(inputs, "float32")
        parts = []
        if len(self.number_columns):
            numbers = ops.take(inputs, self.number_columns, axis=1) if self.categories else inputs
            trusted = ops.logical_and(numbers >= self.lowest, numbers <= self.highest)  # not NaN
            numbers = ops.where(trusted, numbers, self.median.value)
            if self.log:
                numbers = take_logarithms(numbers, self.log_origin, self.log_unit)
            if self.value_range is None:
                units = (numbers - self.median) * ops.divide_no_nan(1.0, self.tail_unit)
                compressed = ops.sign(units) * ops.log1p(ops.abs(units))
                numbers = ops.where(self.tail_unit > 0, compressed, numbers)
            parts.append(numbers)
        if self.categories:
            indices = ops.take(inputs, self.unit_columns, axis=1)
            parts.append(ops.cast(ops.equal(indices, self.unit_indices), "float32"))
        return ops.concatenate(parts, axis=1)

    def call(self, inputs: Any) -> Any:
        return super().call(self.expand(inputs))

    def invert(self, scaled: Any) -> Any:
        expanded = super().invert(scaled)
        start = len(self.number_columns)
        parts = []
        if start:
            numbers = expanded[:, :start]
            # Capped so that a wild reconstruction stays finite.
            units = ops.sign(numbers) * (ops.exp(ops.minimum(ops.abs(numbers), 40.0)) - 1)
            restored = self.median + units * self.tail_unit
            numbers = ops.where(self.tail_unit > 0, restored, numbers)
            if self.log:
                numbers = undo_logarithms(numbers, self.log_origin, self.log_unit)
            parts.append(numbers)
        if not self.categories:
            return parts[0]
        for count in filter(None, self.categories):
            best = ops.argmax(expanded[:, start : start + count], axis=1)
            parts.append(ops.cast(best, "float32")[:, None])
            start += count
        columns = np.concatenate([self.number_columns, np.flatnonzero(self.categories)])
        return ops.take(ops.concatenate(parts, axis=1), np.argsort(columns).astype("int32"), axis=1)

    def compute_output_shape(self, input_shape: Any) -> Any:
        width = sum(max(count, 1) for count in self.categories) or input_shape[-1]
        return (input_shape[0], width)

    def get_config(self) -> dict[str, Any]:
        config = {"categories": self.categories, "log": self.log, "only_skewed": self.only_skewed}
        return {**super().get_config(), **config}
