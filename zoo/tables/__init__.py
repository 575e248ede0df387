"""Tables with named, typed columns, and their form as numbers."""

from aezoo.tables.cells import BOOLEANS, MISSING_MARKS
from aezoo.tables.description import describe
from aezoo.tables.features import from_features, to_features
from aezoo.tables.inference import KEPT_CATEGORIES, MAX_CATEGORIES, MAX_COLUMNS, infer_schema
from aezoo.tables.schema import UNSEEN, Column, Schema

__all__ = [
    "BOOLEANS",
    "KEPT_CATEGORIES",
    "MAX_CATEGORIES",
    "MAX_COLUMNS",
    "MISSING_MARKS",
    "UNSEEN",
    "Column",
    "Schema",
    "describe",
    "from_features",
    "infer_schema",
    "to_features",
]
