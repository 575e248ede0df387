"""Rows of cells from CSV, TSV and space-separated text."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from aezoo.training.data.layout import SAMPLE_ROWS, Row

# Where two split the rows equally well, the later one is more likely to be part of a cell.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SPACED_DECIMAL_COMMAS = re.compile(r"(?:^|\s)-?\d+,\d+\s+-?\d+,\d+(?:\s|$)")


def find_separator(path: Path) -> str:
    """The separator that gives the most lines the same number of cells."""
    lines = list(islice((line for line in _lines(path) if line.strip()), SAMPLE_ROWS))

    def agreement(separator: str) -> float:
        try:
            widths = Counter(len(cells) for cells in _reader(lines, separator))
        except csv.Error:
            return 0
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        share = agreeing / max(1, widths.total())
        return share if share >= 0.5 else 0

    shares = {separator: agreement(separator) for separator in _SEPARATORS}
    if shares[" "] >= shares[","] and any(map(_SPACED_DECIMAL_COMMAS.search, lines)):
        shares[","] = 0
    # A title splits at spaces or commas by chance, which must not outvote a tab or a semicolon.
    best = max(shares.values())
    return next(mark for mark in _SEPARATORS if shares[mark] >= 0.8 * best) if best else ","


def read_rows(path: Path, separator: str) -> Iterator[Row]:
    """Each row with the number of the line that it starts on."""
    reader = _reader(_lines(path), separator)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and cells[-1].count(separator) > 1 and cells[-1][-1] == "\n":
                raise csv.Error("the cell runs to the end of the file")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path.name}, row {line}: {error}. Look for a quotation mark that is never closed."
        ) from None


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:
        lines = (line.replace("\N{NO-BREAK SPACE}", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line in file:
                if "\0" in line:
                    raise UnicodeError
                yield unicodedata.normalize("NFC", line)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8'), or as "
            ".xlsx, .parquet, .npz or .npy with that extension."
        ) from None
