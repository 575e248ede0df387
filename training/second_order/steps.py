"""Levenberg–Marquardt and scaled conjugate gradient, on any function of a vector.

Each yields a `Point` for every step that lowers the function, and ends when none does.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

Function = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From a vector to the value and the gradient there."""

_ROUNDING = 1e-15
_FAILURES = 12
"""After this many in a row, the step has shrunk by far more than float64 can tell."""


class Point(NamedTuple):
    """`logs` are what a method reports beside the loss."""

    weights: np.ndarray
    loss: float
    gradient: np.ndarray
    logs: dict[str, float]


class Damping:
    """What is added to the curvature. It falls while the quadratic model holds (Nielsen, 1999)."""

    def __init__(self, value: float) -> None:
        self.value, self.failures = value, 0

    def judge(self, gained: float, expected: float) -> bool:
        """Whether to take a step, by what it gained and what the model expected."""
        if gained > 0 and expected > 0:
            self.value *= max(1 / 3, 1 - (2 * min(gained / expected, 1) - 1) ** 3)
            self.failures = 0
            return True
        self.failures += 1
        self.value *= 2**self.failures
        return False


def damped_step(
    function: Function, at: Point, curvature: np.ndarray, damping: Damping, decay: Any = 0.0
) -> Point | None:
    """The next point of `function + Σ decay · w² / 2`, by `(H + damping · I) step = −gradient`.

    The gradients of both points are those of `function` alone.
    """
    gradient = at.gradient + decay * at.weights
    damping.failures = 0
    while damping.failures < _FAILURES and gradient.any():
        damped = curvature.copy()
        damped[np.diag_indices(len(gradient))] += decay + damping.value
        try:
            factor = linalg.cho_factor(damped.T, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            damping.judge(0, 0)
            continue
        step = -linalg.cho_solve(factor, gradient, check_finite=False)
        loss, slopes = function(at.weights + step)
        gained = at.loss - loss - (decay * step) @ (at.weights + step / 2)
        sound = np.isfinite(slopes).all() and gained > _ROUNDING * abs(at.loss)
        if damping.judge(gained if sound else 0, step @ (damping.value * step - gradient) / 2):
            return Point(at.weights + step, loss, slopes, {"damping": float(damping.value)})
    return None


def first_damping(curvature: np.ndarray) -> Damping:
    return Damping(1e-3 * (curvature.diagonal().max() or 1.0))


def levenberg_marquardt(
    function: Function, curvature: Callable[[np.ndarray], np.ndarray], start: Point
) -> Iterator[Point]:
    matrix = curvature(start.weights)
    damping, at = first_damping(matrix), start
    while found := damped_step(function, at, matrix, damping):
        yield (at := found)
        matrix = curvature(at.weights)


def scaled_conjugate_gradient(function: Function, start: Point, probe: float) -> Iterator[Point]:
    """Møller (1993). The curvature along a direction comes from the gradient `probe` away."""
    at, direction, damping = start, -start.gradient, Damping(1e-6)
    while at.gradient.any():
        if direction @ at.gradient >= 0:
            direction = -at.gradient
        unit = direction / np.linalg.norm(direction)
        slope = unit @ at.gradient
        bend = unit @ (function(at.weights + probe * unit)[1] - at.gradient) / probe
        bend = abs(bend) if np.isfinite(bend) else 0.0
        damping.failures = 0
        while damping.failures < _FAILURES:
            length = -slope / (bend + damping.value)
            loss, gradient = function(at.weights + length * unit)
            gained = at.loss - loss if np.isfinite(gradient).all() else 0
            if damping.judge(gained, -slope * length / 2):
                break
            damping.value = max(damping.value, bend)  # far below it, damping changes nothing
        else:
            if np.array_equal(direction, -at.gradient):
                return
            direction, damping = -at.gradient, Damping(1e-6)
            continue
        kept = gradient @ (gradient - at.gradient) / -(direction @ at.gradient)
        direction = max(kept, 0) * direction - gradient
        yield (at := Point(at.weights + length * unit, loss, gradient, {}))
