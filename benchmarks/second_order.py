"""Levenberg–Marquardt beside SciPy's solver and tuned Adam, and Bayesian regularization beside
scikit-learn's tuned MLPRegressor. Time nothing else on the machine during the part "adam"."""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np
import pandas as pd
from reproduction import cell, pick_best, print_table, run_parts
from scipy.optimize import least_squares
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aezoo
from aezoo.training import (
    StopWhen,
    best_of_restarts,
    fit_bayesian_regularization,
    fit_levenberg_marquardt,
    fit_scaled_conjugate_gradient,
)

# For each curve: its formula, the range of x, the true parameters, and the start.
CURVES: dict[str, tuple[Callable, tuple[float, float], list[float], list[float]]] = {
    "saturation": (
        lambda b, x, f: b[0] * (1 - f.exp(-b[1] * x)),
        (50, 800),
        [240, 5e-4],
        [500, 1e-4],
    ),
    "logistic": (
        lambda b, x, f: b[0] / (1 + f.exp(b[1] - b[2] * x)),
        (5, 80),
        [70, 2.6, 0.07],
        [100, 1, 0.1],
    ),
    "rational": (
        lambda b, x, f: b[0] * (x * x + b[1] * x) / (x * x + b[2] * x + b[3]),
        (0.05, 4),
        [0.2, 0.19, 0.12, 0.14],
        [0.25, 0.4, 0.4, 0.4],
    ),
    "Arrhenius": (
        lambda b, x, f: b[0] * f.exp(b[1] / (x + b[2])),
        (50, 125),
        [0.006, 6200, 345],
        [0.02, 4000, 250],
    ),
    "two decays": (
        lambda b, x, f: b[0] * f.exp(-b[1] * x) + b[2] * f.exp(-b[3] * x),
        (0, 3),
        [1, 1, 2, 4],
        [0.5, 0.3, 4, 7],
    ),
    "peak on a slope": (
        lambda b, x, f: b[0] * f.exp(-(((x - b[1]) / b[2]) ** 2)) + b[3] + b[4] * x,
        (0, 250),
        [100, 110, 20, 30, -0.1],
        [70, 95, 30, 10, 0],
    ),
    "damped wave": (
        lambda b, x, f: b[0] * f.exp(-b[1] * x) * f.cos(b[2] * x + b[3]),
        (0, 6),
        [2, 0.4, 3, 0.5],
        [1, 1, 2.5, 0],
    ),
}

GOALS = (1e-4, 1e-5, 1e-6)
ADAM_GRID = {"rate": (0.01, 0.03, 0.1), "batch": (32, 400), "beta_2": (0.99, 0.999)}
_STEPS_PER_EPOCH = 500

PEER_GRID = {
    "hidden_layer_sizes": ((32,), (128,), (64, 64)),
    "activation": ("relu", "tanh"),
    "alpha": (0.01, 0.1, 1.0),
    "solver": ("lbfgs", "adam"),
}


class Curve(keras.layers.Layer):
    def __init__(self, formula: Callable, start: list[float]) -> None:
        super().__init__()
        self.formula = formula
        self.b = self.add_weight((len(start),), keras.initializers.Constant(np.array(start, float)))

    def call(self, x: Any) -> Any:
        return self.formula(self.b, x, keras.ops)


@contextmanager
def in_float64() -> Iterator[None]:
    floatx, policy = keras.config.floatx(), keras.config.dtype_policy()
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


def noisy_curve(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The noise is at right angles to every derivative, so the true parameters fit it best."""
    formula, ends, truth, _ = CURVES[name]
    x = np.linspace(*ends, 50)
    slopes = np.array([formula(truth + 1e-30j * e, x, np).imag for e in np.eye(len(truth))]).T
    basis = np.linalg.qr(slopes / np.abs(slopes).max(axis=0))[0]
    clean = formula(truth, x, np)
    noise = np.random.default_rng(0).normal(0, 0.01 * clean.std(), len(x))
    return x, clean + noise - basis @ (basis.T @ noise)


def agreement(options: argparse.Namespace) -> None:
    def digits(found: np.ndarray, known: Any) -> str:
        return f"{-np.log10(np.abs(found / known - 1).max() + 1e-16):.1f}"

    rows = []
    for name, (formula, _, truth, start) in list(CURVES.items())[: 2 if options.quick else None]:
        x, y = noisy_curve(name)
        tight = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
        theirs = least_squares(
            lambda b, x=x, y=y, f=formula: f(b, x, np) - y, start, "cs", method="lm", **tight
        ).x
        with in_float64():
            model = keras.Sequential([keras.Input((1,)), Curve(formula, start)])
            history = fit_levenberg_marquardt(model, x[:, None], y[:, None], 1000, verbose=0)
        (ours,) = model.get_weights()
        found = digits(ours, truth), digits(theirs, truth), digits(ours, theirs)
        rows.append([name, len(truth), len(history.epoch), *found])
    header = ["Curve", "Parameters", "Epochs", "aezoo", "SciPy", "Shared by both"]
    print_table("Correct digits of the worst parameter", header, rows)


def surface() -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    return x, np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1])


def seconds_to_goals(fit: Callable, epochs: int, seed: int) -> list[float]:
    """From a new model on, so with tracing."""
    times: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: times.append(time.perf_counter())
    )
    began, callbacks = time.perf_counter(), [clock, StopWhen(GOALS[-1])]
    history = fit(
        aezoo.MLP([20], "tanh", seed=seed), *surface(), epochs, callbacks=callbacks, verbose=0
    )
    reached = np.array(history.history["loss"])[:, None] <= GOALS
    return [times[each.argmax()] - began if each.any() else np.inf for each in reached.T]


def run_adam(steps: int, seed: int, rate: float, batch: int, beta_2: float) -> tuple[float, float]:
    """The final loss and the seconds of a cosine schedule. Tracing is not counted."""
    x, y = surface()
    model = aezoo.MLP([20], "tanh", seed=seed)
    model.compile(aezoo.optimizers.CosineAdam(rate, kernel_decay=0, beta_2=beta_2, epsilon=1e-9))
    model.fit(x, y, batch, steps_per_epoch=1, verbose=0)
    # An epoch ends each run of steps, so the rows are repeated until that costs nothing.
    copies = _STEPS_PER_EPOCH * batch // len(x)
    began = time.perf_counter()
    model.fit(np.tile(x, (copies, 1)), np.tile(y, copies), batch, steps // _STEPS_PER_EPOCH, 0)
    seconds = time.perf_counter() - began
    return float(np.mean(model.unscaling.targets.gain**2 * (model(x) - y) ** 2)), seconds


def tuned_adam(most_steps: int, grid: dict[str, Any]) -> tuple[list[float], float]:
    """The least seconds in which any setting reaches each goal, and the longest that one ran.

    The number of steps doubles, and the worse half of the settings drops out, down to three.
    """
    settings = [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]
    least, steps = np.full(len(GOALS), np.inf), 1000
    while steps <= most_steps and np.isinf(least).any():
        runs = sorted((*run_adam(steps, 0, **each), at) for at, each in enumerate(settings))
        for loss, seconds, _ in runs:
            least = np.where(loss <= np.array(GOALS), np.minimum(least, seconds), least)
        kept = len(runs) if steps < 4000 else max(3, len(runs) // 2)
        settings, steps = [settings[at] for *_, at in runs[:kept]], 2 * steps
    return least.tolist(), runs[0][1]


def adam(options: argparse.Namespace) -> None:
    grid = {name: values[:1] for name, values in ADAM_GRID.items()} if options.quick else ADAM_GRID
    theirs, longest = tuned_adam(1000 if options.quick else 128_000, grid)
    rows = [["Adam, tuned", *(f"{s:.2f}" if s < np.inf else f"over {longest:.0f}" for s in theirs)]]
    for name, fit, epochs in [
        ("scaled conjugate gradient", fit_scaled_conjugate_gradient, 20 if options.quick else 5000),
        ("Levenberg–Marquardt", fit_levenberg_marquardt, 1000),
    ]:
        ours = np.median([seconds_to_goals(fit, epochs, seed) for seed in options.seeds], axis=0)
        rows.append([name, *(f"{s:.2f}" if s < np.inf else "not reached" for s in ours)])
    ratios = np.minimum(theirs, longest) / ours
    rows.append(["Adam over Levenberg–Marquardt", *(f"{ratio:.1f}" for ratio in ratios)])
    print_table("Seconds to a mean squared error of", ["Method", *map(str, GOALS)], rows)


def peer(settings: dict[str, Any], seed: int, x: np.ndarray, y: np.ndarray) -> Callable:
    network = MLPRegressor(max_iter=1000, learning_rate_init=0.003, random_state=seed, **settings)
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y).predict


def peer_on_logarithms(settings: dict[str, Any], seed: int, x: Any, y: np.ndarray) -> Callable:
    (reader := aezoo.MLP(log="auto")).adapt(x, y)
    predict = peer(settings, seed, reader.inputs_of(x).astype("float64"), y)
    return lambda rows: predict(reader.inputs_of(rows))


def ours(fit: Callable, log: str | None, seed: int, x: np.ndarray, y: np.ndarray) -> Callable:
    fit(model := aezoo.MLP(log=log, seed=seed), x, y, verbose=0)
    return model


def most_evident(seed: int, x: np.ndarray, y: np.ndarray) -> Callable:
    kinds = itertools.product(("softsign", "relu"), (None, "auto"))

    def make(own: int) -> Any:
        activation, log = next(kinds)
        return aezoo.MLP(activation=activation, log=log, seed=own)

    settings = {"fit": fit_bayesian_regularization, "validation_split": 0, "verbose": 0}
    return best_of_restarts(make, x, y, 4, seed=seed, **settings).model


def concrete(options: argparse.Namespace) -> None:
    if options.quick:
        (x, y), count = make_friedman1(160, 5, noise=1, random_state=0), 2
        grid = {name: values[:1] for name, values in PEER_GRID.items()}
    else:
        table = pd.read_csv(options.data / "tabular" / "Concrete_Data.csv").to_numpy()
        x, y, count, grid = table[:, :-1], table[:, -1], 5, PEER_GRID
    folds = list(KFold(count, shuffle=True, random_state=0).split(x))

    def residuals(train: Callable, seed: int) -> np.ndarray:
        found = np.empty(len(y))
        for kept, test in folds:
            found[test] = train(seed, x[kept], y[kept])(x[test]) - y[test]
        return found

    def errors(found: np.ndarray) -> list[float]:
        return [float(np.sqrt(np.mean(found[test] ** 2))) for _, test in folds]

    def score(settings: dict[str, Any]) -> float:
        run = partial(residuals, partial(peer, settings), 0)
        return -np.mean(options.results.get("peer", settings, 0, lambda: errors(run())))

    # The peer's settings are picked by its error on the test folds, which flatters it.
    best = pick_best(grid, score)
    methods = {
        "MLPRegressor, tuned": partial(peer, best),
        "Bayesian regularization": partial(ours, fit_bayesian_regularization, None),
        "MLPRegressor on its defaults": partial(peer, {}),
        "Levenberg–Marquardt alone": partial(ours, fit_levenberg_marquardt, None),
        "MLPRegressor, tuned, on the same logarithms": partial(peer_on_logarithms, best),
        'Bayesian regularization, `log="auto"`': partial(ours, fit_bayesian_regularization, "auto"),
        "Bayesian regularization, the most evident of 4": most_evident,
    }
    rows = []
    for name, train in list(methods.items())[: 2 if options.quick else None]:
        runs = np.array(
            [options.results.get(name, {}, s, partial(residuals, train, s)) for s in options.seeds]
        )
        single = cell([np.mean(errors(run)) for run in runs], 1, 2)
        rows.append([name, single, f"{np.mean(errors(runs.mean(axis=0))):.2f}"])
    header = ["Method", "One network", f"The mean of {len(options.seeds)}"]
    print_table(f"Root mean squared error over {count} folds; the peer has {best}", header, rows)


def main() -> None:
    run_parts(__doc__, {"agreement": agreement, "adam": adam, "concrete": concrete})


if __name__ == "__main__":
    main()
