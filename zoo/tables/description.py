"""A schema in words."""

from collections import defaultdict

from aezoo.tables.inference import KEPT_CATEGORIES
from aezoo.tables.names import listed
from aezoo.tables.schema import Column, Schema


def describe(schema: Schema) -> list[str]:
    """A few lines on what was understood, however many columns there are.

    >>> describe(Schema((Column("mass"),), left_out={"id": "an identifier"}))
    ["Numbers (1): 'mass'", "Left out, an identifier: 'id'"]
    """
    kinds, reasons = defaultdict(list), defaultdict(list)
    for column in schema.columns:
        kinds[_kind(column)].append(column.name)
    for name, reason in schema.left_out.items():
        reasons[reason].append(name)
    return [
        *(f"{kind} ({len(names)}): {listed(names)}" for kind, names in kinds.items()),
        *(f"Left out, {reason}: {listed(names)}" for reason, names in reasons.items()),
    ]


def _kind(column: Column) -> str:
    if column.kind == "date":
        return {None: "Dates", True: "Dates, day first", False: "Dates, month first"}[
            column.day_first
        ]
    if column.kind == "category":
        full = len(column.categories) == KEPT_CATEGORIES
        return f"Categories, the {KEPT_CATEGORIES} most frequent" if full else "Categories"
    if column.boolean:
        return "Booleans"
    return f"Numbers in {column.unit}" if column.unit else "Numbers"
