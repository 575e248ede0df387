"""What a model knows about the columns of the table it was trained on."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

UNSEEN = -1
"""The feature value of a category that training never saw."""


@dataclass(frozen=True)
class Column:
    """One kept column, which is one number in `features`.

    A number is itself, a date is its days since 1970-01-01, and a category is its index in
    `categories`, or `UNSEEN`. A missing cell is NaN in every kind.
    """

    name: str
    kind: Literal["number", "category", "date"] = "number"
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    """The kept columns in the order of `features`, and why each of the others was left out."""

    columns: tuple[Column, ...]
    left_out: dict[str, str] = field(default_factory=dict)

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        columns = tuple(
            Column(**{**column, "categories": tuple(column["categories"])})
            for column in config["columns"]
        )
        return cls(**{**config, "columns": columns})
