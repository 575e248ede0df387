"""Numbers as people write them: decimal commas, grouped thousands and units."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aezoo.tables.cells import as_text, cell_error, holds_numbers, matches
from aezoo.tables.disk_frame import Frame, parts_of


def _notation(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    return rf"[+-]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)"


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
NUMBER = "|".join(_NOTATIONS.values())
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_WITH_UNIT = re.compile(rf"[+-]?([$€£¥₹]) ?(?:{NUMBER})|(?:{NUMBER}) ?([^\d\s.,+-][^\d\s]{{0,7}})")


def _tidy(text: pd.Series, unit: str = "") -> pd.Series:
    """Plain digits, spaces and minus signs in place of typeset and accountants' ones."""
    if unit:
        text = text.str.replace(unit, "", regex=False).str.strip()
    if not text.dropna().str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-", regex=False)
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def _cast(text: pd.Series, mark: str = ".") -> np.ndarray | None:
    """The values if a program wrote all of them, which is the usual and the fast case."""
    if not isinstance(text.dtype, pd.StringDtype):
        return None
    cells = pa.array(text.array)
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        # A cast that fails takes long over each bad cell, so a few cells go first.
        cells[:16].cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _plain(text: pd.Series) -> tuple[np.ndarray, str] | None:
    """The values and the mark of a column that `_cast` reads."""
    for mark in _NOTATIONS:
        if (values := _cast(text, mark)) is not None:
            return values, mark
    return None


def _plain_marks(text: pd.Series, mark: str) -> list[str]:
    """Like `_marks` for a column that `_cast` reads, but cheap; empty if no cell has a mark."""
    cells = pa.array(text.array)
    marked = cells.filter(pc.match_substring(cells, mark))
    if not len(marked):
        return []
    doubtful = all(re.fullmatch(_EITHER_WAY, cell.as_py()) for cell in marked)
    return list(_NOTATIONS) if doubtful else [mark]


def _marks(text: pd.Series) -> list[str]:
    """The decimal marks under which every cell is a number."""
    present = text.dropna()
    return [mark for mark, notation in _NOTATIONS.items() if matches(present, notation).all()]


def _convert(text: pd.Series, mark: str) -> np.ndarray:
    digits = text.str.replace(rf"[^0-9a-z+{mark}-]", "", regex=True).str.replace(",", ".")
    return pa.array(digits.array).cast(pa.float64()).to_numpy(zero_copy_only=False)


def are_numbers(text: pd.Series) -> np.ndarray:
    """Which cells of `as_text` are numbers in some notation."""
    return matches(_tidy(text), NUMBER)


def shared_unit(text: pd.Series) -> str:
    """The unit that stands beside most of the numbers, as in "12 kg" or "$5"; else ""."""
    distinct = text.dropna().drop_duplicates()
    found = [_WITH_UNIT.fullmatch(cell) for cell in distinct.iloc[:100]]
    units = [match[1] or match[2] for match in found if match]
    unit = max(units, key=units.count, default="")
    # Grades such as "9th" and "10th" are categories, as are a handful of values such as "4wd".
    if unit in ("st", "nd", "rd", "th") or units.count(unit) <= max(2, len(found) / 2):
        return ""
    return unit


def parse_numbers(cells: pd.Series, unit: str = "", cure: str = "") -> np.ndarray:
    """One column as float64 with NaN for missing cells, or an error that points at a cell."""
    if holds_numbers(cells):
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    decimal = cells.attrs.get("decimal", "")
    if decimal in ("", ".") and (values := _cast(cells)) is not None:
        return values
    text = _tidy(as_text(cells), unit)
    marks = _marks(text)
    if not marks:
        fits = max((matches(text, notation) for notation in _NOTATIONS.values()), key=np.sum)
        raise cell_error(
            cells,
            ~fits & text.notna().to_numpy(),
            f"is not a number like the rest of the column. Correct or empty the cell{cure}.",
        )
    if len(marks) == 2 and (doubtful := matches(text, _EITHER_WAY)).any():
        if decimal in marks:
            return _convert(text, decimal)
        if decimal or text.str.contains(",", regex=False).any():
            raise cell_error(
                cells,
                doubtful,
                "is ambiguous: its mark could be a decimal one or separate thousands. Save the "
                "file with commas between cells, decimal points and no thousands separators.",
            )
    return _convert(text, marks[0])


def table_mark(proven: Collection[str], assumed: str) -> str:
    """A table's decimal mark, from the different marks that its columns prove."""
    return next(iter(proven), assumed) if len(proven) < 2 else "?"


def typed_columns(frame: Frame, as_is: Collection[str] = ()) -> Iterator[tuple[str, pd.Series]]:
    """The names and cells of `with_numbers`, for a table on disk too."""
    for part in parts_of(frame):
        yield from with_numbers(part, as_is).items()


def with_numbers(frame: pd.DataFrame, as_is: Collection[str] = ()) -> pd.DataFrame:
    """The frame with float64 in place of each text column that holds numbers beyond doubt.

    Whether 1.234 is about one or about a thousand follows from the other numbers in its column,
    then from those of the whole table. `attrs["decimal"]` holds the table's mark: "." or ",",
    "?" where either is plausible, or nothing where a point is what one would expect.
    """
    texts = {
        name: frame[name]
        for name, dtype in frame.dtypes.items()
        if dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)
    }
    if not texts:
        return frame
    values, plain, spelled = {}, {}, {}
    for name, cells in texts.items():
        if found := _plain(text := cells) or _plain(text := as_text(cells)):
            values[name], plain[name] = found[0], (text, found[1])
        elif are_numbers(text.dropna().iloc[:16]).all():
            spelled[name] = _marks(_tidy(text))

    decimal = frame.attrs.get("decimal", "")
    if spelled or decimal not in ("", ".") or any(mark == "," for _, mark in plain.values()):
        spelled |= {name: marks for name in plain if (marks := _plain_marks(*plain[name]))}
        proven = {marks[0] for marks in spelled.values() if len(marks) == 1}
        decimal = table_mark(proven, decimal)
    for name, marks in spelled.items():
        if len(marks) == 2:
            marks = [decimal] if decimal in marks else []
        if not marks:
            values.pop(name, None)
        elif name not in plain or marks[0] != plain[name][1]:
            values[name] = _convert(_tidy(as_text(texts[name])), marks[0])

    # Identifiers of sixteen digits or more would run together as floats.
    numbers = {
        name: cast
        for name, cast in values.items()
        if name not in as_is and not (np.abs(cast) >= 2**53).any()
    }
    rest = {name: frame[name].array for name in frame.columns if name not in numbers}
    columns = {name: numbers[name] if name in numbers else rest[name] for name in frame.columns}
    typed = pd.DataFrame(columns, index=frame.index)
    typed.attrs = {**frame.attrs, "decimal": decimal}
    return typed
