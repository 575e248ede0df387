"""Dividing rows so that no class is lost from training and no group lies on both sides.

Where the targets are numbers, the number of rows stands in for `labels`.
"""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, TimeSeriesSplit

from aezoo.arguments import check_count, check_number
from aezoo.labels import UNLABELED, find_classes, stratified_holdout, to_indices

MIN_CLASS_ROWS = 3
"""A class with fewer rows than this stays in training."""

_TESTED_IN_TIME = 0.3


class Split(NamedTuple):
    """Row numbers of the three parts."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def _indices(labels: Any, groups: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Class indices and group indices. A row without a group is a group of its own."""
    if isinstance(labels, Integral):
        classes = np.zeros(check_count("rows", labels), "int32")
    else:
        classes = to_indices(labels, find_classes(labels))
    if groups is None:
        return classes, None
    members = pd.factorize(np.asarray(groups))[0]
    if len(members) != len(classes):
        raise ValueError(f"There are {len(classes)} rows, but `groups` has {len(members)}.")
    return classes, np.where(members < 0, len(members) + np.arange(len(members)), members)


def _unsplittable(classes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Rows that must train: those of a tiny or one-group class, with the rest of their groups."""
    slots = classes - UNLABELED
    tiny = np.bincount(slots) < MIN_CLASS_ROWS
    if groups is None:
        return tiny[slots]
    some_group = np.zeros(len(tiny), groups.dtype)
    some_group[slots] = groups
    tiny |= np.bincount(slots[groups != some_group[slots]], minlength=len(tiny)) == 0
    return np.isin(groups, groups[tiny[slots]])


def holdout(labels: Any, share: float, groups: Any = None, seed: int = 0) -> np.ndarray:
    """A mask of about `share` of the rows: stratified, and of whole groups if there are any.

    Every class keeps rows outside the mask. Unlabeled rows are held out only if all rows are.
    """
    return _held_out(*_indices(labels, groups), share, seed)


def _held_out(
    classes: np.ndarray, members: np.ndarray | None, share: float, seed: int
) -> np.ndarray:
    free = ~_unsplittable(classes, members)
    if (classes != UNLABELED).any():
        free &= classes != UNLABELED
    held = np.zeros(len(classes), bool)
    if not check_number("share", share, maximum=0.9) or not free.any():
        return held
    if members is None:
        held[free] = stratified_holdout(classes[free], share, seed)
        return held
    # Groups are stratified by their most common class.
    counts = pd.DataFrame({"group": members[free], "class": classes[free]}).value_counts()
    leading = counts.index.to_frame(index=False).drop_duplicates("group").sort_values("group")
    share = max(share, 1 / len(leading))
    chosen = stratified_holdout(leading["class"].to_numpy(), share, seed)
    held = np.isin(members, leading["group"].to_numpy()[chosen])
    for lost in np.setdiff1d(classes[held], classes[~held]):
        held &= members != members[classes == lost][0]
    return held


def split(
    labels: Any, groups: Any = None, validation: float = 0.15, test: float = 0.15, seed: int = 0
) -> Split:
    """Training, validation and test rows, by `holdout`.

    >>> [len(part) for part in split([0, 1] * 50)]
    [70, 15, 15]
    >>> [len(part) for part in split(200)]
    [140, 30, 30]
    """
    classes, members = _indices(labels, groups)
    if members is not None:
        members = pd.factorize(members)[0]
    in_test = _held_out(classes, members, test, seed)
    within = None if members is None else pd.factorize(members[~in_test])[0]
    in_validation = _held_out(classes[~in_test], within, validation / (1 - test), seed)
    rest = np.flatnonzero(~in_test)
    return Split(rest[~in_validation], rest[in_validation], np.flatnonzero(in_test))


def split_in_time(rows: int, validation: float = 0.15, test: float = 0.15) -> Split:
    """The earliest rows for training, the next for validation, and the latest for the test.

    >>> [part.tolist() for part in split_in_time(7)]
    [[0, 1, 2, 3, 4], [5], [6]]
    """
    check_count("rows", rows)
    shares = check_number("validation", validation, 0.9), check_number("test", test, 0.9)
    validated, tested = (max(round(share * rows), int(share > 0)) for share in shares)
    if validated + tested >= rows:
        raise ValueError(
            f"With {validation=} and {test=}, none of the {rows} rows is left for training. "
            "Hold out less, or pass a longer series."
        )
    return Split(*np.split(np.arange(rows), [rows - tested - validated, rows - tested]))


def folds(
    labels: Any, groups: Any = None, count: int | None = 5, seed: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows of stratified k-fold, with each group in one fold.

    `count=None` leaves out one row, or one group, at a time. Unlabeled rows and classes too
    small to split are never tested.
    """
    classes, members = _indices(labels, groups)
    free = np.flatnonzero(~_unsplittable(classes, members) & (classes != UNLABELED))
    units = np.arange(len(classes)) if members is None else members
    distinct = np.unique(units[free])
    if len(distinct) < 2:
        raise ValueError(
            "There is nothing to cross-validate: a class needs at least "
            f"{MIN_CLASS_ROWS} labeled rows, in at least two groups."
        )
    if count is None or check_count("count", count, minimum=2) >= len(distinct):
        tested = [free[units[free] == unit] for unit in distinct]
    elif members is None:
        dealt = np.random.default_rng(seed).permutation(free)
        dealt = dealt[np.argsort(classes[dealt], kind="stable")]
        tested = [np.sort(dealt[fold::count]) for fold in range(count)]
    else:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        tested = [free[rows] for _, rows in splitter.split(free, classes[free], members[free])]
    for rows in filter(len, tested):
        yield np.flatnonzero(~np.isin(units, units[rows])), rows


def folds_in_time(
    rows: int, groups: Any = None, count: int = 5
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows of folds that share out the latest 30% of the rows, or of the groups.
    Each trains on all that came before it."""
    members = _indices(rows, groups)[1]
    units = np.arange(rows) if members is None else pd.factorize(members)[0]
    if (back := np.diff(units) < 0).any():
        raise ValueError(
            "In time order, the rows of each of the `groups` must follow one another, but row "
            f"{back.argmax() + 1} returns to an earlier group. Split by groups or by time alone."
        )
    total = int(units[-1]) + 1
    if total <= check_count("count", count, minimum=2):
        raise ValueError(
            f"{count} folds in time order need at least {count + 1} rows or groups, but there are "
            f"{total}. Ask for fewer folds."
        )
    size = max(1, int(_TESTED_IN_TIME * total / count))
    for before, tested in TimeSeriesSplit(count, test_size=size).split(np.arange(total)):
        yield np.flatnonzero(np.isin(units, before)), np.flatnonzero(np.isin(units, tested))


def nested(
    labels: Any, rows: np.ndarray, shares: Sequence[float], groups: Any, seed: int | None
) -> list[np.ndarray]:
    """For each share, that much of `rows`, in whole groups. The smaller lie within the larger.

    They are stratified, and keep a row of every class. Without a `seed` they are the latest.
    """
    classes, members = _indices(labels, groups)
    units = pd.factorize(rows if members is None else members[rows])[0]
    total, fewest = int(units.max()) + 1, 1
    if seed is None:
        order = np.arange(total)[::-1]
    else:
        pairs = pd.DataFrame({"unit": units, "class": classes[rows]}).drop_duplicates()
        pairs = pairs.sample(frac=1, random_state=seed)
        by_class = pairs.groupby("class")["unit"]
        # How far through its class each unit comes, so that every class's first is at 0.
        pairs["turn"] = by_class.cumcount() / by_class.transform("size")
        firsts = pairs.loc[pairs["turn"] == 0, "unit"].unique()
        turns = pairs.groupby("unit", sort=False)["turn"].first()
        turns[firsts] = 0
        order, fewest = turns.sort_values(kind="stable").index.to_numpy(), len(firsts)
    counts = (max(fewest, math.ceil(share * total)) for share in shares)
    return [rows[np.isin(units, order[:count])] for count in counts]
