"""The thesis's rules for which samples are problematic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aezoo.shifts.reference import Found, Reference
from aezoo.shifts.samples import Samples


class Settings(NamedTuple):
    """What a rule takes from its shift."""

    k: int
    centers: int | str
    threshold: float | None


def rival_center(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """A rival class's center is nearer than any of its own."""
    own = reference.own_center(samples, settings.centers)
    rival = reference.search(samples, reference.centers(settings.centers), 1, rivals=True)
    return rival.distances[:, 0] < own.distances[:, 0]


def far_from_center(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """It is farther from its center than the threshold."""
    measured, threshold = _beside_threshold(
        "center", lambda s: reference.own_center(s, settings.centers), samples, reference, settings
    )
    return measured > threshold


def far_from_neighbors(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """Its k nearest neighbors are on average farther than the threshold."""
    measured, threshold = _beside_threshold(
        "neighbors", lambda s: reference.neighbors(s, settings.k), samples, reference, settings
    )
    return measured > threshold


def near_rivals(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """Its k nearest rivals are on average nearer than the threshold."""
    measured, threshold = _beside_threshold(
        "rivals", lambda s: reference.rivals(s, settings.k), samples, reference, settings
    )
    return measured < threshold


def any_rival(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """The sphere that holds its k nearest neighbors also holds a rival."""
    return _census(samples, reference, settings.k, settings.k)[1] > 0


def more_rivals(samples: Samples, reference: Reference, settings: Settings) -> np.ndarray:
    """That sphere holds more rivals than neighbors."""
    neighbors, rivals = _census(samples, reference, settings.k, settings.k + 1)
    return rivals > neighbors


RULES: dict[str, Callable[[Samples, Reference, Settings], np.ndarray]] = {
    rule.__name__: rule
    for rule in (
        rival_center,
        far_from_center,
        far_from_neighbors,
        near_rivals,
        any_rival,
        more_rivals,
    )
}


def _census(samples: Samples, reference: Reference, k: int, most: int) -> tuple[np.ndarray, ...]:
    """How many neighbors, and how many rivals up to `most`, each sample's sphere holds."""
    neighbors = reference.neighbors(samples, k)
    exists = neighbors.rows >= 0
    radius = np.where(exists, neighbors.distances, -np.inf).max(axis=1, keepdims=True)
    return exists.sum(axis=1), (reference.rivals(samples, most).distances <= radius).sum(axis=1)


def _beside_threshold(
    name: str,
    find: Callable[[Samples], Found],
    samples: Samples,
    reference: Reference,
    settings: Settings,
) -> tuple[np.ndarray, np.ndarray | float]:
    """Each sample's mean distance to what `find` finds, and by default its class's mean of that."""

    def measure(points: Samples) -> np.ndarray:
        found = find(points)
        exists = found.rows >= 0
        return np.where(exists, found.distances, 0).sum(axis=1) / np.maximum(exists.sum(axis=1), 1)

    def class_means() -> np.ndarray:
        labels = reference.samples.labels
        return np.bincount(labels, measure(reference.samples)) / np.maximum(np.bincount(labels), 1)

    if settings.threshold is not None:
        return measure(samples), settings.threshold
    means = reference.remember(("mean distance", name, settings), class_means)
    return measure(samples), means[samples.labels]
