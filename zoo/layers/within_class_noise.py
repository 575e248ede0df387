"""Noise that varies as the rows of one class do."""

import math
from statistics import NormalDist
from typing import Any

import keras
import numpy as np
from keras import ops
from sklearn.metrics import pairwise_distances
from sklearn.utils.extmath import randomized_svd

from aezoo.arguments import check_number
from aezoo.layers.noise import Noise
from aezoo.shifts.clusters import cluster_means

_MOST_DIRECTIONS = 128
_BLANKS_PER_IMPULSE = 0.75
_PLAIN_DEVIATION = 0.12
"""Of the noise that goes in every direction alike, whatever the classes do."""


def sparseness(x: np.ndarray, spread: float, seed: int) -> float:
    """How far apart rows lie for `spread`, the sum of the within-class variances.

    A class whose rows lie close together along a curved sheet needs no noise: in its straight
    directions that would leave the sheet.
    """
    # Gaps shrink without end as rows are added, so they are measured in a sample of a fixed size.
    x = x[np.random.default_rng(seed).permutation(len(x))[:8000]]
    squares = pairwise_distances(x[:500], x, squared=True)
    gap = np.median(np.where(squares < 1e-3, np.inf, squares).min(axis=1))
    return math.sqrt(gap / (2 * spread)) if spread else 0.0


@keras.saving.register_keras_serializable("aezoo")
class WithinClassNoise(Noise):
    """In training, adds Gaussian noise with the covariance that the classes share.

    That hides the ways in which rows of one class differ, and spares those in which classes do.
    Each row's noise is scaled by a draw of `|N(0, 1)|`, so that some rows come almost clean. Inputs
    are `(n, columns)`. A model of the zoo calls `adapt` at its first `fit`. What that
    learns is not saved, since with few rows it would tell of them; a loaded model learns it anew.

    Args:
        strength: Multiplies the level that `adapt` picks from the data.
    """

    def __init__(self, strength: float = 1.0, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed=seed, **kwargs)
        self.strength = check_number("strength", strength)
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: Any) -> None:
        shape = (min(input_shape[1], _MOST_DIRECTIONS), input_shape[1])
        plain = keras.initializers.Constant(_PLAIN_DEVIATION)
        self.directions = self.add_weight(shape, "zeros", trainable=False, name="directions")
        self.deviation = self.add_weight((), plain, trainable=False, name="deviation")
        self.blank_below = self.add_weight((), "zeros", trainable=False, name="blank_below")

    @property
    def adapted(self) -> bool:
        return self.built and bool(self.directions.numpy().any())

    def adapt(
        self, x: np.ndarray, labels: np.ndarray, rows: int | None = None, impulses: float = 0.0
    ) -> None:
        """Learns the covariance, and a level that is high where rows are few or far apart.

        Args:
            labels: Class indices, with −1 for unlabeled rows.
            rows: How many labeled rows there are in all, if `x` is a sample.
            impulses: The share of cells that held impulses, and were filled. The gaps between rows
                then say nothing, and the noise blanks cells too, or the network would learn
                each row by its filled ones.
        """
        if not self.built:
            self.build(x.shape)
        x, labels = x[labels >= 0], np.unique(labels[labels >= 0], return_inverse=True)[1]
        if not len(x):
            return
        residuals = (x - cluster_means(x, labels)[labels]) / math.sqrt(len(x))
        spread, width = float(np.square(residuals).sum()), x.shape[1]
        gaps = 0.0 if impulses else sparseness(x, spread, self.seed or 0)
        level = min(1.25, max(10 * (gaps - 0.22), 15 * width / (rows or len(x))))
        count = min(len(x), self.directions.shape[0])
        _, deviations, axes = randomized_svd(residuals, count, n_iter=2, random_state=0)
        directions = np.zeros(self.directions.shape, "float32")
        directions[:count] = level * deviations[:, None] * axes
        self.directions.assign(directions)
        rest = max(spread - float(np.square(deviations).sum()), 0.0) / width
        self.deviation.assign(math.sqrt(_PLAIN_DEVIATION**2 + level**2 * rest))
        self.blank_below.assign(NormalDist().inv_cdf((1 + _BLANKS_PER_IMPULSE * impulses) / 2))

    def corrupt(self, inputs: Any) -> Any:
        count, width = self.directions.shape
        shape = (ops.shape(inputs)[0], 1 + count + width)
        draws = keras.random.normal(shape, dtype=self.compute_dtype, seed=self.seed_generator)
        scale, along, plain = ops.split(draws, [1, 1 + count], axis=1)
        noise = ops.matmul(along, self.directions) + self.deviation * plain
        kept = ops.cast(ops.abs(plain) >= self.blank_below, inputs.dtype)  # saves a second draw
        return inputs * kept + self.strength * ops.abs(scale) * noise

    def save_own_variables(self, store: Any) -> None:
        """Saves nothing."""

    def load_own_variables(self, store: Any) -> None:
        """Loads nothing."""

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "strength": self.strength}
