"""Whether the classes of sequences lie in what happens, or also in when it does.

Windows cut from a stream begin at any phase. Trials that begin at a stimulus, and spectra, don't.
"""

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

_SHORTEST = 16
_MOST_ROWS = 1000
_SPANS, _BANDS = 32, 16
_QUANTILES = (0, 0.1, 0.5, 0.9, 1)
_MARGIN = 0.1
"""Ignoring the timing where it matters costs far more than minding it where it doesn't."""


def is_untimed(x: np.ndarray, labels: np.ndarray, seed: int = 0) -> bool:
    """Whether summaries without a time axis tell the classes of `x` clearly better, and none
    of them clearly worse.

    Args:
        x: `(n, time)` or `(n, time, channels)`.

    >>> generator = np.random.default_rng(0)
    >>> phases, noise = generator.uniform(0, 7, (60, 1)), generator.normal(0, 0.7, (60, 50))
    >>> labels, time = np.arange(60) % 2, np.arange(50)
    >>> is_untimed(np.sin(phases + time * (0.5 + 0.4 * labels[:, None])) + noise, labels)
    True
    >>> is_untimed(3 * (time == 20 + 9 * labels[:, None]) + noise, labels)
    False
    """
    rows = np.random.default_rng(seed).permutation(len(x))[:_MOST_ROWS]
    labels = labels[rows]
    if x.shape[1] < _SHORTEST or len(np.unique(labels)) < 2:
        return False
    x = x[rows].reshape(len(rows), x.shape[1], -1).astype("float64")
    x = StandardScaler().fit_transform(x.reshape(-1, x.shape[2])).reshape(x.shape)
    gains = _explained(_untimed(x), labels) - _explained(_timed(x), labels)
    return bool(gains.mean() > _MARGIN and gains.min() > -_MARGIN)


def _timed(x: np.ndarray) -> np.ndarray:
    """The level and the unrest in each span of time."""
    unrest = np.abs(np.diff(x, axis=1, prepend=x[:, :1]))
    return _means(np.dstack([x, unrest]), np.linspace(0, x.shape[1], _SPANS, endpoint=False))


def _untimed(x: np.ndarray) -> np.ndarray:
    """The power in each band of frequencies, and quantiles of the values."""
    power = np.square(np.abs(np.fft.rfft(x, axis=1)[:, 1:]))
    bands = _means(power, np.geomspace(1, power.shape[1] + 1, _BANDS, endpoint=False) - 1)
    return np.hstack([np.log(bands + 1e-3), np.quantile(x, _QUANTILES, axis=1).swapaxes(0, 1)])


def _means(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    parts = np.split(values, np.unique(starts.astype(int))[1:], axis=1)
    return np.stack([part.mean(axis=1) for part in parts], axis=1)


def _explained(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each class, the R² of ridge regression on it, with each row left out in turn."""
    targets = (labels[:, None] == np.unique(labels)).astype("float64")
    features = StandardScaler().fit_transform(features.reshape(len(features), -1))
    ridge = RidgeCV(np.logspace(-2, 4, 7), alpha_per_target=True).fit(features, targets)
    return np.maximum(0, 1 + ridge.best_score_ / targets.var(axis=0))
