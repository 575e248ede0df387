"""What counts as a table, an image or a sequence, and which values are refused."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from aezoo.arguments import check_choice
from aezoo.fitting.disk import DiskArray, MappedStore, chunks, is_large, mapping_of, size_of
from aezoo.tables import Schema, to_features
from aezoo.tables.disk_frame import Frame

RANKS = {"table": (1,), "image": (2, 3), "sequence": (1, 2)}
"""For each kind of input, how many axes one row of it can have."""


def as_features(x: Any, schema: Schema | None = None) -> Any:
    """`x` as an array of numbers with at least one row. Arrays are not copied, and a large
    `np.memmap` becomes a `DiskArray`."""
    if isinstance(x, Frame) and schema is not None:
        x = to_features(x, schema)
    if sparse.issparse(x):
        raise TypeError("Sparse input is not supported. Convert it with `.toarray()`.")
    if isinstance(x, Mapping):
        raise ValueError(
            f"Features must be one array, not a dictionary of {list(x)[:5]}. Map a data set to "
            "`(x, y)` pairs, as `tfds.load(..., as_supervised=True)` does."
        )
    x = as_array(x)
    if x.dtype.kind == "O":
        x = np.where(pd.isna(x), np.nan, x).astype("float32")
    if x.dtype.kind not in "buif":
        raise ValueError(
            f"Features must be real numbers. Received an array of {x.dtype}. "
            "Pass a table with text columns as a pandas DataFrame."
        )
    if x.ndim and not len(x):
        raise ValueError(f"The data has no rows. Received an array of shape {x.shape}.")
    if x.ndim < 2 or not x.size:
        raise ValueError(
            f"Features must be one row per sample. Received an array of shape {x.shape}. "
            "Use `x[None]` for a single row, or `x[:, None]` for a single feature."
        )
    return x


def as_values(values: Any, name: str, cure: str = "Replace or remove it.") -> np.ndarray:
    """Targets or a series as finite float32 numbers, with one or several in each row."""
    values = np.asarray(values)
    try:
        with np.errstate(over="ignore"):
            numbers = np.where(pd.isna(values), np.nan, values).astype("float32", order="C")
    except (TypeError, ValueError) as error:
        otherwise = (
            "To predict classes, make the model with a `coding`, such as 'one-hot'."
            if name == "y"
            else "Pass a series with dates as a pandas DataFrame."
        )
        raise ValueError(
            f"{name} must hold numbers. Received an array of {values.dtype}. {otherwise}"
        ) from error
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise ValueError(
            f"{name} must be one number in each row, or one row of numbers. Received an array of "
            f"shape {numbers.shape}."
        )
    if len(bad := np.argwhere(~np.isfinite(numbers))):
        raise ValueError(
            f"{name}{bad[0].tolist()} is {values[tuple(bad[0])]}, where a number that fits in "
            f"float32 is needed. {cure}"
        )
    return numbers


def as_array(x: Any) -> Any:
    """`np.asarray`, but that large data on disk stays there."""
    if isinstance(x, DiskArray):
        return x
    x = np.asarray(x)
    mapping = mapping_of(x)
    if mapping is None or x.ndim < 2 or not is_large(size_of(x.shape, x.dtype)):
        return x
    return DiskArray(MappedStore(x, mapping))


def resolve_kind(input_kind: str, shape: tuple[int, ...], dtype: Any) -> str:
    """The kind of input whose rows have this shape and type.

    Rows with one axis are a table's, and with three an image's. Rows with two axes are images if
    they are uint8, or if both sides are at least 8 and neither is over twice the other. Otherwise
    they are sequences of `(time, channels)`.
    """
    kind = check_choice("input_kind", input_kind, ["auto", *RANKS])
    if kind == "auto":
        pictorial = dtype == "uint8" or (min(shape) >= 8 and max(shape) <= 2 * min(shape))
        kind = {1: "table", 2: "image" if pictorial else "sequence"}.get(len(shape), "image")
    if len(shape) not in RANKS[kind]:
        raise ValueError(
            f"Rows of shape {shape} can't be read as input of kind '{kind}'. A table is "
            "(n, columns), a sequence (n, time) or (n, time, channels), and an image "
            "(n, height, width) or (n, height, width, channels)."
        )
    if input_kind == "auto" and len(shape) == 3 and shape[0] in (1, 3) and shape[2] > 4:
        raise ValueError(
            f"Images of shape {shape} seem to have their channels first. Move them last with "
            "`np.moveaxis(x, 1, -1)`, or set the input kind to 'image' if the shape is right."
        )
    return kind


def check_values(x: Any, kind: str, name: str = "x") -> None:
    """Refuses infinity, values too large for float32, and NaN anywhere but in a table."""
    on_disk = isinstance(x, DiskArray)
    if x.dtype.kind != "f" or (on_disk and kind in x.store.sound_as):
        return
    numbers = x.rows if on_disk else range(len(x))
    largest, start = np.finfo("float32").max, 0
    for block in chunks(x):
        if not (-largest <= block.min() and block.max() <= largest):
            bad = np.abs(block) > largest if kind == "table" else ~(np.abs(block) <= largest)
            if bad.any():
                row, *cell = np.argwhere(bad)[0].tolist()
                value = block[row][tuple(cell)]
                cause = (
                    "NaN is allowed in tables only, and only if the model scales them"
                    if np.isnan(value)
                    else "infinity is not allowed"
                )
                raise ValueError(
                    f"{name}{[int(numbers[start + row]), *cell]} is {value}: values must fit in "
                    f"float32, and {cause}. Replace or remove it."
                )
        start += len(block)
    if on_disk and isinstance(numbers, range) and len(x) == x.store.shape[0]:
        x.store.sound_as.add(kind)


def check_shape(x: Any, shape: tuple[int, ...], name: str = "x") -> Any:
    """`x` with rows of `shape`. Only a last axis of size 1 may be added or dropped."""
    got = x.shape[1:]
    if got == shape:
        return x
    if (*got, 1) == shape or got == (*shape, 1):
        return x.reshape(len(x), *shape)
    if len(got) == len(shape) == 1:
        raise ValueError(
            f"{name} has {got[0]} features, but the model was trained on {shape[0]} features."
        )
    raise ValueError(
        f"{name} has rows of shape {got}, but the model was trained on features of shape {shape}."
    )
