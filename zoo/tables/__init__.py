"""Tables with named, typed columns, and their form as numbers."""

from aezoo.tables.schema import UNSEEN, Column, Schema

__all__ = ["UNSEEN", "Column", "Schema"]
