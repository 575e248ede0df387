"""Scaling for tables: missing cells, categories and heavy tails."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.layers.scaling import MAX_DEVIATIONS, Scaling


@keras.saving.register_keras_serializable("aezoo")
class TableScaling(Scaling):
    """Turns a table of one number per column into the values that a network reads.

    A missing number becomes its column's median. A category's index becomes a one-hot block,
    which is all zeros for a missing or unseen category. When standardizing, a column with values
    over `MAX_DEVIATIONS` deviations out is first compressed to `sign(u) · log(1 + |u|)`, where
    `u` is the distance from the median in units of the column's typical spread.

    Args:
        value_range: As in `Scaling`.
        categories: For each column its number of categories, or 0 if it holds numbers. Empty if
            all columns do. The output has the numbers first, then the one-hot blocks.
    """

    def __init__(
        self,
        value_range: tuple[float, float] | None = None,
        categories: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(value_range, **{**kwargs, "per_channel": True})
        self.categories = tuple(categories) if any(categories) else ()

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        counts = np.array(self.categories or [0] * input_shape[-1])
        self.number_columns = np.flatnonzero(counts == 0).astype("int32")
        # For each one-hot unit: the column that it reads, and the index that it stands for.
        self.unit_columns = np.repeat(np.arange(len(counts)), counts).astype("int32")
        self.unit_indices = np.concatenate([np.arange(count, dtype="f4") for count in counts])
        self.median = self.add_statistic("median", len(self.number_columns), 0.0)
        self.tail_unit = self.add_statistic("tail_unit", len(self.number_columns), 0.0)

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.ma.masked_invalid(values[:, self.number_columns].astype("float64"))
        low, high = ends[:, self.number_columns].astype("float64")
        ordered = np.sort(numbers.filled(np.nan), axis=0)
        ranks = np.outer([0.1, 0.5, 0.9], np.maximum(numbers.count(axis=0) - 1, 0)).astype(int)
        first, median, ninth = np.take_along_axis(ordered, ranks, axis=0)
        median = np.where(np.isnan(median), low, median)
        deviation = np.ma.filled(numbers.std(axis=0), 0.0)
        heavy = np.maximum(high - median, median - low) > MAX_DEVIATIONS * deviation
        typical = np.where(ninth > first, (ninth - first) / 4, deviation)
        self.median.assign(median)
        self.tail_unit.assign(np.where(heavy & (self.value_range is None), typical, 0.0))

        offset, gain = super().learn(
            *(ops.convert_to_numpy(self.expand(v)) for v in (values, ends))
        )
        bottom = self.value_range[0] if self.value_range else 0.0
        offset[len(median) :], gain[len(median) :] = -bottom / (1 - bottom), 1 - bottom
        return offset, gain

    def cover(self, x: np.ndarray) -> None:
        """A category that the network has no unit for stays outside the range."""
        super().cover(np.where(self.categories, np.nan, x) if self.categories else x)

    def expand(self, inputs: Any) -> Any:
        """Fills, compresses and one-hot encodes. Only the offset and gain are left to apply."""
        inputs = ops.cast(inputs, "float32")
        parts = []
        if len(self.number_columns):
            numbers = ops.take(inputs, self.number_columns, axis=1) if self.categories else inputs
            # NaN is the one value unequal to itself; TFLite has no built-in `isnan`.
            numbers = ops.where(ops.equal(numbers, numbers), numbers, self.median.value)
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
            parts.append(ops.where(self.tail_unit > 0, restored, numbers))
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
        return {**super().get_config(), "categories": self.categories}
