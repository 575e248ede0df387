"""All the figures of one model, for one reference and one test set."""

from typing import Any, NamedTuple

import numpy as np

from aezoo.labels import UNLABELED
from aezoo.training.data.dataset import SEARCHED_ROWS, Data
from aezoo.training.evaluation.outcomes import (
    Outcomes,
    centroid_outcome,
    linear_outcome,
    mlp_outcome,
    neighbor_outcomes,
    ranking_outcome,
    reconstruction_outcome,
    summarize,
)
from aezoo.training.evaluation.points import Points, sample_rows, shared_classes
from aezoo.training.evaluation.uncertainty import Estimate


class Limits(NamedTuple):
    """The most reference rows and test rows that are used."""

    reference: int
    test: int


QUICK = Limits(SEARCHED_ROWS, 10_000)
_QUICK_COSTLY = Limits(5_000, 2_000)
"""For MAP@R, which ranks all the reference for each row, and for reconstructing."""

_RANKED = Limits(100_000, 10_000)


def score(
    model: Any, reference: Data, test: Data, *, quick: bool = False, seed: int = 0
) -> dict[str, Estimate]:
    """Classifies and retrieves the `test` rows by the labeled `reference` rows, in code space.

    It takes the caller's word that `model` never learned from `test`; `evaluate` checks that.
    A test row whose class the reference lacks counts as an error. Without labels on both sides,
    only the reconstruction error is given.

    Args:
        quick: Leave out the linear classifier and the MLP, and score samples of large sets.

    Returns:
        For each name in `METRICS` that could be measured: its `value`, `standard_error`, 95%
        interval from `low` to `high`, and how many `rows` in how many independent `units` it
        rests on. The units are the `test.groups`, if there are any.
    """
    _, (known, labels) = shared_classes(reference, test)
    limits = QUICK if quick else Limits(len(reference), len(test))
    known_points, points = encode_pair(model, reference, known, test, labels, limits, seed)
    found = reconstruction_outcomes(model, points, seed, quick)
    found |= class_outcomes(model, known_points, points, seed, slow=not quick, sampled=quick)
    return summarize(found, labels, test.groups)


def encode_pair(
    model: Any,
    reference: Data,
    known: np.ndarray,
    test: Data,
    labels: np.ndarray,
    limits: Limits,
    seed: int,
) -> tuple[Points, Points]:
    """The reference's labeled rows and the test rows, given the class indices of both."""
    usable = np.flatnonzero(known != UNLABELED)
    usable = usable[sample_rows(known[usable], limits.reference, seed)]
    tested = sample_rows(labels, limits.test, seed)
    return Points.of(model, reference, known, usable), Points.of(model, test, labels, tested)


def can_classify(reference: Points, test: Points) -> bool:
    return len(np.unique(reference.labeled().labels)) > 1 and len(test.labeled()) > 0


def code_outcomes(reference: Points, test: Points, seed: int, sampled: bool = False) -> Outcomes:
    """The outcomes that need neither a model nor training, for labeled rows."""
    limits = _QUICK_COSTLY if sampled else _RANKED
    ranked = reference.sample(limits.reference, seed), test.sample(limits.test, seed)
    return {
        **neighbor_outcomes(reference, test),
        "centroid": centroid_outcome(reference, test),
        "map_at_r": ranking_outcome(*ranked),
    }


def class_outcomes(
    model: Any, reference: Points, test: Points, seed: int, slow: bool, sampled: bool
) -> Outcomes:
    if not can_classify(reference, test):
        return {}
    reference, test = reference.labeled(), test.labeled()
    found = code_outcomes(reference, test, seed, sampled)
    if slow:
        found["linear"] = linear_outcome(reference, test)
        found["mlp"] = mlp_outcome(model, reference, test, seed)
    return found


def reconstruction_outcomes(model: Any, test: Points, seed: int, sampled: bool) -> Outcomes:
    if not len(test) or not hasattr(model, "decode"):
        return {}
    test = test.sample(_QUICK_COSTLY.test, seed) if sampled else test
    return {"reconstruction_error": reconstruction_outcome(model, test)}
