"""The methods on plain functions, against SciPy and closed forms."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.linear_model import BayesianRidge

from aezoo.training.second_order.evidence import bayesian_regularization, weigh_evidence
from aezoo.training.second_order.steps import Point, levenberg_marquardt, scaled_conjugate_gradient


def start_at(function, weights):
    weights = np.array(weights, float)
    return Point(weights, *function(weights), {})


def least_squares(x, y):
    def function(w):
        return np.mean((x @ w - y) ** 2), 2 * x.T @ (x @ w - y) / len(x)

    return function, lambda _: 2 * x.T @ x / len(x)


def regression(seed, rows, columns):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, columns))
    return x, x @ generator.normal(size=columns) + generator.normal(size=rows)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 6))
def test_both_end_at_the_least_squares_even_with_more_weights_than_rows(seed, rows, columns):
    x, y = regression(seed, rows, columns)
    x[:, -1] = x[:, 0]
    function, curvature = least_squares(x, y)
    start = start_at(function, np.zeros(columns))
    least = function(np.linalg.lstsq(x, y)[0])[0]
    for steps in (
        levenberg_marquardt(function, curvature, start),
        scaled_conjugate_gradient(function, start, 1e-5),
    ):
        losses = [start.loss, *(point.loss for point in itertools.islice(steps, 300))]
        assert len(losses) < 300 and (np.diff(losses) < 0).all()
        assert losses[-1] == pytest.approx(least, abs=1e-9)


def test_conjugate_gradient_solves_a_quadratic_in_as_many_steps_as_it_has_weights():
    function, _ = least_squares(*regression(0, 30, 6))
    steps = scaled_conjugate_gradient(function, start_at(function, np.zeros(6)), 1e-5)
    norms = [np.linalg.norm(point.gradient) for point in itertools.islice(steps, 6)]
    assert norms[-1] < 1e-5 < norms[-2]


def test_conjugate_gradient_follows_rosenbrocks_valley_and_backs_out_of_nan():
    def function(w):
        return (np.nan if w[1] > 1.5 else optimize.rosen(w)), optimize.rosen_der(w)

    *_, last = scaled_conjugate_gradient(function, start_at(function, [-1.2, 1]), 1e-7)
    np.testing.assert_allclose(last.weights, [1, 1], atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 5))
def test_for_a_linear_model_the_evidence_is_bayesian_ridge_regressions(seed, columns):
    x, y = regression(seed, 60, columns)
    y += 2 * x[:, 0] * np.sign(x[:, 0] @ y)
    function, curvature = least_squares(x, y)
    start = start_at(function, np.full(columns, 0.1))
    *_, last = bayesian_regularization(function, curvature, start, [columns], len(x))
    priors = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-12, **priors).fit(x, y)
    np.testing.assert_allclose(last.weights, ridge.coef_, atol=1e-3)
    effective = columns - ridge.lambda_ * np.trace(ridge.sigma_)
    assert last.logs["effective_parameters"] == pytest.approx(effective, abs=1e-3)
    assert last.logs["weight_decay"] == pytest.approx(2 / 60 * ridge.lambda_ / ridge.alpha_, 0.02)
    marginal = stats.multivariate_normal(cov=np.eye(60) / ridge.alpha_ + x @ x.T / ridge.lambda_)
    assert last.logs["log_evidence"] == pytest.approx(marginal.logpdf(y), abs=1e-3)


def test_each_group_counts_the_weights_that_the_data_determines():
    at = Point(np.array([1.0, 1, 2]), 0.5, np.zeros(3), {})
    found = weigh_evidence(at, np.diag([3.0, 0, 1]), np.array([1.0, 4]), [2, 1], errors=10)
    np.testing.assert_allclose(found.effective, [3 / 4, 1 / 5])
    np.testing.assert_allclose(found.decays, np.array([3 / 8, 1 / 20]) / (10 - 0.95))
