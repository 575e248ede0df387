"""The scaling that a model's kind of input and its arguments `log` and `pca` ask for."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from aezoo.layers import NoScaling, PCAScaling, Scaling, TableScaling
from aezoo.layers.principal_components import check_pca
from aezoo.models.encoding_model import EncodingModel
from aezoo.tables import Column, Schema
from aezoo.tables.names import ColumnNames

Log: TypeAlias = str | int | Sequence[str | int] | None
"""Which columns to take logarithms of: "auto", or their names or indices."""


def checked_preparation(log: Any, pca: Any) -> dict[str, Any]:
    """Those of the two arguments that ask for anything, as plain values in one spelling."""
    if not (isinstance(log, str) and log == "auto"):
        several = isinstance(log, Iterable) and not isinstance(log, str)
        columns = list(log) if several else [] if log is None else [log]
        if any(isinstance(c, bool) or not isinstance(c, str | Integral) for c in columns):
            raise ValueError(
                "`log` must be 'auto', a list of columns by name or by index, or None. "
                f"Received: {log=}"
            )
        log = tuple(str(c) if isinstance(c, str) else int(c) for c in columns)
    asked = {"log": log, "pca": None if pca is None else check_pca(pca)}
    return {name: value for name, value in asked.items() if value}


def check_table(kind: Any, asked: Iterable[str]) -> None:
    """Refuses the arguments `asked` for any kind of input but tables."""
    for name in asked if kind != "table" else ():
        raise ValueError(
            f"`{name}` works on the columns of a table, but the rows are read as {kind}s. Leave it "
            "out, or flatten the rows to shape (n, values) and pass them as a table."
        )


def scaling_for(
    model: Any,
    value_range: tuple[float, float] | None,
    rescale: bool = True,
    log: Log = None,
    pca: int | float | None = None,
) -> Scaling:
    """The scaling for the model's kind of input. With no range, all but images are standardized."""
    check_table(model.kind, checked_preparation(log, pca))
    columns = model.schema.columns if model.schema else ()
    categories = [len(column.categories) for column in columns]
    if not rescale:
        if any(categories):
            raise ValueError("A table with categories can't be read with `rescale=False`.")
        return NoScaling(per_channel=model.kind == "table")
    if model.kind == "image":
        return Scaling(value_range or (0.0, 1.0), per_channel=len(model.feature_shape) == 3)
    if model.kind != "table":
        return Scaling(value_range, per_channel=len(model.feature_shape) == 2)
    arguments: dict[str, Any] = {
        "value_range": value_range,
        "categories": categories,
        "log": log_candidates(log, model.schema, model.feature_shape[0]) if log else (),
        "only_skewed": log == "auto",
    }
    return PCAScaling(pca, **arguments) if pca else TableScaling(**arguments)


class ScalingAlone(EncodingModel):
    """Learns a `scaling` as `model` would, which can size its network only afterward."""

    scaling: Any = None

    def __init__(self, model: EncodingModel, scaling: Scaling) -> None:
        super().__init__(seed=model.random_seed)
        self.kind, self._layout.shape = model.kind, model.feature_shape
        self.ignore_impulses, self.scaling = model.ignore_impulses, scaling

    def build_parts(self) -> None:
        self.scaling.build((None, *self.feature_shape))

    def _some(self, rows: np.ndarray) -> np.ndarray:
        """All of them: PCA takes its own sample."""
        return rows


def log_candidates(log: Any, schema: Schema | None, width: int) -> list[int]:
    """The places in `features` of the columns that a checked `log` names, or leaves to the rule."""
    if log == "auto":
        return [at for at in range(width) if schema is None or _is_quantity(schema.columns[at])]
    if schema is None:
        return sorted(
            {_index(choice, ColumnNames([""] * width, "The data")) for choice in log or ()}
        )
    places = {column.name: at for at, column in enumerate(schema.columns)}
    names = ColumnNames(schema.layout or places, "The table")
    chosen = [names.names[_index(choice, names)] for choice in log or ()]
    for name in chosen:
        if name not in places or not _is_quantity(schema.columns[places[name]]):
            raise ValueError(
                f"`log` needs columns of numbers that the model reads, but {name!r} is "
                f"{_what(name, schema)}. Take it out of `log`."
            )
    return sorted({places[name] for name in chosen})


def _index(choice: str | int, names: ColumnNames) -> int:
    """Text is a name, or a position from 1 as on the command line. A number counts as in NumPy."""
    width = len(names.names)
    if isinstance(choice, int):
        if not -width <= choice < width:
            raise ValueError(
                f"`log` holds the index {choice}, but indices of {width} columns go from 0 to "
                f"{width - 1}, or back from -1."
            )
        return choice % width
    if not any(names.names) and not choice.lstrip("-").isdigit():
        raise ValueError(
            f"`log` names the column {choice!r}, but the data is an array, whose columns have no "
            "names. Give the column's number, or train on a table with a header."
        )
    return names.choose(choice, "`log`")


def _is_quantity(column: Column) -> bool:
    return column.kind == "number" and not column.boolean


def _what(name: str, schema: Schema) -> str:
    for column in schema.columns:
        if column.name == name:
            return "a boolean" if column.boolean else f"a {column.kind}"
    if name == schema.label:
        return "the label"
    return f"left out ({schema.left_out[name]})" if name in schema.left_out else "left out"
