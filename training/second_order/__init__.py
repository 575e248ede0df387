"""Training on all rows at once, with the curvature of the loss."""

from aezoo.training.second_order.fitting import (
    fit_bayesian_regularization,
    fit_levenberg_marquardt,
    fit_scaled_conjugate_gradient,
)

__all__ = [
    "fit_bayesian_regularization",
    "fit_levenberg_marquardt",
    "fit_scaled_conjugate_gradient",
]
