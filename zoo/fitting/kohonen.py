"""Kohonen's batch algorithm, which trains a self-organizing map."""

from typing import Any

import keras
import numpy as np
from scipy import sparse

from aezoo.fitting.feeds import Block

_PAIRS = 2**18
"""Rows are compared with the units this many pairs at a time, which stay in the cache."""

_PRIOR = 0.1
"""Each unit also has this share of a row from its wider surroundings. So a unit that wins nothing
has a place, and one that wins a single row does not store it."""


def principal_grid(x: np.ndarray, shape: tuple[int, int], seed: int) -> np.ndarray:
    """Units that span the first two principal components, the first along the longer side."""
    from sklearn.utils.extmath import randomized_svd  # here, so that `import aezoo` does not wait

    mean = x.mean(axis=0)
    _, lengths, directions = randomized_svd(x - mean, min(2, *x.shape), random_state=seed)
    axes = np.zeros((2, x.shape[1]))
    axes[: len(lengths)] = directions * lengths[:, None] / np.sqrt(len(x))
    places = (2 * grid_positions(shape) + 1) / shape - 1
    return mean + 2 * places @ (axes if shape[0] >= shape[1] else axes[::-1])


def grid_positions(shape: tuple[int, int]) -> np.ndarray:
    """Each unit's row and column."""
    return np.indices(shape).reshape(2, -1).T


def nearest_units(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each row's winner."""
    origin = centers.mean(axis=0)
    centers = centers - origin
    offsets, step = np.square(centers).sum(axis=1) / 2, max(1, _PAIRS // len(centers))
    winners = np.empty(len(x), int)
    for start in range(0, len(x), step):
        scores = (x[start : start + step] - origin) @ centers.T
        scores -= offsets
        winners[start : start + step] = scores.argmax(axis=1)
    return winners


def moved_units(sums: np.ndarray, radius: float, row_weight: float = 1.0) -> np.ndarray:
    """Each unit at the mean of all rows, weighted by `exp(−d² / 2 radius²)`, where `d` is its
    distance on the grid from a row's winner.

    Args:
        sums: `(rows, columns, values + 1)`: the sum and the count of the rows that each unit won.
    """

    def spread(kernel: Any) -> np.ndarray:
        down, across = (kernel(np.subtract.outer(*[np.arange(n)] * 2) ** 2) for n in sums.shape[:2])
        return across @ np.tensordot(down, sums, 1)

    near = spread(lambda squares: np.exp(-squares / (2 * radius**2)))
    wide = spread(lambda squares: 1 / (1 + squares / max(radius, 1) ** 2) ** 2)
    near += _PRIOR * row_weight * wide / wide[..., -1:]
    return (near[..., :-1] / near[..., -1:]).reshape(-1, sums.shape[2] - 1)


class Kohonen(keras.callbacks.Callback):
    """Runs a map's training passes. As a callback, it shrinks the neighborhood over the epochs.

    The neighborhood never widens again, so a later `fit` refines the map instead of redrawing it.
    """

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        last = self.model.radius
        first = max(last, max(self.model.grid_shape) / 4)
        left = 1 - (epoch + 1) / self.params["epochs"]
        self._units = self.model.encoder_network.layers[-1]
        self._radius = min(last * (first / last) ** left, float(self._units.radius.numpy()))

    def reset_metrics(self) -> None:
        self._centers = self._units.centers.numpy()
        self._sums = np.zeros((len(self._centers), self._centers.shape[1] + 1))
        self._error, self._rows = 0.0, 0

    def __call__(self, block: Block, start: int, stop: int) -> dict[str, float]:
        columns, rows = block.table.columns(), block.order[block.bounds[start] : block.bounds[stop]]
        x = columns["clean"][rows].reshape(len(rows), -1)
        weights = columns["weight"][rows] if "weight" in columns else np.ones(len(rows))
        winners = nearest_units(x, self._centers)
        won = sparse.csc_array(
            (weights.astype("float64"), winners, np.arange(len(rows) + 1)),
            (len(self._centers), len(rows)),
        )
        self._sums[:, :-1] += won @ x
        self._sums[:, -1] += won.sum(axis=1)
        x -= self._centers[winners]
        self._error += weights @ np.einsum("ij,ij->i", x, x) / x.shape[1]
        self._rows += len(rows)
        return {"loss": float(self._error / self._rows)}

    def finish(self) -> None:
        """Moves the units, once a pass has seen every row."""
        if total := self._sums[:, -1].sum():
            sums = self._sums.reshape(*self.model.grid_shape, -1)
            moved = moved_units(sums, self._radius, total / self._rows)
            self._units.centers.assign(moved)
            self._units.radius.assign(self._radius)

    def release(self) -> None:
        """Holds no row."""
