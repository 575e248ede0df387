"""Telling columns that name a row or a subject from columns that measure it."""

import re

import numpy as np
import pandas as pd

_SUBJECTS = (
    "patient|subject|subj|participant|person|individual|respondent|student|employee|customer"
    "|client|user|donor|animal|mouse|rat|speaker|writer|specimen|sample|case|record|session"
)
_SUBJECT_NAME = re.compile(rf"(?:{_SUBJECTS})(?: ?(?:id|no|nr|nbr|num|number|name|code|#))?")
_ID_NAME = re.compile(r"(?:.* )?(?:id|uid|uuid|guid|identifier)|id [a-z ]+")
_COUNTER_NAME = re.compile(
    r"unnamed \d+|index|idx|key|#|no|nr|(?:row|serial|obs)(?: ?(?:id|no|nr|num|number|names?))?"
)

MANY_SUBJECTS = 10
"""From this many distinct values on, a column such as `store_id` is no longer a category."""


def _words(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def named_as_identifier(name: object) -> bool:
    """Whether the name is one like `MouseID`, `user_id` or `patient`."""
    words = _words(name)
    return bool(_ID_NAME.fullmatch(words) or _SUBJECT_NAME.fullmatch(words))


def are_whole(values: np.ndarray) -> bool:
    return all((part == np.rint(part)).all() for part in (values[:100], values))


def _identifies_by_name(name: object, distinct: int, rows: int) -> bool:
    if distinct == rows and _COUNTER_NAME.fullmatch(_words(name)):
        return True
    return named_as_identifier(name) and (distinct >= MANY_SUBJECTS or distinct > max(2, rows / 2))


def numbers_identify(
    cells: pd.Series, values: np.ndarray, first: bool, sweeps: bool = False
) -> bool:
    """Whether a column of numbers is an identifier, by its name or because it counts the rows.

    Being unique is not enough: areas, prices and populations often are.
    """
    if not are_whole(np.nan_to_num(values[:100])):
        return False
    present = values[~np.isnan(values)]
    if len(present) < 3 or not are_whole(present):
        return False
    rows, low, span = len(present), present.min(), np.ptp(present) + 1
    if named_as_identifier(cells.name) or _COUNTER_NAME.fullmatch(_words(cells.name)):
        return _identifies_by_name(cells.name, len(np.unique(present)), rows)
    # The rows may be a sample of the table, so a counter can have gaps and a late start.
    starts_low = 0 <= low <= 10
    if sweeps or not (starts_low or first) or span > 4 * rows or len(np.unique(present)) < rows:
        return False
    in_step = cells.index.dtype.kind == "i" and np.ptp(values - cells.index.to_numpy()) == 0
    if in_step and rows >= 8 and (starts_low or low >= 100):
        return True
    # A measurement with so narrow a range would repeat a value, but for odds of 1 in 100,000.
    return bool(starts_low and rows * (rows - 1) / (2 * span) > np.log(1e5))


def text_identifies(name: object, counts: pd.Series) -> bool:
    """Whether a text column, given as the count of each value, is an identifier."""
    rows = counts.sum()
    nearly_unique = len(counts) >= 5 and (counts == 1).sum() > 0.8 * rows
    return bool(nearly_unique or _identifies_by_name(name, len(counts), rows))


def is_free_text(counts: pd.Series) -> bool:
    """Whether the values are sentences, of which there are too many to be a survey's answers."""
    varied = len(counts) >= 5 and len(counts) > min(100, counts.sum() / 2)
    return bool(varied and np.median(counts.index.str.count(" ")) >= 3)
