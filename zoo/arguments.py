"""Checks of constructor arguments, so that every refusal is worded alike."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import keras


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Returns `value` as an `int` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(
            f"`{name}` must be a whole number of at least {minimum}. Received: {name}={value!r}"
        )
    return int(value)


def check_number(name: str, value: Any, maximum: float = math.inf) -> float:
    """Returns `value` as a `float` if it is finite and lies between 0 and `maximum`."""
    if not isinstance(value, Real) or not 0 <= float(value) <= maximum or math.isinf(value):
        allowed = "of at least 0" if maximum == math.inf else f"between 0 and {maximum:g}"
        raise ValueError(f"`{name}` must be a number {allowed}. Received: {name}={value!r}")
    return float(value)


def check_sizes(name: str, sizes: Any) -> tuple[int, ...]:
    """Returns `sizes` as a tuple if it is a list of whole numbers above 0."""
    if isinstance(sizes, str) or not hasattr(sizes, "__iter__"):
        raise ValueError(f"`{name}` must be a list of sizes. Received: {name}={sizes!r}")
    return tuple(check_count(name, size) for size in sizes)


def check_layers(name: str, value: Any) -> list[Any]:
    """Returns a layer, a list of layers or `None` as a list."""
    layers = [] if value is None else keras.tree.flatten(value)
    if not all(isinstance(layer, keras.Layer) for layer in layers):
        raise ValueError(
            f"`{name}` must be a layer, a list of layers or None. Received: {name}={value!r}"
        )
    return layers


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Returns `value` if it is one of `choices`."""
    if value not in list(choices):
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"`{name}` must be one of {allowed}. Received: {name}={value!r}")
    return value
