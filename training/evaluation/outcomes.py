"""What each metric makes of each test row, and the figures that follow from that."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aezoo.models import Classifier
from aezoo.optimizers import CosineAdam
from aezoo.shifts.samples import members
from aezoo.training.evaluation.neighbors import VOTERS, average_precision_at_r, search, vote
from aezoo.training.evaluation.points import Points
from aezoo.training.evaluation.uncertainty import Estimate, estimate
from aezoo.training.evaluation.wording import METRICS
from aezoo.training.plan import make_plan

_FINE_TUNING_RATE = 1e-3
_FINE_TUNING_SHARE = 1 / 3
"""Of the epochs that training on as many rows would take."""


class Outcome(NamedTuple):
    """One value for each of some rows of the test set."""

    rows: np.ndarray
    values: np.ndarray


Outcomes = dict[str, Outcome]


def neighbor_outcomes(reference: Points, test: Points) -> Outcomes:
    voters = reference.labels[search(test.codes, reference.codes, VOTERS).rows]
    right = Outcome(test.rows, vote(voters) == test.labels)
    first = Outcome(test.rows, voters[:, 0] == test.labels)
    return {"knn": right, "balanced_accuracy": right, "precision_at_1": first}


def centroid_outcome(reference: Points, test: Points) -> Outcome:
    classes, rows = zip(*members(reference.labels), strict=True)
    centroids = np.stack([reference.codes[each].mean(axis=0) for each in rows])
    nearest = search(test.codes, centroids, 1).rows[:, 0]
    return Outcome(test.rows, np.array(classes)[nearest] == test.labels)


def ranking_outcome(reference: Points, test: Points) -> Outcome:
    values = average_precision_at_r(test.codes, test.labels, reference.codes, reference.labels)
    defined = ~np.isnan(values)
    return Outcome(test.rows[defined], values[defined])


def linear_outcome(reference: Points, test: Points) -> Outcome:
    softmax = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the accuracy settles far sooner
        softmax.fit(reference.codes, reference.labels)
    return Outcome(test.rows, softmax.predict(test.codes) == test.labels)


def mlp_outcome(model: Any, reference: Points, test: Points, seed: int) -> Outcome:
    plan = make_plan(len(reference), int(np.prod(model.feature_shape)), model.kind)
    plan = plan._replace(epochs=max(1, round(plan.epochs * _FINE_TUNING_SHARE)))
    mlp = Classifier(model, seed=seed)
    mlp.compile(CosineAdam(_FINE_TUNING_RATE))
    mlp.fit(reference.features, reference.labels, plan.batch_size, plan.epochs, verbose=0)
    return Outcome(test.rows, mlp.classify(test.features) == test.labels)


def reconstruction_outcome(model: Any, test: Points) -> Outcome:
    return Outcome(test.rows, model.in_batches(model.novelty_of, test.features))


def pooled(parts: Sequence[Outcomes]) -> Outcomes:
    """The outcomes of several folds as those of one test."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: Outcome(
            *map(np.concatenate, zip(*(p[name] for p in parts if name in p), strict=True))
        )
        for name in names
    }


def summarize(
    outcomes: Outcomes, labels: np.ndarray, groups: np.ndarray | None
) -> dict[str, Estimate]:
    """Each metric's figure. `labels` and `groups` are those of the whole test set."""
    figures = {}
    for name in METRICS:
        if name not in outcomes or not len(outcomes[name].rows):
            continue
        rows, values = outcomes[name]
        weights = None
        if name == "balanced_accuracy":
            weights = 1 / np.bincount(labels[rows])[labels[rows]]
        within = None if groups is None else groups[rows]
        figures[name] = estimate(values, within, weights, share=METRICS[name].share)
    return figures
