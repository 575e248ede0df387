"""The time-delay network on sunspots, NARX on a simulated plant, and the map beside MiniSom.

The part "map" needs the package minisom, and a machine that does nothing else.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from datasets import load
from reproduction import cell, pick_best, print_table, quick_digits, run_parts
from sklearn.linear_model import LinearRegression

import aezoo
from aezoo.series import windows_of
from aezoo.training import fit_bayesian_regularization, fit_levenberg_marquardt

NETWORKS = {"delays": (12, 24, 36), "units": (2, 4, 8)}
LINEAR_DELAYS = range(1, 145)
MAPS = {"pendigits": 20, "satimage": 18, "letter": 25, "isolet": 12}
MINISOM = ((1, 3), (2, 1), (2, 3))
"""Its σ and epochs. The default σ of 1 leaves the map folded, and 2 ends near aezoo's radius."""


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def linear(past: np.ndarray, delays: int) -> Callable:
    """From windows to the next step, by least squares."""
    model = LinearRegression().fit(windows_of(past[:, None], delays, "")[..., 0], past[delays:])
    return lambda windows: model.predict(windows[:, -delays:])


def network(past: np.ndarray, delays: int, units: int, seed: int = 0) -> Callable:
    model = aezoo.TimeDelay(delays, [units], seed=seed)
    fit_bayesian_regularization(model, past, verbose=0)
    return lambda windows: model.encode(windows[:, -delays:, None])[:, 0]


def forecast_error(predict: Callable, series: np.ndarray, first: int, ahead: int = 1) -> float:
    """On the steps from `first` on, each forecast from what was known `ahead` steps before it."""
    length = max(LINEAR_DELAYS)
    windows = windows_of(series[:, None], length, "")[first - length - ahead + 1 :, :, 0]
    for _ in range(ahead):
        windows = np.column_stack([windows[:, 1:], predict(windows)])
    return rms(windows[: len(series) - first, -1] - series[first:])


def sunspots(options: argparse.Namespace) -> None:
    if options.quick:
        series, grid = np.abs(np.sin(np.arange(500) / 7)) ** 3, {"delays": [4], "units": [4]}
    else:
        table = pd.read_csv(options.data / "tabular" / "monthly-sunspots.csv")
        series, grid = table["Sunspots"].to_numpy(), NETWORKS
    *ends, tested = (round(share * len(series)) for share in (0.4, 0.55, 0.7, 0.85))

    def chosen(make: Callable, choices: dict[str, Any]) -> dict[str, int]:
        def score(settings: dict[str, int]) -> float:
            """On three stretches before the test part, each forecast from all that precedes it."""
            return -sum(
                forecast_error(make(series[:start], **settings), series[:end], start)
                for start, end in itertools.pairwise([*ends, tested])
            )

        return pick_best(choices, score)

    order, taps = chosen(linear, {"delays": LINEAR_DELAYS}), chosen(network, grid)
    methods = {
        "the last value": [lambda windows: windows[:, -1]],
        f"linear, {order}": [linear(series[:tested], **order)],
        f"time-delay network, {taps}": [
            network(series[:tested], **taps, seed=seed) for seed in options.seeds
        ],
    }
    rows = [
        [name, *(cell([forecast_error(p, series, tested, n) for p in runs], 1, 2) for n in (1, 12))]
        for name, runs in methods.items()
    ]
    header = ["Forecast", "1 month ahead", "12 months ahead"]
    print_table("Root mean squared error on the last 15%", header, rows)


def plant(u: np.ndarray) -> np.ndarray:
    """`y(t) = y(t−1) y(t−2) (y(t−1) + 2.5) / (1 + y(t−1)² + y(t−2)²) + u(t−1)`."""
    y = np.zeros(len(u))
    for t in range(2, len(u)):
        a, b = y[t - 1], y[t - 2]
        y[t] = a * b * (a + 2.5) / (1 + a * a + b * b) + u[t - 1]
    return y


def narx(options: argparse.Namespace) -> None:
    generator = np.random.default_rng(0)
    u = generator.uniform(-2, 2, 400 if options.quick else 2000)
    tests = {"random": generator.uniform(-2, 2, 500), "sine": np.sin(np.arange(500) * np.pi / 12.5)}
    rows = []
    for noise in (0.0,) if options.quick else (0.0, 0.05):
        y = plant(u) + generator.normal(0, noise, len(u))
        for name, hidden in (("linear", ()), ("NARX", "auto")):
            shares = []
            for seed in options.seeds:
                model = aezoo.NARX(2, 2, hidden, seed=seed)
                fit = fit_bayesian_regularization if noise else fit_levenberg_marquardt
                fit(model, u, y, verbose=0)
                runs = [(model.simulate(v, plant(v)[:2]), plant(v)[2:]) for v in tests.values()]
                shares.append([rms(found - true) / true.std() for found, true in runs])
            rows.append([name, noise, *(cell(each, digits=2) for each in np.transpose(shares))])
    header = ["Model", "Noise in training", *(f"{name.title()} input" for name in tests)]
    print_table("Closed-loop error over 500 steps, in % of the output's deviation", header, rows)


def minisom(x: np.ndarray, side: int, seed: int, epochs: int, sigma: float) -> Any:
    from minisom import MiniSom

    model = MiniSom(side, side, x.shape[1], sigma, random_seed=seed)
    model.pca_weights_init(x)
    model.train(x, epochs * len(x), random_order=True)
    return model


def our_map(x: np.ndarray, side: int, seed: int) -> Any:
    model = aezoo.SOM((side, side), rescale=False, seed=seed)
    model.fit(x, verbose=0)
    return model


def maps(options: argparse.Namespace) -> None:
    rows = []
    for name, side in {"stand-in": 6}.items() if options.quick else MAPS.items():
        data = quick_digits(size=(8, 8)) if options.quick else load(name, options.data)
        train, test = (x.reshape(len(x), -1).astype("float32") for x in data[::2])
        methods: dict[str, Callable] = {"aezoo": our_map}
        for sigma, epochs in () if options.quick else MINISOM:
            title = f"MiniSom, σ {sigma}, {epochs} epoch{'s' * (epochs > 1)}"
            methods[title] = partial(minisom, epochs=epochs, sigma=sigma)
        for title, make in methods.items():
            runs = []
            for seed in options.seeds:
                began = time.perf_counter()
                model = make(train, side, seed)
                seconds = time.perf_counter() - began
                runs.append(
                    [model.quantization_error(test), model.topographic_error(test), seconds]
                )
            errors, folds, times = np.transpose(runs)
            rows.append([name, title, cell(errors, 1, 3), cell(folds), cell(times, 1, 2)])
    header = ["Data", "Map", "Quantization error", "Topographic error, %", "Seconds"]
    print_table("Errors on the test part", header, rows)


def main() -> None:
    run_parts(__doc__, {"sunspots": sunspots, "narx": narx, "map": maps})


if __name__ == "__main__":
    main()
