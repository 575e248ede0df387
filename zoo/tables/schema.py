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

    Attributes:
        categories: Stripped and in lower case, the most frequent first.
        boolean: Whether this number is written as one of `BOOLEANS`.
        unit: The text that stood beside every number in training, such as "kg" or "$".
        day_first: How training wrote dates such as 01/02/2024; None if it had none like them.
    """

    name: str
    kind: Literal["number", "category", "date"] = "number"
    categories: tuple[str, ...] = ()
    boolean: bool = False
    unit: str = ""
    day_first: bool | None = None


@dataclass(frozen=True)
class Schema:
    """The kept columns in the order of `features`, and why each of the others was left out.

    Attributes:
        label: The name of the label column in the training table.
        layout: Every column of the training table in its order, the label included, by which a
            later file without a header is lined up.
    """

    columns: tuple[Column, ...]
    left_out: dict[str, str] = field(default_factory=dict)
    label: str | None = None
    layout: tuple[str, ...] = ()

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        columns = tuple(
            Column(**{**column, "categories": tuple(column["categories"])})
            for column in config["columns"]
        )
        return cls(**{**config, "columns": columns, "layout": tuple(config.get("layout", ()))})
