"""aezoo beside simpler methods, on held-out rows of the user's data."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aezoo.arguments import check_choice, check_count
from aezoo.labels import UNLABELED
from aezoo.tables import infer_schema
from aezoo.training import splits
from aezoo.training.data import Data, fingerprint, read_data
from aezoo.training.evaluation.methods import METHODS, Methods
from aezoo.training.evaluation.outcomes import Outcomes, pooled, summarize
from aezoo.training.evaluation.points import Points, shared_classes
from aezoo.training.evaluation.scoring import code_outcomes
from aezoo.training.evaluation.uncertainty import Estimate, lead
from aezoo.training.evaluation.wording import counted, folds_text, value_text
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.understanding import understand

_CODE_DIM = 32
_HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. `dataclasses.asdict` makes it ready for JSON.

    Attributes:
        description: Which rows were tested, in words.
        verdict: How aezoo did by 5-NN accuracy, in words.
        scores: For each method, as `score` gives them, but for those that need a decoder or
            more training.
        sizes: For each method, the size of its codes.
        seconds: For each method, the mean time that one fit took.
    """

    description: str
    verdict: str
    scores: dict[str, dict[str, Estimate]]
    sizes: dict[str, int]
    seconds: dict[str, float]
    notes: list[str]


def compare(
    data: Any,
    code_dim: int | None = None,
    *,
    test: Any = None,
    methods: Collection[str] = tuple(METHODS),
    folds: int | None = None,
    leave_one_out: bool = False,
    label: str | int | None = None,
    labels: Any = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    group: str | int | None = None,
    no_group: bool = False,
    input_kind: str = "auto",
    epochs: int | None = None,
    seed: int = 0,
    tell: Callable[[str], Any] = lambda line: None,
) -> Comparison:
    """Fits each method to the same training rows, and scores its codes of the other rows.

    The columns and the scaling are learned from the training rows too, afresh for each fold.

    Args:
        test: The rows to test on. By default the data's own test part, or a quarter of its rows.
        methods: Names in `METHODS`. "classifier" copies aezoo's choices, so aezoo trains too.
        folds: Cross-validate in this many folds instead; or with `leave_one_out`, one row or
            group at a time. Every method is then fitted once for each fold.

    The other arguments are `train`'s.

    >>> from sklearn.datasets import load_wine
    >>> found = compare(load_wine(return_X_y=True), 2, methods=["pca", "lda"], folds=3)
    >>> found.scores["lda"]["knn"]["value"] > found.scores["pca"]["knn"]["value"]
    True
    """
    asked = {check_choice("methods", name, METHODS) for name in methods}
    if not asked:
        raise ValueError(f"`methods` is empty. Name at least one of {list(METHODS)}.")
    crossed = folds is not None or leave_one_out
    if crossed and test is not None:
        raise ValueError(
            "Cross-validation finds its own test rows. Give it or a test set, not both."
        )
    read = read_data(data, label=label, labels=labels, lazily=True).in_memory("Comparing")
    whole = understand(read, group=group, no_group=no_group, keep=keep)
    classes, _ = shared_classes(whole)
    if len(classes) < 2:
        raise ValueError(
            f"Comparing needs labels of at least two classes, but {whole.source} has "
            f"{len(classes) or 'none'}. Name them with --label or --labels."
        )
    if (drop or keep) and not isinstance(whole.x, pd.DataFrame):
        raise ValueError(f"{whole.source} has no named columns to drop or keep.")
    own = None if crossed else whole.test
    if test is not None:
        own = _read_test(test, whole, classes, label, group, no_group, keep)
    tested = whole if own is None else own
    _, (known, truth) = shared_classes(whole, tested)
    parts, description = _parts(whole, own, truth, folds, leave_one_out, seed)
    notes = list(dict.fromkeys(whole.notes))
    for line in (*notes, description):
        tell(line)

    extractor = FeatureExtractor(
        check_count("code_dim", _CODE_DIM if code_dim is None else code_dim),
        epochs=epochs,
        input_kind=input_kind,
        random_state=seed,
    )
    found, seconds, sizes = defaultdict(list), defaultdict(list), {}
    for fold, (training, rows) in enumerate(parts, 1):
        part = whole.take(training)
        schema = None
        if isinstance(part.x, pd.DataFrame):
            schema = infer_schema(part.x, part.y, drop=list(drop), keep=list(keep))
        fitter = Methods(part.x, known[training], schema, extractor)
        features = fitter.reader.features(tested.take(rows).x)
        for name, took, encode in _fitted(fitter, asked):
            tell(f"Fitted: {METHODS[name]}" + f", fold {fold} of {len(parts)}" * crossed)
            reference = Points(fitter.features, encode(fitter.features), known[training], training)
            points = Points(features, encode(features), truth[rows], rows)
            found[name].append(code_outcomes(reference.labeled(), points, seed))
            seconds[name].append(took)
            sizes[name] = points.codes.shape[1]

    outcomes = {name: pooled(found[name]) for name in METHODS if name in asked}
    return Comparison(
        description,
        verdict(outcomes, tested.groups),
        {name: summarize(each, truth, tested.groups) for name, each in outcomes.items()},
        {name: sizes[name] for name in outcomes},
        {name: float(np.mean(seconds[name])) for name in outcomes},
        notes,
    )


def _read_test(
    source: Any,
    whole: Data,
    classes: np.ndarray,
    label: str | int | None,
    group: str | int | None,
    no_group: bool,
    keep: Collection[str],
) -> Data:
    shape = None if isinstance(whole.x, pd.DataFrame) else whole.x.shape[1:]
    test = read_data(source, label=label, input_shape=shape, classes=classes.tolist())
    test = understand(test.test or test, group=group, no_group=no_group, keep=keep)
    if fingerprint(test) == fingerprint(whole):
        raise ValueError(
            f"The test set holds the same rows as {whole.source}, which the methods learn from. "
            "Give other rows, or leave it out to have some held out."
        )
    return test


def _parts(
    whole: Data,
    own: Data | None,
    truth: np.ndarray,
    folds: int | None,
    leave_one_out: bool,
    seed: int,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], str]:
    """Training rows of `whole` with test rows of `own` or else `whole`, and that in words."""
    if folds is not None or leave_one_out:
        count = None if leave_one_out else folds
        parts = list(splits.folds(whole.y, whole.groups, count, seed))
        return parts, f"Testing by {folds_text(count, len(parts), whole.groups)}."
    if own is None:
        held = splits.holdout(whole.y, _HELD_OUT_SHARE, whole.groups, seed)
        training, rows = np.flatnonzero(~held), np.flatnonzero(held)
        if not len(rows):
            raise ValueError(
                f"{whole.source} has no rows to hold out: a class needs at least "
                f"{splits.MIN_CLASS_ROWS} rows, in at least two groups. Give more, or a test set."
            )
    else:
        training, rows = np.arange(len(whole)), np.flatnonzero(truth != UNLABELED)
        if not len(rows):
            raise ValueError(f"{own.source} has no labels to test on. Name them with --label.")
    tested = "held out" if own is None else f"of {own.source}"
    description = f"Training on {counted(len(training), 'row')}, testing on {len(rows):,} {tested}."
    return [(training, rows)], description


def _fitted(fitter: Methods, asked: set[str]) -> Iterator[tuple[str, float, Callable]]:
    # aezoo goes before the classifier, whose time must not include it.
    for name in sorted(METHODS, key=lambda name: name == "classifier"):
        if name in asked or (name == "aezoo" and "classifier" in asked):
            began = time.perf_counter()
            encode = getattr(fitter, name)()
            if name in asked:
                yield name, time.perf_counter() - began, encode


def verdict(outcomes: dict[str, Outcomes], groups: np.ndarray | None) -> str:
    """Who is best by 5-NN accuracy, and whether the paired difference is beyond chance."""
    right = {name: each["knn"].values for name, each in outcomes.items()}
    ranked = sorted(right, key=lambda name: -right[name].mean())
    ours = "aezoo" if "aezoo" in right else ranked[0]
    rivals = [name for name in ranked if name != ours]

    def named(name: str) -> str:
        return f"{METHODS[name]} ({value_text('knn', right[name].mean())})"

    if not rivals:
        return f"Only one method was scored by 5-NN accuracy: {named(ours)}."
    rival = rivals[0]
    gap = right[ours].mean() - right[rival].mean()
    if gap == 0:
        return f"By 5-NN accuracy there is a tie between {named(ours)} and {named(rival)}."
    within = None if groups is None else groups[outcomes[ours]["knn"].rows]
    size = "beyond" if lead(right[ours], right[rival], within) else "within"
    standing = f"the best here is {named(ours)}, ahead of {named(rival)}"
    if gap < 0:
        standing = f"{named(ours)} is not the best here: it is behind {named(rival)}"
    return f"By 5-NN accuracy, {standing}. The difference is {size} the uncertainty."
