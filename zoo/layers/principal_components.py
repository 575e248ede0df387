"""PCA as the last step of a table's scaling."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import keras
import numpy as np
from keras import ops
from sklearn.decomposition import PCA

from aezoo.layers.scaling import Scaling
from aezoo.layers.table_scaling import TableScaling

_SAMPLE_VALUES = 2**23
_FEWEST_ROWS = 1024
_ROWS_PER_COMPONENT = 4
_NO_VARIANCE = 1e-10
"""A component with a smaller share of the variance holds only float32's rounding."""

_FARTHEST = 1e15
"""Scaled values stop here, so that their sums and squares are finite."""


def check_pca(pca: Any) -> int | float:
    """Returns `pca` as an `int` if it counts components, or as a `float` if it is a share."""
    if isinstance(pca, Integral) and not isinstance(pca, bool) and int(pca) > 0:
        return int(pca)
    if isinstance(pca, Real) and 0 < float(pca) < 1:
        return float(pca)
    raise ValueError(
        "`pca` must be a whole number of components, such as 20, or the share of the variance to "
        f"keep, between 0 and 1, such as 0.95. Received: {pca=}"
    )


class _Projection(Scaling):
    """Coordinates along orthonormal axes. They are scaled all alike, which keeps distances.

    It is a layer of its own so that it can be built late, once the number of axes is known.
    """

    def __init__(self, value_range: tuple[float, float] | None, count: int | None) -> None:
        super().__init__(value_range, per_channel=False, name="projection")
        self.count = count

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.mean = self.add_statistic("mean", input_shape[-1], 0.0)
        self.share = self.add_statistic("share", None, 1.0)
        self.axes = self.add_weight(
            (input_shape[-1], self.count), "zeros", trainable=False, autocast=False, name="axes"
        )

    def find_axes(self, rows: np.ndarray, pca: int | float) -> None:
        """Learns the axes, and then the scaling along them."""
        rows = rows.astype("float64")
        axes, shares = np.zeros((pca if isinstance(pca, int) else 1, rows.shape[1])), np.ones(1)
        if np.ptp(rows, axis=0).any():
            found = PCA(pca, random_state=0).fit(rows)
            shares = found.explained_variance_ratio_
            # As with a constant column, the network never learns what such a direction means.
            axes = found.components_ * (shares > _NO_VARIANCE)[:, None]
        if not self.built:
            self.count = len(axes)
            self.build((None, rows.shape[1]))
        self.mean.assign(rows.mean(axis=0))
        self.share.assign(min(shares.sum(), 1.0))
        self.axes.assign(axes.T)
        along = ops.convert_to_numpy(self.along(rows))
        self.learn_ends_and_gain(along, None)

    def along(self, rows: Any) -> Any:
        # The limit also keeps TFLite's converter from folding the columns' offsets and gains into
        # the axes, where a column far from 0 would lose its digits.
        centered = ops.clip(ops.cast(rows, "float32") - self.mean, -_FARTHEST, _FARTHEST)
        return ops.matmul(centered, self.axes)

    def _back(self, along: Any) -> Any:
        return ops.matmul(along, ops.transpose(self.axes)) + self.mean

    def call(self, inputs: Any) -> Any:
        return super().call(self.along(inputs))

    def invert(self, scaled: Any) -> Any:
        return self._back(super().invert(scaled))

    def discarded(self, inputs: Any) -> Any:
        aside = ops.clip(inputs - self._back(self.along(inputs)), -_FARTHEST, _FARTHEST)
        return ops.sum(ops.square(aside * self.gain), axis=1) / self.count

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], self.count)


@keras.saving.register_keras_serializable("aezoo")
class PCAScaling(TableScaling):
    """`TableScaling` that standardizes, and then gives the leading principal components.

    They are not whitened: one gain for all brings their mean variance to 1, or their range to
    `value_range`. `invert` leads back to the table's own columns and units.

    Args:
        pca: The number of components, or the least share of the variance that they must keep. With
            a share, the layer can be called only after `adapt`.
        value_range, categories, **kwargs: As in `TableScaling`.

    >>> x = np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 0, 2, 0], [0, 10, 0, 30]]
    >>> scaling = PCAScaling(0.99)
    >>> scaling.adapt(x)
    >>> tuple(scaling(x).shape), np.allclose(scaling.invert(scaling(x)), x, atol=1e-3)
    ((50, 2), True)
    """

    def __init__(
        self,
        pca: int | float,
        value_range: tuple[float, float] | None = None,
        categories: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(None, categories, **kwargs)
        self.pca = check_pca(pca)
        self.projection = _Projection(value_range, self.pca if isinstance(self.pca, int) else None)

    def build(self, input_shape: Any) -> None:
        count, width = self.projection.count, self.unit_count(input_shape)
        if count is not None and count > width:
            raise ValueError(
                f"`pca` asks for {count} components, but a row has only {width} values, with one "
                f"for each category. Ask for at most {width}, or for a share such as 0.95."
            )
        super().build(input_shape)
        if count is not None:
            self.projection.build((None, width))

    def unit_count(self, input_shape: Any) -> int:
        return super().compute_output_shape(input_shape)[-1]

    @property
    def kept_share(self) -> float:
        return float(self.projection.share.numpy())

    def impulse_share(self, sample: np.ndarray) -> float:
        """No single component shows a filled cell."""
        return 0.0

    def adapt(self, sample: np.ndarray, extremes: np.ndarray | None = None) -> None:
        count = self.projection.count or 1
        if count > len(sample):
            raise ValueError(
                f"`pca` asks for {count} components, but there are only {len(sample)} rows to "
                f"learn them from. Ask for at most {len(sample)}, or for a share such as 0.95."
            )
        affordable = _SAMPLE_VALUES // self.unit_count(sample.shape)
        most = max(affordable, _FEWEST_ROWS, _ROWS_PER_COMPONENT * count)
        if len(sample) > most:
            if extremes is None:
                extremes = np.stack([np.fmin.reduce(sample), np.fmax.reduce(sample)])
            sample = sample[np.random.default_rng(0).permutation(len(sample))[:most]]
        super().adapt(sample, extremes)

    def learn(self, values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offset, gain = (part.astype("float32") for part in super().learn(values, ends))
        rows = (ops.convert_to_numpy(self.expand(values)) - offset) * gain
        self.projection.find_axes(rows, self.projection.count or self.pca)
        return offset, gain

    def call(self, inputs: Any) -> Any:
        return self.projection.call(super().call(inputs))

    def invert(self, scaled: Any) -> Any:
        return super().invert(self.projection.invert(scaled))

    def discarded(self, inputs: Any) -> Any:
        return self.projection.discarded(super().call(inputs))

    def scaled_ends(self, shape: tuple[int, ...]) -> tuple[float, float]:
        """The corners of the columns' range are not those of the components'."""
        own = self.projection
        ends = (np.concatenate([own.low.numpy(), own.high.numpy()]) - own.offset.numpy()).tolist()
        return ends[0] * own.gain.numpy().item(), ends[1] * own.gain.numpy().item()

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self.projection.count is None:
            raise ValueError(
                f"With pca={self.pca}, the number of components comes from the data. Call `adapt` "
                "on the training rows first, or give `pca` as a number of components."
            )
        return self.projection.compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        own = {"pca": self.projection.count or self.pca, "value_range": self.projection.value_range}
        return {**super().get_config(), **own}
