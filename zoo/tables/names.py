"""Finding columns by the name or position that a person gives."""

import difflib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from aezoo.tables.cells import source_of
from aezoo.tables.disk_frame import DiskFrame, Frame

_ENDS = {"first": 1, "last": -1}


def name_key(name: object) -> str:
    """What two spellings of one name share: all but case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def with_text_names(frame: Frame) -> Any:
    """The frame with a distinct string as each column's name."""
    if isinstance(frame, DiskFrame):
        return frame
    frame = frame.rename(columns=str)
    check_distinct(frame.columns, source_of(frame))
    return frame


def check_distinct(names: pd.Index, source: str) -> None:
    if names.has_duplicates:
        repeated = listed(names[names.duplicated()])
        raise ValueError(f"{source} has several columns called {repeated}. Rename them.")


def layout_of(frame: Frame) -> list[str]:
    """The columns of the table as it was read, before its label was taken out.

    `attrs["layout"]` holds them as one JSON string, as pandas copies `attrs` at every step.
    """
    layout = json.loads(frame.attrs.get("layout", "[]"))
    return layout if set(frame.columns) <= set(layout) else list(frame.columns)


class ColumnNames:
    """The names of a table's columns. An exact name wins over another spelling of it."""

    def __init__(self, names: Iterable[object], source: str) -> None:
        self.names = [str(name) for name in names]
        self.source = source
        self._positions = defaultdict(list)
        for position, name in enumerate(self.names):
            self._positions[name_key(name)].append(position)

    def find(self, name: str) -> int | None:
        """The index of the column called `name`, or None."""
        similar = self._positions.get(name_key(name), [])
        found = [position for position in similar if self.names[position] == name] or similar
        if len(found) > 1:
            raise ValueError(
                f"{self.source} has {len(found)} columns that could be {name!r}: "
                f"{listed(self.names[position] for position in found)}. Rename all but one."
            )
        return found[0] if found else None

    def choose(self, choice: str | int, option: str) -> int:
        """The index of the column given by name, or by position: 1 is first and -1 is last."""
        # name_key would read the position -1 as the name "1".
        negative = re.fullmatch(r"-\d+", str(choice)) and choice not in self.names
        if isinstance(choice, str) and not negative and (found := self.find(choice)) is not None:
            return found
        position = str(_ENDS.get(str(choice).lower(), choice))
        width = len(self.names)
        if not re.fullmatch(r"-?\d+", position):
            raise ValueError(
                f"{self.source} has no column {choice!r} for {option}. {self.suggest(position)}"
            )
        if not 1 <= abs(int(position)) <= width:
            raise ValueError(
                f"{self.source} has no column at position {choice} for {option}. Positions count "
                f"from 1 (first) to {width} (last), or back from -1."
            )
        return int(position) - 1 if int(position) > 0 else width + int(position)

    def choose_all(self, choices: Sequence[str | int] | str, option: str) -> set[int]:
        several = [choices] if isinstance(choices, str) else choices
        return {self.choose(choice, option) for choice in several}

    def suggest(self, name: str) -> str:
        close = difflib.get_close_matches(name, self.names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        return f"Its columns are {listed(self.names)}.{hint}"
