"""Bayesian regularization: the weight decay that makes the data most probable (MacKay, 1992)."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from aezoo.training.second_order.steps import Function, Point, damped_step, first_damping

_FIRST_DECAY = 1e-5
_PACE = 1.5
"""A decay changes by at most this factor in an epoch. Far from a minimum, all that is not yet
learned looks like noise, and the decay that suits it would flatten the network for good."""

_LEAST, _MOST = 1e-13, 1e3
"""Bounds on a decay, as a share of the greatest curvature, that keep the matrix invertible."""


class Evidence(NamedTuple):
    """What the data says of the decays.

    Attributes:
        effective: For each group of weights, how many of them the data determines.
        decays: The decay of each group that the evidence asks for next.
    """

    effective: np.ndarray
    decays: np.ndarray
    log_evidence: float


def groups_of(variables: Sequence[Any], table: bool) -> list[int]:
    """The lengths of the runs of weights that share a decay.

    Neighboring steps or pixels are alike, so to weigh each on its own would only fit noise.
    """
    first, sizes = variables[0], [math.prod(variable.shape) for variable in variables]
    if table and first.name == "kernel" and first.ndim == 2:
        return [first.shape[1]] * first.shape[0] + sizes[1:]
    return sizes


def weigh_evidence(
    at: Point, curvature: np.ndarray, decays: np.ndarray, sizes: Sequence[int], errors: int
) -> Evidence:
    """For a loss that is the mean of so many squared `errors`, plus `Σ decay · w² / 2`.

    With `A` the curvature of both, a weight counts as `1 − decay · A⁻¹ⱼⱼ` effective parameters.
    """
    decay, starts = np.repeat(decays, sizes), np.cumsum(sizes) - sizes
    factor = linalg.cholesky(curvature + np.diag(decay), lower=True, check_finite=False)
    inverse = linalg.lapack.dtrtri(factor, lower=True)[0]
    effective = np.add.reduceat(np.clip(1 - decay * np.square(inverse).sum(axis=0), 0, 1), starts)
    squares = np.add.reduceat(at.weights**2, starts)
    # A decay is 2 / errors times the variance of the noise over that of the weights.
    wanted = 2 * at.loss / max(errors - effective.sum(), 1) * effective / (squares + 1e-300)
    spread = at.loss + decays @ squares / 2 + 1e-300
    volume = np.log(factor.diagonal()).sum() - np.log(decay).sum() / 2
    return Evidence(
        effective, wanted, -errors / 2 * math.log(2 * math.pi * math.e * spread) - volume
    )


def bayesian_regularization(
    function: Function,
    curvature: Callable[[np.ndarray], np.ndarray],
    start: Point,
    sizes: Sequence[int],
    errors: int,
) -> Iterator[Point]:
    """Steps of Levenberg–Marquardt, after each of which the decays follow the evidence.

    Args:
        sizes: The lengths of the groups of weights that each have a decay of their own.
    """
    at, matrix = start, curvature(start.weights)
    damping = first_damping(matrix)
    decays = np.full(len(sizes), _FIRST_DECAY * (matrix.diagonal().max() or 1.0))
    while True:
        decay = np.repeat(decays, sizes)
        if found := damped_step(function, at, matrix, damping, decay):
            at, matrix = found, curvature(found.weights)
        else:
            damping = first_damping(matrix)
        bounds = np.multiply([_LEAST, _MOST], matrix.trace() or 1.0)
        evidence = weigh_evidence(at, matrix, decays := decays.clip(*bounds), sizes, errors)
        logs = {
            "effective_parameters": float(evidence.effective.sum()),
            "weight_decay": float(decay @ at.weights**2 / (at.weights @ at.weights or 1)),
            "log_evidence": float(evidence.log_evidence),
        }
        yield Point(at.weights, at.loss, at.gradient + decay * at.weights, logs)
        wanted = evidence.decays.clip(decays / _PACE, decays * _PACE).clip(*bounds)
        if not found and np.allclose(wanted, decays, rtol=0.01, atol=0):
            return
        decays = wanted
