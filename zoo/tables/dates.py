"""Dates as people write them, as days since 1970-01-01."""

import numpy as np
import pandas as pd

from aezoo.tables.cells import as_text, cell_error, matches

EPOCH = pd.Timestamp("1970-01-01").as_unit("s")

_TIME = r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"[12]\d{{3}}(?:[-/.]\d\d?[-/.]\d\d?{_TIME}|-(?:0[1-9]|1[0-2]))"
_YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d){_TIME}"
_NAMED_MONTH = (
    rf"(?:\d\d?\.?[ -]{_MONTH},?[ -](?:\d\d){{1,2}}|{_MONTH} (?:\d\d?,? )?\d{{4}}){_TIME}"
)
DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}"


def holds_dates(cells: pd.Series) -> bool:
    """Whether the column is typed as dates, rather than as text."""
    return cells.dtype.kind == "M"


def parse_dates(cells: pd.Series, day_first: bool | None = None) -> tuple[np.ndarray, bool | None]:
    """The days since 1970-01-01 in UTC, and whether the day came before the month.

    `day_first` settles 01/02/2024 where no other cell of the column does.
    """
    if holds_dates(cells):
        return _days(pd.to_datetime(cells, utc=True)), None
    text = as_text(cells)
    dates = text.where(matches(text, DATE))
    year_last = matches(text, _YEAR_LAST)
    if year_last.any():
        parts = text.where(year_last).str.extract(r"^(\d+)([-/.])(\d+)[-/.](\d+)(.*)$")
        first, separator, second, year, time = (parts[part] for part in parts)
        day_first = _order(cells, first.astype(float), second.astype(float), separator, day_first)
        day, month = (first, second) if day_first else (second, first)
        # Two-digit years turn over at 1969, as in POSIX.
        century = pd.Series(np.where(year < "69", "20", "19"), index=year.index, dtype="str")
        year = year.where(year.str.len() == 4, century + year)
        dates = dates.mask(year_last, year + "-" + month + "-" + day + time)
    dates = dates.str.upper()
    days = _days(pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce"))
    # The general parser is slow, and would read 2024-13-01 as the thirteenth of January.
    worded = np.isnan(days) & matches(dates, r".*[A-Z]{2}.*")
    days[worded] = _days(pd.to_datetime(dates[worded], format="mixed", utc=True, errors="coerce"))
    if (wrong := np.isnan(days) & text.notna().to_numpy()).any():
        raise cell_error(cells, wrong, "is not a date. Write it as YYYY-MM-DD, or empty the cell.")
    return days, day_first if year_last.any() else None


def _order(
    cells: pd.Series, first: pd.Series, second: pd.Series, separator: pd.Series, known: bool | None
) -> bool:
    days_first, months_first = (first > 12).sum(), (second > 12).sum()
    if days_first or months_first:
        return bool(days_first >= months_first)
    if (separator.dropna() == ".").all():
        return True
    if known is not None:
        return known
    raise cell_error(
        cells,
        first.notna(),
        "is ambiguous: either the day or the month could come first. Write dates as YYYY-MM-DD.",
    )


def _days(times: pd.Series) -> np.ndarray:
    elapsed = times.dt.tz_localize(None).dt.as_unit("ms") - EPOCH
    return (elapsed / pd.Timedelta(days=1)).to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
