"""One spelling and one type for each class."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aezoo.tables.cells import spell

LABEL_NAMES = ("label", "labels", "class", "classlabel", "classname", "target")
"""Columns that are taken as the label when none is named, as `name_key` spells them."""

# Narrower than the marks for features: "none" and "-" are common names of classes.
_UNLABELLED = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")

_MANY_ROWS = 1_000_000
"""Beyond this, text labels stay objects: a pointer per row, rather than four bytes per letter."""


def _tidy(label: Any) -> str:
    text = " ".join(unicodedata.normalize("NFKC", spell(label)).split())
    text = text.removesuffix(".").replace("−", "-")
    if whole := re.fullmatch(r"([+-]?\d{1,18})(?:[.,]0{1,2}|\.0+)?", text):
        return str(int(whole[1]))
    if re.fullmatch(r"[+-]?\d+(?:[.,]\d+(?:[eE][+-]?\d\d?)?|[eE][+-]\d\d)", text):
        return spell(float(text.replace(",", ".")))
    return text.lower() if text.lower() in ("true", "false") else text


def clean_labels(
    values: Any, source: str, classes: Sequence[Any] | None = None, from_file: bool = False
) -> np.ndarray:
    """The labels as `Data.y` describes them.

    Spellings that differ only by case, padding or a trailing dot become the one in `classes`, or
    else the most frequent. With `from_file`, -1 is a class rather than the mark for unlabelled.
    """
    values = _one_per_row(np.asarray(values), source)
    indices, distinct = pd.factorize(values)
    tidy = [_tidy(label) for label in distinct]
    counts = np.bincount(indices[indices >= 0], minlength=len(tidy))
    by_frequency = sorted(zip(counts, tidy, strict=True), key=lambda pair: (pair[0], pair[1]))
    spellings: dict[str, Any] = {text.casefold(): text for _, text in by_frequency}
    spellings |= dict.fromkeys(_UNLABELLED)
    known = [] if classes is None else np.asarray(classes).tolist()
    spellings |= {_tidy(name).casefold(): name for name in known}
    names = [spellings[text.casefold()] for text in tidy]

    present = [name for name in names if name is not None]
    keeps_mark = values.dtype.kind in "iu" and not from_file
    if any(isinstance(name, str) for name in known) or not all(
        isinstance(name, bool) or re.fullmatch(r"-?\d{1,18}", spell(name)) for name in present
    ):
        names, dtype = [None if name is None else spell(name) for name in names], "str"
    else:
        names = [None if name is None else int(name) for name in names]
        dtype = "int64" if keeps_mark or -1 not in names else "object"
    if None in names or (indices < 0).any() or (dtype == "str" and len(indices) > _MANY_ROWS):
        return np.array([*names, None], dtype=object)[indices]
    return np.array(names, dtype=dtype)[indices]


def merged_spellings(values: np.ndarray, labels: np.ndarray) -> list[str]:
    """The spellings among `values` that `clean_labels` made one class with another."""
    if values.ndim != 1 or values.dtype.kind in "biuf":
        return []
    first = ~pd.Index(values, dtype=object).duplicated()
    pairs = pd.DataFrame({"given": values[first], "label": labels[first]}).dropna()
    pairs = pairs.assign(
        given=pairs["given"].map(spell).astype("str").str.strip()
    ).drop_duplicates()
    return sorted(pairs["given"][pairs["label"].duplicated(keep=False)], key=str.casefold)


def _one_per_row(values: np.ndarray, source: str) -> np.ndarray:
    if values.ndim == 1:
        return values
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) <= 1).all():
        return np.where(values.any(axis=1), values.argmax(axis=1), np.nan)
    raise ValueError(
        f"{source} has labels of shape {values.shape}. Give one label per row, or one-hot rows."
    )
