"""Targets, outputs and residuals in any form as checked columns of numbers."""

from typing import Any

import numpy as np
import pandas as pd

_ROUNDING = 1e-12


def as_columns(values: Any, name: str) -> np.ndarray:
    """`(n, k)` float64, with NaN for what is missing. Further axes are flattened."""
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.to_numpy("float64", na_value=np.nan)
        array = np.asarray(values, "float64")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"`{name}` must be one array of numbers, but {error}. Pass its numeric columns."
        ) from None
    if not array.ndim or not array.size:
        raise ValueError(
            f"`{name}` must have a value, or a row of values, for each sample. "
            f"Received the shape {array.shape}."
        )
    array = array.reshape(len(array), -1)
    if (infinite := np.isinf(array).any(axis=1)).any():
        raise ValueError(
            f"Row {infinite.argmax()} of `{name}` is infinite. Correct it, or set it to NaN to "
            "leave it out."
        )
    return array


def as_column(values: Any, name: str) -> np.ndarray:
    """`(n,)` float64, from `(n,)` or `(n, 1)`."""
    columns = as_columns(values, name)
    if columns.shape[1] > 1:
        raise ValueError(
            f"`{name}` must be a single column, but has {columns.shape[1]}. Pass one at a time."
        )
    return columns[:, 0]


def check_alike(**arrays: np.ndarray) -> None:
    """Refuses two arrays of different shapes, which NumPy might broadcast into nonsense."""
    (name, first), (other, second) = arrays.items()
    if first.shape != second.shape:
        raise ValueError(
            f"`{name}` has the shape {first.shape}, but `{other}` {second.shape}. "
            "Pass the same rows and columns of both."
        )


def column_names(values: Any, count: int, noun: str) -> list[str]:
    """The names that pandas gives the columns, or else "output 1" and so on."""
    if isinstance(values, pd.DataFrame):
        return list(map(str, values.columns))
    if isinstance(values, pd.Series) and values.name is not None:
        return [str(values.name)]
    return [noun] if count == 1 else [f"{noun} {index + 1}" for index in range(count)]


def is_constant(values: np.ndarray) -> bool:
    """Whether the values, of which none is NaN, differ by rounding at most."""
    return bool(np.ptp(values) <= _ROUNDING * np.abs(values).max())
