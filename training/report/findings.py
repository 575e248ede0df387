"""What the report says of the held-out rows, beyond their scores."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aezoo.layers import PCAScaling
from aezoo.training.evaluation.neighbors import VOTERS, search, vote
from aezoo.training.evaluation.outcomes import neighbor_outcomes
from aezoo.training.evaluation.points import Points
from aezoo.training.evaluation.uncertainty import Estimate, exceeds, lead
from aezoo.training.evaluation.wording import interval_text, rows_text, value_text

_SEARCHED_VALUES = 2**23
_SEARCHED_ROWS = 20_000
_BASELINE_ROWS = 1_500


def searchable_rows(model: Any) -> int:
    """How many reference rows there is time to encode once more, and to search unencoded."""
    return int(np.clip(_SEARCHED_VALUES // math.prod(model.scaled_shape), 200, _SEARCHED_ROWS))


class Votes(NamedTuple):
    """For each held-out row: the 5-NN class, how many voters were of its own class, and the
    distance to the nearest of them."""

    predicted: np.ndarray
    support: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, reference: Points, test: Points) -> "Votes":
        distances, rows = search(test.codes, reference.codes, VOTERS)
        voters = reference.labels[rows]
        return cls(vote(voters), (voters == test.labels[:, None]).sum(axis=1), distances[:, 0])

    def hardest(self, count: int) -> np.ndarray:
        return np.lexsort((-self.distance, self.support))[:count]


def confusions(labels: np.ndarray, predicted: np.ndarray) -> list[tuple[int, int, int]]:
    """Each true class, the class it was mistaken for, and how often; the most frequent first."""
    pairs = pd.DataFrame({"true": labels, "predicted": predicted})[labels != predicted]
    return [(true, guess, count) for (true, guess), count in pairs.value_counts().items()]


def verdict(
    model: Any,
    reference: Points,
    test: Points,
    groups: np.ndarray | None,
    scores: dict[str, Estimate],
    sampled: bool = False,
) -> str:
    """One sentence on labeled rows: the 5-NN accuracy, beside chance and the raw features.

    `sampled` says that `reference` is only part of what the `scores` were measured against.
    """
    knn = scores["knn"]
    measured = (
        f"their 5 nearest neighbors name the right class for {value_text('knn', knn['value'])} of "
        f"the held-out rows ({rows_text(knn)}; 95% interval {interval_text('knn', knn)})"
    )
    commonest = np.bincount(test.labels).max() / len(test)
    guessed = 1 / len(np.unique(test.labels))
    if not exceeds(knn, commonest) and not exceeds(scores["balanced_accuracy"], guessed):
        return (
            f"The codes are no better than chance, as far as these rows can tell: {measured}, and "
            f"always naming the most common class gets {value_text('knn', commonest)}."
        )

    # Both sides get the same rows, or the codes would be favored.
    sample = reference, test.sample(min(searchable_rows(model), _BASELINE_ROWS))
    rows, ours = neighbor_outcomes(*sample)["knn"]
    _, raw = neighbor_outcomes(*(part.unencoded(model) for part in sample))["knn"]
    inputs = "principal components" if isinstance(model.scaling, PCAScaling) else "raw features"
    standing = {
        1: f"beat the {inputs}",
        0: f"are level with the {inputs}, within the uncertainty",
        -1: f"are worse than the {inputs}",
    }[lead(ours, raw, None if groups is None else groups[rows])]
    beside = f"against {value_text('knn', raw.mean())} with the {inputs}"
    if sampled or len(rows) < knn["rows"]:
        beside = f"and in a smaller trial for {value_text('knn', ours.mean())} {beside}"
    return f"The codes {standing}: {measured}, {beside}."


def unlabeled_verdict(model: Any, test: Points, scores: dict[str, Estimate]) -> str:
    """One sentence where no class can be tested: the reconstruction error, beside the mean's."""
    if not len(test) or "reconstruction_error" not in scores:
        return "Nothing was measured: there were too few rows to hold any out."
    # The error includes what PCA leaves out of a row, so the variance must too.
    variance = float(model.scaling.variance.numpy()) / model.scaling.kept_share
    error = scores["reconstruction_error"]
    standing = "better" if error["high"] is not None and error["high"] < variance else "no better"
    return (
        f"No classes could be tested, so only reconstruction was measured, and it is {standing} "
        f"than the mean row's: a squared error of {error['value']:.3g} on the held-out rows "
        f"({rows_text(error)}), against the training rows' variance of {variance:.3g}."
    )
