"""The ways to write a class as a network's target."""

import math

import numpy as np

CODINGS = ("scalar", "binary", "one-hot", "soft")

_SOFT = 1 / (1 + math.exp(2))
"""0.12. The lecture's soft targets are ±tanh(1); on a sigmoid, they are this far from 0 and 1."""


def class_codes(coding: str, count: int) -> np.ndarray:
    """The targets of `count` classes, one row each.

    >>> class_codes("binary", 3).tolist()
    [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
    """
    numbers = np.arange(count)[:, None]
    if coding == "scalar":
        return numbers.astype("float32")
    if coding == "binary":
        return (numbers >> np.arange((count - 1).bit_length())[::-1] & 1).astype("float32")
    margin = _SOFT if coding == "soft" else 0
    return np.where(np.eye(count), 1 - margin, margin).astype("float32")
