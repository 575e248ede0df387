"""What a program without Python must know to call an export and to use its codes."""

from typing import Any

import aezoo
from aezoo.tables import BOOLEANS, MISSING_MARKS, UNSEEN, Column

FORMAT_VERSION = 1


def describe_export(model: Any) -> dict[str, Any]:
    """The facts that go with every export of `model`, as plain JSON values.

    `columns` and `conventions` are `None` unless the model was trained on a data frame, and
    `classes` is `None` unless it was trained with labels.
    """
    schema = model.schema
    return {
        "format_version": FORMAT_VERSION,
        "aezoo_version": aezoo.__version__,
        "code_space": model.code_space(),
        "code_dim": int(model.code_dim),
        "distance": "euclidean",
        "input_kind": model.kind,
        "feature_shape": [int(side) for side in model.feature_shape],
        "columns": schema and [_describe_column(column) for column in schema.columns],
        "conventions": schema and _conventions(),
        "classes": None if model.classes_ is None else model.classes_.tolist(),
        **model.code_facts(),
    }


def _describe_column(column: Column) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "name": column.name,
        "kind": "boolean" if column.boolean else column.kind,
    }
    if column.kind == "category":
        facts["categories"] = {text: index for index, text in enumerate(column.categories)}
    if column.unit:
        facts["unit"] = column.unit
    return facts


def _conventions() -> dict[str, Any]:
    return {
        "missing": "NaN",
        "missing_text": list(MISSING_MARKS),
        "category": "the index of the text, stripped and in lower case",
        "unseen_category": UNSEEN,
        "boolean": dict(BOOLEANS),
        "date": "days since 1970-01-01 in UTC",
    }
