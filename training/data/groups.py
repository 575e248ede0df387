"""Finding repeated measures, which must stay on one side of every split."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aezoo.tables.cells import as_text, holds_numbers, matches, source_of
from aezoo.tables.dates import DATE, holds_dates
from aezoo.tables.disk_frame import DiskFrame, Frame, numeric_columns
from aezoo.tables.identifiers import (
    MANY_SUBJECTS,
    are_whole,
    is_free_text,
    named_as_identifier,
    text_identifies,
)
from aezoo.tables.names import ColumnNames, layout_of, listed
from aezoo.tables.numbers import are_numbers, parse_numbers, shared_unit
from aezoo.tables.restatements import class_indices, determines, gives_away
from aezoo.training.data.copies import find_copies
from aezoo.training.data.dataset import Data

# A subject, a separator and a repeat: 309_1, p7-rep2, s01.b
_PREFIXED = r"^(.+)[-_./:# ]([a-z]{0,8}\d+|[a-z])$"


class _Grouping(NamedTuple):
    column: str | None
    what: str
    groups: np.ndarray
    certain: bool = True

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1


def find_groups(
    data: Data | pd.DataFrame,
    labels: Any = None,
    *,
    group: str | int | None = None,
    no_group: bool = False,
) -> tuple[np.ndarray | None, str | None, str | None]:
    """Each row's group, the column that it came from, and a line that says so; or three Nones.

    Args:
        data: The rows. A frame's labels come as `labels`.
        group: The column to group by. If its values never repeat, their prefix is used.
        no_group: Treat the rows as independent.

    >>> frame = pd.DataFrame({"MouseID": [f"{m}_{r}" for m in range(12) for r in (1, 2)]})
    >>> find_groups(frame)[2]
    "Rows are grouped by the prefix of 'MouseID': 12 groups, each on one side of every split."
    """
    if isinstance(data, pd.DataFrame):
        data = Data(data, None if labels is None else np.asarray(labels), source=source_of(data))
    if no_group and group is not None:
        raise ValueError("--group and --no-group contradict each other. Give one of them.")
    if no_group:
        return None, None, None
    if group is not None:
        found = [_requested(data, group)]
    elif data.groups is not None:
        found = [_Grouping(None, "the groups given", _indices(pd.Series(np.ravel(data.groups))))]
    else:
        found = _candidates(data)
        if not found and (copies := find_copies(data.x)) is not None:
            found = [_Grouping(None, "being copies of each other", copies)]
    if not found:
        return None, None, None

    first = found[0]
    if not first.certain or any((other.groups != first.groups).any() for other in found):
        options = "; ".join(f"{each.what} makes {each.size} groups" for each in found[:5])
        raise ValueError(
            f"{data.source} may hold repeated measures, which would leak between training and "
            f"test: {options}. Name the column with --group, as in --group "
            f"{listed([first.column])}, or pass --no-group if the rows are independent."
        )
    note = (
        f"Rows are grouped by {first.what}: {first.size} groups, each on one side of every split."
    )
    return first.groups, first.column, note


def _indices(values: pd.Series) -> np.ndarray:
    """Numbers the values in order of appearance. A row without one is a group of its own."""
    indices = pd.factorize(values)[0]
    return pd.factorize(np.where(indices < 0, -1 - np.arange(len(indices)), indices))[0]


def _requested(data: Data, group: str | int) -> _Grouping:
    if not isinstance(data.x, Frame):
        raise ValueError(
            f"{data.source} has no columns, so --group does not apply. "
            "Give arrays as a .npz file with an array called 'groups'."
        )
    frame = data.x if isinstance(data.x, DiskFrame) else data.x.rename(columns=str)
    layout = layout_of(frame)
    name = layout[ColumnNames(layout, data.source).choose(group, "--group")]
    if name not in frame.columns:
        raise ValueError(f"{name!r} is the label, so it can't be the --group. Name another column.")
    text = as_text(frame[name])
    found = _by_prefix(name, text) if _nearly_unique(text) else None
    if found is None and text.dropna().is_unique:
        raise ValueError(
            f"{data.source}, column {name!r}: neither its values nor their prefixes repeat, so "
            "--group has nothing to keep together. Name another column, or pass --no-group."
        )
    return found._replace(certain=True) if found else _Grouping(name, repr(name), _indices(text))


def _nearly_unique(text: pd.Series) -> bool:
    return text.nunique() > 0.8 * text.count()


def _by_prefix(name: str | None, text: pd.Series) -> _Grouping | None:
    if matches(text, _PREFIXED).sum() < 0.9 * text.count():
        return None
    prefix = text.str.replace(_PREFIXED, r"\1", regex=True)
    suffix = text.str.replace(_PREFIXED, r"\2", regex=True)
    if not 1 < prefix.nunique() <= 0.8 * text.count():
        return None
    # Repeats are numbered afresh for each subject; a serial number after a year or a site is not.
    certain = prefix.nunique() >= MANY_SUBJECTS and not _nearly_unique(suffix)
    what = "the prefix of the file names" if name is None else f"the prefix of {name!r}"
    return _Grouping(name, what, _indices(prefix), certain)


def _candidates(data: Data) -> list[_Grouping]:
    classes = None if data.y is None else class_indices(data.y)
    if isinstance(data.x, Frame):
        asked, numeric = data.x.attrs.get("id_column"), numeric_columns(data.x)
        possible = [
            at
            for at, name in enumerate(data.x.columns)
            if name not in numeric or name == asked or named_as_identifier(name)
        ]
        columns = data.x.take(possible, axis=1).items()
        found = [_from_column(cells, name == asked, classes) for name, cells in columns]
    elif data.ids is not None:
        stems = as_text(pd.Series(data.ids)).str.replace(r"\.[a-z]\w+$", "", regex=True)
        by_name = _by_prefix(None, stems.str.replace(r"^.*/", "", regex=True))
        found = [by_name] if by_name and by_name.certain else []
    else:
        found = []
    # Where a group is a whole class, grouping would hold classes out rather than subjects.
    return [
        each for each in found if each and (classes is None or not determines(classes, each.groups))
    ]


def _from_column(cells: pd.Series, asked: bool, classes: np.ndarray | None) -> _Grouping | None:
    name = str(cells.name)
    named = asked or named_as_identifier(name)
    if holds_dates(cells):
        return None
    if holds_numbers(cells) and not are_whole(np.nan_to_num(parse_numbers(cells))):
        return None
    text = as_text(cells)
    counts = text.value_counts()
    if len(counts) <= 2:
        return None
    if not named:
        sample = counts.index.to_series().iloc[:100]
        measured = (are_numbers(sample) | matches(sample, DATE)).mean() > 0.5 or shared_unit(sample)
        if measured or is_free_text(counts):
            return None
    if _nearly_unique(text) and (by_prefix := _by_prefix(name, text)):
        return by_prefix
    if counts.max() == 1:
        return None
    whole = _Grouping(name, repr(name), _indices(text), len(counts) >= MANY_SUBJECTS)
    if named or (whole.certain and text_identifies(name, counts)):
        return whole
    # Whatever the column is called, codes that each keep to one class are subjects.
    coded = whole.certain and matches(counts.index.to_series(), r"\S*\d\S*").mean() > 0.9
    return whole if coded and classes is not None and gives_away(whole.groups, classes) else None
