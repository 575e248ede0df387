"""Time series in any form as checked arrays, and the windows that are cut from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aezoo.inputs import as_values
from aezoo.tables.cells import as_text, holds_numbers, matches
from aezoo.tables.dates import DATE, EPOCH, holds_dates, parse_dates
from aezoo.tables.names import ColumnNames
from aezoo.tables.numbers import parse_numbers

_YEAR, _QUARTER = r"([12]\d{3})", "q([1-4])"
_TIME = f"{DATE}|{_YEAR}[ -]?{_QUARTER}|{_QUARTER}[ /-]?{_YEAR}"

_CURE = "Fill it from earlier values, as pandas's `ffill` does, or use one stretch without gaps."


class Series(NamedTuple):
    """Values at even steps, oldest first.

    Attributes:
        values: `(time,)` or `(time, channels)` float32.
        names: Of the channels, if they came as a data frame.
        times: Of the steps, if they came with any.
    """

    values: np.ndarray
    names: list[str] | None = None
    times: pd.Index | None = None

    @property
    def channels(self) -> np.ndarray:
        return self.values.reshape(len(self.values), -1)


def as_series(series: Any, name: str, names: Sequence[str] | None = None) -> Series:
    """Checks an array, a pandas Series or a data frame. Times are its index or its column of dates.

    Args:
        name: What errors call it.
        names: The columns to take from a data frame, if they are known.
    """
    if not isinstance(series, pd.Series | pd.DataFrame):
        return Series(as_values(series, name, _CURE))
    frame = pd.DataFrame(series)
    if frame.index.nlevels > 1:
        raise ValueError(
            f"{name} has an index of {frame.index.nlevels} levels, so it may hold several series. "
            "Give each a column with `unstack`, or index the rows by their times alone."
        )
    dated = [_is_dated(cells) for _, cells in frame.items()]
    if sum(dated) > 1 or all(dated):
        raise ValueError(
            f"{name} must hold numbers, and at most one column of dates. It has "
            f"{len(dated)} columns, of which {sum(dated)} hold dates."
        )
    times = _as_times(frame.iloc[:, dated.index(True)] if any(dated) else frame.index.to_series())
    check_steps(times, name)
    frame = frame.loc[:, np.logical_not(dated)]
    if names is not None and isinstance(series, pd.DataFrame):
        known = ColumnNames(list(map(str, frame.columns)), name)
        places = [known.find(each) for each in names]
        if None in places:
            raise ValueError(
                f"{name} lacks the column {names[places.index(None)]!r}, which the model was "
                "trained on."
            )
        frame = frame.iloc[:, places]
    values = np.stack([parse_numbers(cells) for _, cells in frame.items()], axis=1)
    if len(gaps := np.argwhere(np.isnan(values))):
        row, column = gaps[0]
        raise ValueError(f"{name} has no {frame.columns[column]!r} at {times[row]}. {_CURE}")
    if isinstance(series, pd.Series):
        return Series(as_values(values[:, 0], name), None, times)
    return Series(as_values(values, name), list(map(str, frame.columns)), times)


def _is_dated(cells: pd.Series) -> bool:
    if holds_dates(cells) or isinstance(cells.dtype, pd.PeriodDtype):
        return True
    return not holds_numbers(cells) and bool(matches(as_text(cells[:1]), _TIME).any())


def _as_times(cells: pd.Series) -> pd.Index:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pd.PeriodIndex(cells).to_timestamp()
    if cells.dtype.kind in "mM" or holds_numbers(cells):
        return pd.Index(cells)
    text = as_text(cells)
    if matches(text, r"\d+").all():
        return pd.Index(text.astype("float64"))
    if not _is_dated(cells):
        return pd.Index(cells)
    quarters = text.str.extract(_QUARTER)[0]
    if quarters.notna().any():
        years = text.str.replace(_QUARTER, "", regex=True).str.extract(_YEAR)[0]
        return pd.PeriodIndex(years + "Q" + quarters, freq="Q").to_timestamp()
    milliseconds = np.rint(parse_dates(cells)[0] * 86_400_000)
    return EPOCH + pd.to_timedelta(milliseconds, unit="ms")


def check_steps(times: pd.Index, name: str) -> None:
    """Refuses times that run backward or step unevenly. Months and working days are even steps."""
    if times.dtype.kind not in "iufmM" or len(times) < 2:
        return
    if times.hasnans:
        raise ValueError(f"Row {times.isna().argmax()} of {name} has no time. Give it one.")
    steps = _steps(times)
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    if (steps <= 0).any():
        at, problem = np.argmax(steps <= 0), "is not in time order"
        cure = "Sort it, oldest first, with one row for each time."
    elif (
        uneven := np.abs(steps - usual) > usual / 4
    ).any():  # clocks jitter, and change by an hour
        at, problem = np.argmax(uneven), "has a gap in time"
        cure = f"{_CURE} If the rows are to count as even steps anyway, pass an array."
    else:
        return
    raise ValueError(f"{name} {problem}: {times[at + 1]} follows {times[at]}. {cure}")


def _steps(times: pd.Index) -> np.ndarray:
    if times.dtype.kind not in "mM":
        return np.diff(times.to_numpy("float64"))
    steps = (times[1:] - times[:-1]).total_seconds().to_numpy()
    if times.dtype.kind == "M" and times.day_of_week.max() < 5 and np.median(steps) == 86_400:
        days = times.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(days[:-1], days[1:]).astype("float64")
    return steps


def windows_of(values: np.ndarray, length: int, name: str) -> np.ndarray:
    """For each step from `length` on, the `length` steps before it. Nothing is copied."""
    if len(values) <= length:
        raise ValueError(
            f"{name} has {len(values)} steps, but the longest delay is {length}, so at least "
            f"{length + 1} are needed. Pass a longer series, or use shorter delays. A "
            f"validation or test part must begin with the {length} steps before it."
        )
    return np.lib.stride_tricks.sliding_window_view(values[:-1], length, axis=0).swapaxes(1, 2)
