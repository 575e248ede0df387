"""The radial basis function network."""

import math
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_choice, check_count, check_number
from aezoo.fitting.sources import Rows
from aezoo.layers import RadialBasis
from aezoo.models.predicting_model import PredictingModel

_SPREADS = (0.5, 1.0, 2.0, 4.0)
_RIDGES = np.logspace(-5, 0, 6)
"""Per row. Below the least, the outputs would be small differences of large terms."""

_FEWEST_ROWS = 3
"""A center is the mean of at least this many different rows, so that it stores none of them."""

_MOST_CENTERS = 4096
_ROWS_PER_CENTER = 50
"""k-means and least squares see this many rows for each center, or 5000 if that is more."""


@keras.saving.register_keras_serializable("aezoo")
class RBF(PredictingModel):
    """Gaussian units around centers, under a linear layer. It fits numbers or classifies.

    `adapt(x, y)` alone gives the classical network: centers by k-means, widths from the gaps
    between them, and output weights by ridge regression. `fit` does that first, and then refines.

    Args:
        centers: How many. By default twice the root of the number of rows, and at most 256.
        spread: Each width, as a multiple of the mean distance to the two nearest other centers.
            By default the one of 0.5, 1, 2 and 4 with the least leave-one-out error.
        train_centers: Whether training moves the centers and widths too.
        **kwargs: Those of `PredictingModel`, such as `coding="one-hot"` to classify.

    >>> from sklearn.datasets import load_iris
    >>> x, y = load_iris(return_X_y=True)
    >>> model = RBF(coding="one-hot", seed=0)
    >>> model.adapt(x, y)
    >>> model.classify(x[[0, -1]]).tolist()
    [0, 2]
    """

    measures_distances = True

    def __init__(
        self,
        centers: int | str = "auto",
        spread: float | str = "auto",
        *,
        train_centers: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.centers = centers if centers == "auto" else check_count("centers", centers)
        if self.centers != "auto" and int(self.centers) > _MOST_CENTERS:
            raise ValueError(f"`centers` must be at most {_MOST_CENTERS}. Received: {centers=}")
        self.spread = spread if spread == "auto" else check_number("spread", spread)
        if not self.spread:
            raise ValueError("`spread` must be above 0, or 'auto'.")
        self.train_centers = check_choice("train_centers", train_centers, (True, False))

    def choose(self, inputs: int, outputs: int, rows: Rows) -> dict[str, Any]:
        different = len(_different(np.nan_to_num(rows.x))[0])
        if self.centers == "auto":
            return {"centers": min(256, round(2 * math.sqrt(different)), -(-different // 3))}
        if int(self.centers) > different:
            raise ValueError(
                f"There are more centers ({self.centers}) than different training rows "
                f"({different}). Ask for fewer, or leave `centers` out."
            )
        return {"centers": self.centers}

    def make_layers(self, inputs: int) -> list[Any]:
        basis = RadialBasis(self._layout.chosen["centers"], trainable=self.train_centers)
        return [basis, self.dense(self.code_dim, None, "zeros")]

    def start_from(self, rows: Rows) -> None:
        from sklearn.linear_model import RidgeCV  # here, so that `import aezoo` does not wait
        from sklearn.metrics import euclidean_distances

        basis, output = self.encoder_network.layers[-2:]
        size = min(len(rows), max(5000, _ROWS_PER_CENTER * basis.units))
        rows = rows.take(np.random.default_rng(self.random_seed).permutation(len(rows))[:size])
        x = self.inputs_of(rows.x).reshape(size, -1).astype("float64")
        centers = place_centers(x, basis.units, self.random_seed)
        gaps = _gaps(euclidean_distances(centers), otherwise=math.sqrt(x.var(axis=0).sum()) or 1)
        exponents = -0.5 * euclidean_distances(x, centers, squared=True) / gaps**2
        targets = self.target_columns(rows)["target"]
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()

        def solved(spread: Any) -> tuple[Any, float]:
            ridge = RidgeCV(size * _RIDGES)
            return ridge.fit(np.exp(exponents / spread**2), targets, weights), spread

        spreads = _SPREADS if self.spread == "auto" else [self.spread]
        ridge, spread = max(map(solved, spreads), key=lambda found: found[0].best_score_)
        basis.set_weights([centers, np.log(spread * gaps)])
        kernel = ridge.coef_.reshape(self.code_dim, -1).T
        output.set_weights([kernel, np.reshape(ridge.intercept_, -1)])

    def get_config(self) -> dict[str, Any]:
        config = {"centers": self.centers, "spread": self.spread}
        return {**super().get_config(), **config, "train_centers": self.train_centers}


def place_centers(x: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means centers. That of too small a cluster moves toward the rows nearest to it."""
    from sklearn.cluster import KMeans
    from sklearn.neighbors import NearestNeighbors

    x, copies = _different(x)
    clusters = KMeans(min(count, len(x)), random_state=seed).fit(x, sample_weight=copies)
    centers = clusters.cluster_centers_
    small = np.bincount(clusters.labels_, minlength=len(centers)) < _FEWEST_ROWS
    if small.any():
        search = NearestNeighbors(n_neighbors=min(_FEWEST_ROWS, len(x))).fit(x)
        nearest = x[search.kneighbors(centers[small], return_distance=False)]
        centers[small] = (centers[small] + 3 * nearest.mean(axis=1)) / 4
    return np.resize(centers, (count, x.shape[1]))  # scaling can make different rows alike


def _different(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows, flat, and how often each occurs."""
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    _, first, copies = np.unique(rows.view(f"V{rows[0].nbytes}"), True, return_counts=True)
    return rows[first], copies


def _gaps(distances: np.ndarray, otherwise: float) -> np.ndarray:
    """Each center's mean distance to the two nearest others, and at least half the typical one."""
    nearest = np.sort(distances, axis=1)[:, 1:3]
    if not nearest.any():
        return np.full(len(distances), otherwise)
    return np.maximum(nearest.mean(axis=1), nearest.mean() / 2)
