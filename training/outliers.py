"""Finding the rows that lie far from the others of their class."""

import math
from typing import Any

import numpy as np
import pandas as pd
from keras import ops
from sklearn.neighbors import LocalOutlierFactor

from aezoo.fitting.disk import Array, chunks
from aezoo.inputs import as_features, check_values
from aezoo.labels import find_classes, to_indices
from aezoo.layers.logarithms import learn_logarithms, take_logarithms
from aezoo.models.preparing import log_candidates
from aezoo.tables import Schema

LEAST_FACTOR = 2.0
"""An outlier's local outlier factor is above this."""

LEAST_DISTANCE = 4.0
"""Its neighbors are also this many typical deviations away. The factor alone would take a row for
the smallest gap, where the others are packed on a line or a few levels."""

SMALLEST_CLASS = 20
"""A class with fewer distinct training rows than this loses none."""

MOST_SHARE = 0.1
"""No class loses more than this share of its training rows."""

_NEIGHBORS = 20
_REFERENCE_ROWS = (3 * _NEIGHBORS, 2000)
"""The least and the most room for one class in the sample that rows are compared with."""

_REFERENCE_VALUES = 2**23
_FARTHEST = 1e6
"""Beyond this many deviations, squared distances would swamp each other's digits."""


def find_outliers(
    x: Any,
    labels: Any,
    training: np.ndarray | None = None,
    *,
    kind: str,
    schema: Schema | None = None,
    log: Any = None,
    seed: int = 0,
) -> np.ndarray:
    """A mask of the outliers. Each row is compared with the training rows of its own class.

    Unlabeled rows are compared with each other. Data on disk is read piece by piece.

    Args:
        training: The rows to learn from; by default all. No other row changes what is found of
            these.
        schema: How to read `x`, if it is a data frame.
        log: The model's, so that a long tail which it mends is not taken for outliers.

    >>> x = np.random.default_rng(0).normal(size=(100, 3))
    >>> x[7, 0] = 50
    >>> np.flatnonzero(find_outliers(x, None, kind="table")).tolist()
    [7]
    """
    x = as_features(x, schema)
    check_values(x, kind)
    classes = np.zeros(len(x), int) if labels is None else to_indices(labels, find_classes(labels))
    training = np.arange(len(x)) if training is None else training
    members = {name: training[at] for name, at in _by_class(classes[training]).items()}
    members = {name: rows for name, rows in members.items() if len(rows) >= SMALLEST_CLASS}
    found = np.zeros(len(x), bool)
    if not members:
        return found

    room = np.clip(_REFERENCE_VALUES // (len(members) * math.prod(x.shape[1:])), *_REFERENCE_ROWS)
    generator = np.random.default_rng(seed)
    drawn = [generator.permutation(rows)[:room] for rows in members.values()]
    sampled = np.sort(np.concatenate(drawn))
    factors = _factors(x, classes, sampled, schema, log)

    trains = np.zeros(len(x), bool)
    trains[training] = True
    for part in (trains, ~trains):
        suspects = np.flatnonzero(part & (factors > 0))
        suspects = suspects[np.argsort(-factors[suspects], kind="stable")]
        for name, at in _by_class(classes[suspects]).items():
            found[suspects[at[: int(MOST_SHARE * len(members[name]))]]] = True
    return found


def _by_class(classes: np.ndarray) -> dict[int, np.ndarray]:
    """Each class's positions, in order."""
    return dict(sorted(pd.Series(classes).groupby(classes).indices.items()))


def _factors(
    x: Array, classes: np.ndarray, sampled: np.ndarray, schema: Schema | None, log: Any
) -> np.ndarray:
    """The local outlier factor of each row that is too far from the `sampled` ones, else 0."""
    sample = np.asarray(x[sampled])
    space = _Space(sample, schema, log)
    points = space.points(sample)
    detectors = {name: _Detector(points[at]) for name, at in _by_class(classes[sampled]).items()}
    factors, start = np.zeros(len(x), "float32"), 0
    for chunk in chunks(x):
        points = space.points(chunk)
        for name, at in _by_class(classes[start : start + len(chunk)]).items():
            if name in detectors:
                factors[start + at] = detectors[name].factors(points[at])
        start += len(chunk)
    return factors


class _Space:
    """Where distances are measured: each number from its column's median, in typical deviations.

    The model's scaling would not do, since outliers inflate its deviations and hide behind them.
    Categories are left out, as a rare one is no outlier.
    """

    def __init__(self, sample: np.ndarray, schema: Schema | None, log: Any) -> None:
        width = math.prod(sample.shape[1:])
        self._columns = [
            at for at in range(width) if not (schema and schema.columns[at].categories)
        ]
        numbers = self._numbers(sample)
        ends = np.nan_to_num(np.stack([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]))
        wanted = np.isin(self._columns, log_candidates(log, schema, width))
        self._logarithms = learn_logarithms(numbers, ends, wanted, log == "auto")
        values = self._values(sample)
        self._center = _medians(values, 0.0)
        # Without the ties, a column that is mostly one value has a deviation too.
        deviations = np.abs(values - self._center)
        self._unit = _medians(np.where(deviations > 0, deviations, np.nan), np.inf)

    def _numbers(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(len(rows), -1)[:, self._columns].astype("float32")

    def _values(self, rows: np.ndarray) -> np.ndarray:
        numbers = self._numbers(rows)
        if self._logarithms[1].any():
            taken = ops.convert_to_numpy(take_logarithms(numbers, *self._logarithms))
            numbers = np.where(np.isnan(numbers), numbers, taken)
        return numbers.astype("float64")

    def points(self, rows: np.ndarray) -> np.ndarray:
        """Missing cells stay NaN."""
        return ((self._values(rows) - self._center) / self._unit).clip(-_FARTHEST, _FARTHEST)


class _Detector:
    """The local outlier factor among the points of one class."""

    def __init__(self, points: np.ndarray) -> None:
        # The median of all rows would put a row with a gap far from its class.
        self._fill = _medians(points, 0.0)
        # Copies would make the density infinite, and an outlier its own neighbor.
        distinct = np.unique(self._filled(points), axis=0)
        self._model = None
        if len(distinct) >= SMALLEST_CLASS:
            # A few neighbors too many, and an outlier is among everyone's.
            neighbors = min(_NEIGHBORS, len(distinct) // 3)
            self._model = LocalOutlierFactor(neighbors, novelty=True).fit(distinct)

    def _filled(self, points: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(points), self._fill, points)

    def factors(self, points: np.ndarray) -> np.ndarray:
        """The factor of each point that is beyond both limits, else 0."""
        if self._model is None:
            return np.zeros(len(points))
        points = self._filled(points)
        factors = -self._model.score_samples(points)
        far = factors > LEAST_FACTOR
        if far.any():
            far[far] = self._model.kneighbors(points[far])[0].mean(axis=1) > LEAST_DISTANCE
        return np.where(far, factors, 0.0)


def _medians(values: np.ndarray, otherwise: float) -> np.ndarray:
    """Of each column's values but NaN."""
    return pd.DataFrame(values).median().fillna(otherwise).to_numpy()
