"""Whether a table's first row names its columns, and what they are called."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from aezoo.tables import MISSING_MARKS, Schema
from aezoo.tables.dates import DATE
from aezoo.tables.names import name_key
from aezoo.tables.numbers import NUMBER
from aezoo.training.data.labels import LABEL_NAMES

_VALUE = re.compile(rf"-?[$€£¥₹−]?(?:{NUMBER})[%-]?|\([\d.,]+\)|{DATE}")


def is_value(cell: str) -> bool:
    """Whether the cell is a number or a date."""
    return bool(_VALUE.fullmatch(cell.strip().lower()))


def is_header(
    first: list[str], body: list[list[str]], expected: Collection[str], schema: Schema | None
) -> bool:
    """Compares the first row with those below it, and with the names `expected` in a header."""
    top = [cell.strip().lower() for cell in first]
    # A few rows say enough about a wide table.
    depth = max(5, 20_000 // len(top))
    below = [[row[at].strip().lower() for row in body[:depth]] for at in range(len(top))]
    words = [at for at, cell in enumerate(top) if cell not in MISSING_MARKS and not is_value(cell)]
    names = {*LABEL_NAMES, *map(name_key, [*expected, *(schema.layout if schema else ())])}
    if any(name_key(top[at]) in names and top[at] not in below[at] for at in words):
        return True

    numeric = {at for at, cells in enumerate(below) if _mostly_values(cells)}
    numbers = [cell for cell in top if is_value(cell)]
    named = len(numeric.intersection(words))
    if named >= max(1, len(numbers)):
        return True
    if numbers:
        # pandas numbers its columns from 0; spectra and years head theirs in rising order.
        counted = len(numbers) >= 3 and numbers == [str(at) for at in range(len(numbers))]
        odd = named or (len(numbers) >= 8 and any(top[at] not in below[at] for at in words))
        if counted and not (body and all(map(str.isdigit, body[0])) and len(numbers) < 5):
            return True
        return bool(odd and _rising(numbers) and not (body and not named and _rising(body[0])))
    if schema:
        return not {name for column in schema.columns for name in column.categories} & set(top)
    return sum(top[at] in below[at] for at in words) <= len(words) // 4


def holds_units(cells: list[str], body: list[list[str]]) -> bool:
    """Whether the row has only brackets and dashes, as in "(kg)", or only words above numbers."""
    filled = {at: cell.strip().lower() for at, cell in enumerate(cells) if cell.strip()}
    if all(re.fullmatch(r"[(\[]\D.*[)\]]|-+", cell) for cell in filled.values()):
        return True
    words = [at for at, cell in filled.items() if cell not in MISSING_MARKS]
    return len(words) > 1 and all(
        not is_value(filled[at])
        and _mostly_values([row[at].strip().lower() for row in body if at < len(row)])
        for at in words
    )


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell not in MISSING_MARKS][:20]
    return sum(map(is_value, present)) > len(present) / 2


def _rising(cells: list[str]) -> bool:
    numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(?:\.\d+)?", cell)]
    return len(numbers) >= 2 and all(a < b for a, b in pairwise(numbers))


def header_names(header: list[str]) -> list[str]:
    """A distinct name for each column, with blank and repeated ones named as pandas does it."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header):
        name = " ".join(cell.split()) or f"Unnamed: {position}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def numbered_names(width: int) -> list[str]:
    return [f"column {position}" for position in range(1, width + 1)]


def line_up(width: int, schema: Schema, source: str) -> list[str]:
    """The training table's names for the columns of a file that has none."""
    unlabelled = [name for name in schema.layout if name != schema.label]
    for names in (schema.layout, unlabelled, [column.name for column in schema.columns]):
        if len(names) == width:
            return list(names)
    raise ValueError(
        f"{source} has {width} columns and no header, but the model was trained on "
        f"{len(unlabelled) or len(schema.columns)} besides the label. Give the same columns in "
        "the same order, or add a header."
    )
