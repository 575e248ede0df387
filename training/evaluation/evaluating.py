"""Evaluating a trained encoder on the user's data, which is never its training data."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from aezoo.labels import UNLABELED
from aezoo.tables.disk_frame import Frame
from aezoo.tables.names import name_key
from aezoo.training import splits
from aezoo.training.data import Data, find_groups, fingerprint
from aezoo.training.data.dataset import SEARCHED_ROWS
from aezoo.training.evaluation.outcomes import pooled, summarize
from aezoo.training.evaluation.points import Points, sample_rows, shared_classes
from aezoo.training.evaluation.scoring import (
    can_classify,
    class_outcomes,
    reconstruction_outcomes,
    score,
)
from aezoo.training.evaluation.uncertainty import Estimate
from aezoo.training.evaluation.wording import counted, folds_text
from aezoo.training.understanding import read_for

_MOST_SLOW_FOLDS = 10
_TESTED_ON_DISK = 20_000


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. `dataclasses.asdict` makes it ready for JSON.

    Attributes:
        protocol: "recorded" means that the data was the training data, and that the `scores` are
            those that training measured on held-out rows.
        description: Which rows were tested against which, in words.
        scores: As `score` gives them.
    """

    protocol: Literal["reference", "cross-validation", "reconstruction", "recorded"]
    description: str
    scores: dict[str, Estimate]
    notes: list[str]


def evaluate(
    run_or_model: Any,
    data: Any,
    *,
    reference: Any = None,
    label: str | int | None = None,
    labels: Any = None,
    reference_labels: Any = None,
    group: str | int | None = None,
    no_group: bool = False,
    folds: int = 5,
    leave_one_out: bool = False,
    quick: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Measures the codes of `data`, against a `reference` or by cross-validation within it.

    Args:
        run_or_model: A `Run`, which knows its training data, or a model, which does not.
        data: Anything that `read_data` reads, with `label` and `labels` as there. If it has a
            test part, that is tested, and the rest is the default reference.
        reference: The labeled rows that the classifiers learn from; the training data will do.
        group: As in `find_groups`, with `no_group`. Groups stay within one fold, and are the
            independent units of each interval.
        leave_one_out: Test one row or group at a time, instead of `folds` parts.
        quick: As in `score`.
    """
    run = run_or_model if hasattr(run_or_model, "manifest") else None
    model = run.model if run else run_or_model
    if not getattr(model, "fitted", False):
        raise ValueError(
            "`evaluate` needs a trained model, or a run from `load_run`. "
            f"Received: {run_or_model!r}"
        )
    test = read_for(model, data, label=label, labels=labels, lazily=True)
    known = (
        None
        if reference is None
        else read_for(model, reference, label=label, labels=reference_labels, lazily=True)
    )
    if test.test is not None:
        known, test = test if known is None else known, test.test

    prints = _fingerprints(model, test)
    if run and not prints.isdisjoint(run.manifest["data"]["fingerprints"]):
        return _recorded(run, test)
    if known is not None and not prints.isdisjoint(_fingerprints(model, known)):
        raise ValueError(
            f"The reference holds the same rows as {test.source}, so each row would find itself. "
            "Leave out the reference to cross-validate, or give other rows."
        )

    if group is None and not no_group:
        group = _training_group(model, test)
    groups, column, grouping = find_groups(test, group=group, no_group=no_group)
    notes = [*test.notes, *filter(None, [grouping])]
    if known is not None and groups is not None and (shared := _shared(known, test, column)):
        notes.append(
            f"The reference has rows of {counted(shared, 'tested group')} too, so the figures "
            "flatter what new groups would get."
        )
    test = _bounded(replace(test, groups=groups), _TESTED_ON_DISK, seed, notes)
    known = None if known is None else _bounded(known, SEARCHED_ROWS, seed, notes)
    if test.y is None:
        if not hasattr(model, "decode"):
            raise ValueError(
                f"{test.source} has no labels, and a classifier has no reconstruction to measure. "
                "Name them with --label or --labels."
            )
        description = (
            f"{test.source} has no labels, so only the reconstruction error was measured. "
            "Name them with --label or --labels."
        )
        scores = score(model, test, test, quick=quick, seed=seed)
        return Evaluation("reconstruction", description, scores, notes)
    if known is None:
        return _cross_validated(model, test, None if leave_one_out else folds, quick, seed, notes)
    return _against(model, known, test, quick, seed, notes)


def _bounded(data: Data, limit: int, seed: int, notes: list[str]) -> Data:
    """Of data that is too large for memory, a sample with the classes in proportion."""
    if not data.on_disk or len(data) <= limit:
        return data
    notes.append(f"Of the {len(data):,} rows of {data.source}, a sample of {limit:,} was used.")
    _, (labels,) = shared_classes(data)
    return data.take(sample_rows(labels, limit, seed))


def _fingerprints(model: Any, data: Data) -> set[str]:
    """Of the rows as they are, and without the columns that the training table lacked."""
    prints = {fingerprint(data)}
    if isinstance(data.x, Frame) and model.schema is not None:
        seen = data.x.columns.map(name_key).isin(list(map(name_key, model.schema.layout)))
        if seen.any() and not seen.all():
            prints.add(fingerprint(data.x.take(np.flatnonzero(seen), axis=1)))
    return prints


def _training_group(model: Any, data: Data) -> str | None:
    """The column that training took out of its table to group by, if it groups `data` too."""
    if model.schema is None or not isinstance(data.x, Frame):
        return None
    judged = [*(column.name for column in model.schema.columns), *model.schema.left_out]
    taken = set(map(name_key, model.schema.layout)) - set(map(name_key, judged))
    for name in data.x.columns[data.x.columns.map(name_key).isin(taken)]:
        with suppress(ValueError):  # its values need not repeat in other data
            return find_groups(data, group=name)[1]
    return None


def _shared(reference: Data, test: Data, column: str | None) -> int:
    """How many groups have rows in both."""
    ours, theirs = test.groups, reference.groups
    if column is not None and isinstance(reference.x, Frame) and column in reference.x:
        cells = np.concatenate([np.asarray(data.x[column], object) for data in (test, reference)])
        with suppress(ValueError):  # the reference may name its rows in another way
            joined = np.asarray(find_groups(pd.DataFrame({column: cells}), group=column)[0])
            ours, theirs = np.split(joined, [len(test)])
    return 0 if ours is None or theirs is None else len(set(ours.flat) & set(theirs.flat))


def _recorded(run: Any, data: Data) -> Evaluation:
    cause = f"The encoder learned from {data.source}, and its training data is no test."
    cure = "To measure it afresh, evaluate other rows, with this data as --reference."
    if not run.metrics.get("test"):
        raise ValueError(f"{cause} {cure}")
    description = f"{cause} These are the figures that training recorded instead."
    return Evaluation(
        "recorded", description, run.metrics["test"], [run.metrics["figures_of"], cure]
    )


def _against(
    model: Any, reference: Data, test: Data, quick: bool, seed: int, notes: list[str]
) -> Evaluation:
    classes, (known, labels) = shared_classes(reference, test)
    if len(np.unique(known[known != UNLABELED])) < 2:
        raise ValueError(
            f"The reference, {reference.source}, needs labeled rows of at least two classes. "
            "Name its labels with --label or --reference-labels, or give another reference."
        )
    absent = np.setdiff1d(labels[labels != UNLABELED], known)
    if len(absent):
        notes.append(
            f"The reference has no rows of {np.array2string(classes[absent], threshold=10)}, "
            f"so their test rows ({np.isin(labels, absent).sum():,}) count as errors."
        )
    description = f"Tested {test.source} against {reference.source}."
    scores = score(model, reference, test, quick=quick, seed=seed)
    return Evaluation("reference", description, scores, notes)


def _cross_validated(
    model: Any, data: Data, count: int | None, quick: bool, seed: int, notes: list[str]
) -> Evaluation:
    _, (labels,) = shared_classes(data)
    points = Points.of(model, data, labels, np.arange(len(data)))
    try:
        if not can_classify(points, points):
            raise ValueError(f"{data.source} has only one class.")
        parts = list(splits.folds(data.y, data.groups, count, seed))
    except ValueError as error:
        raise ValueError(f"{error} Give labeled rows to test against with --reference.") from None
    slow = not quick and len(parts) <= _MOST_SLOW_FOLDS
    if not quick and not slow:
        notes.append(
            f"The linear classifier and the MLP are left out past {_MOST_SLOW_FOLDS} folds."
        )
    found = pooled(
        [
            class_outcomes(model, points.take(known), points.take(rows), seed, slow, quick)
            for known, rows in parts
        ]
    )
    found |= reconstruction_outcomes(model, points, seed, quick)
    if untested := int((labels != UNLABELED).sum()) - sum(len(rows) for _, rows in parts):
        notes.append(f"Rows that are not tested, as their class is too small to split: {untested}.")
    description = f"Tested {data.source} by {folds_text(count, len(parts), data.groups)}."
    return Evaluation("cross-validation", description, summarize(found, labels, data.groups), notes)
