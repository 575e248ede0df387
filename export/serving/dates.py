"""Dates as text to days since 1970-01-01, in a graph. It follows `aezoo.tables.dates`."""

from typing import Any

import numpy as np
import tensorflow as tf

from aezoo.export.serving.forms import require_cells

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_REST = r"((?:t|,? +).*)?$"
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)" + _REST
_TO_YEAR_FIRST = {
    r"^(\d{4}-\d\d)$": r"\1-1",
    rf"^(\d\d?)\.?[ -]{_MONTH},?[ -](\d{{4}}|\d\d){_REST}": r"\3-\2-\1\4",
    rf"^{_MONTH} (\d\d?),? (\d{{4}}){_REST}": r"\3-\1-\2\4",
    rf"^{_MONTH} (\d{{4}}){_REST}": r"\2-\1-1\3",
}
_YEAR_FIRST = (
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?"
    r" ?([ap]m)? ?(?:z|utc|([+-]\d\d)(?::?(\d\d))?)?)?$"
)
_DAYS_IN_MONTH = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], "float64")


def read_dates(text: Any, names: list[str], day_first: list[bool | None]) -> Any:
    """Days in UTC for `(rows, columns)` of stripped, lower-case text with no missing cell."""
    dates = _put_year_first(text, names, day_first)
    problem = "is not a date. Write it as YYYY-MM-DD, or leave it empty."
    readable = tf.strings.regex_full_match(dates, _YEAR_FIRST)
    dates = require_cells(dates, readable, text, names, problem)
    year, month, day, hour, minute, second, half, zone, zone_minute = (
        tf.strings.regex_replace(dates, _YEAR_FIRST, f"\\{group}") for group in range(1, 10)
    )
    west = tf.strings.regex_full_match(zone, "-.*")
    year, month, day, hour, minute, second, zone, zone_minute = tf.unstack(
        _number(tf.stack([year, month, day, hour, minute, second, zone, zone_minute]))
    )
    leap = tf.cast(_leap_years(year) - _leap_years(year - 1), tf.float64)
    at = tf.cast(tf.clip_by_value(month, 1, 12), tf.int32) - 1
    length = tf.gather(_DAYS_IN_MONTH, at) + leap * tf.cast(tf.equal(at, 1), tf.float64)
    limits = [
        (month, 1, 12),
        (day, 1, length),
        (hour, 0, 23),
        (minute, 0, 59),
        (second // 1, 0, 59),
    ]
    within = [(low <= part) & (part <= high) for part, low, high in limits]
    day = require_cells(day, tf.reduce_all(within, axis=0), text, names, problem)

    before_year = 365 * (year - 1970) + _leap_years(year - 1) - _leap_years(1969)
    before_month = tf.gather(_DAYS_IN_MONTH.cumsum() - _DAYS_IN_MONTH, at)
    days = before_year + before_month + leap * tf.cast(at > 1, tf.float64) + day - 1
    afternoon = 12 * tf.cast(tf.equal(half, "pm"), tf.float64)
    hour = tf.where(tf.equal(half, ""), hour, hour % 12 + afternoon) - zone
    minute += tf.where(west, zone_minute, -zone_minute)
    return tf.cast(days + (3600 * hour + 60 * minute + second) / 86_400, tf.float32)


def _put_year_first(text: Any, names: list[str], day_first: list[bool | None]) -> Any:
    year_last = tf.strings.regex_full_match(text, _YEAR_LAST)
    shows_day_first = tf.strings.regex_full_match(text, r"(1[3-9]|[23]\d)\D.*")
    shows_month_first = tf.strings.regex_full_match(text, r"\d+\D(1[3-9]|[23]\d)\D.*")
    dotted = tf.strings.regex_full_match(text, r"\d+\..*")
    known = [order is not None for order in day_first]
    text = require_cells(
        text,
        ~year_last | shows_day_first | shows_month_first | dotted | known,
        text,
        names,
        "is ambiguous: either the day or the month could come first. Write it as YYYY-MM-DD.",
    )
    dates = tf.where(
        shows_day_first | (~shows_month_first & (dotted | [bool(order) for order in day_first])),
        tf.strings.regex_replace(text, _YEAR_LAST, r"\4-\3-\1\5"),
        tf.strings.regex_replace(text, _YEAR_LAST, r"\4-\1-\3\5"),
    )
    rewrites = {
        **_TO_YEAR_FIRST,
        **{f"-{name}-": f"-{number}-" for number, name in enumerate(_MONTHS, 1)},
        # Two-digit years turn over at 1969, as in POSIX.
        r"^(69|[7-9]\d)-": r"19\1-",
        r"^(\d\d)-": r"20\1-",
    }
    for pattern, rewrite in rewrites.items():
        dates = tf.strings.regex_replace(dates, pattern, rewrite)
    return dates


def _number(text: Any) -> Any:
    return tf.strings.to_number(tf.where(tf.equal(text, ""), "0", text), tf.float64)


def _leap_years(year: Any) -> Any:
    """How many there have been, up to and including `year`."""
    return year // 4 - year // 100 + year // 400
