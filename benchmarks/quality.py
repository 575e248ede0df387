"""5-NN accuracy of the codes on each set's test part, for aezoo and its peers, with times.

Each result is kept in a file with the versions that gave it, so a run only adds what is missing.
Times count only if the machine does nothing else; otherwise pass --untimed. It needs the packages
umap-learn, and aeon for its sensor set.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, add_folder_option, load
from peers import PACKAGES, run_peer
from reproduction import Results, cell, print_table
from sklearn.neighbors import KNeighborsClassifier

import aezoo
from aezoo.training import FeatureExtractor
from aezoo.training.plan import make_plan

ROWS = (
    *[("mnist", 32), ("mnist", 2), ("mnist_1000", 32), ("fashion", 32), ("cifar10_grey", 32)],
    *[("orl_faces", 32), ("basic_motions", 8), ("letter", 8), ("letter", 2), ("satimage", 8)],
    *[("isolet", 32), ("pendigits", 8), ("adult", 8), ("dry_bean", 8), ("spambase", 8)],
    *[("wine_red", 8), ("wine_white", 8), ("mice", 8), ("golub", 8), ("embeddings", 32)],
)
METHODS = (*PACKAGES, "classifier", "aezoo")


def five_nn(encode: Any, data: Dataset) -> float:
    voters = KNeighborsClassifier(5).fit(encode(data.x_train), data.y_train)
    return float(voters.score(encode(data.x_test), data.y_test))


def fit_classifier(x: Any, y: np.ndarray, code_dim: int, seed: int) -> aezoo.Classifier:
    """aezoo's encoder, optimizer and epochs, under a softmax layer and without its noise."""
    model = aezoo.Classifier(aezoo.DiscriminantAutoencoder(code_dim, seed=seed), noisy=False)
    model.adapt(x, y)
    plan = make_plan(len(x), int(np.prod(model.feature_shape)), str(model.kind))
    model.compile(aezoo.optimizers.CosineAdam(plan.learning_rate))
    model.fit(x, y, plan.batch_size, plan.epochs, verbose=0)
    return model


def as_arrays(data: Dataset) -> Dataset:
    """A data frame as the filled, one-hot and scaled numbers that aezoo's network reads."""
    if isinstance(data.x_train, np.ndarray):
        return data
    reader = aezoo.Autoencoder(1, (), seed=0)
    reader.adapt(data.x_train, data.y_train)
    train, test = (reader.inputs_of(reader.features(x)) for x in (data.x_train, data.x_test))
    return Dataset(train, data.y_train.astype(str), test, data.y_test.astype(str))


def measure(method: str, data: Dataset, code_dim: int, seed: int, options: Any) -> dict[str, Any]:
    if method in PACKAGES:
        python = options.ivis if method == "ivis" else sys.executable
        try:
            found = run_peer(method, as_arrays(data), code_dim, python, seed)
        except subprocess.TimeoutExpired:
            return {"over_ten_minutes": True}
        found = {name: found[name] for name in ("version", "accuracy", "fit_seconds")}
    else:
        began = time.perf_counter()
        if method == "classifier":
            model = fit_classifier(data.x_train, data.y_train, code_dim, seed)
        else:
            model = FeatureExtractor(code_dim, random_state=seed).fit(*data[:2]).model_
        seconds = time.perf_counter() - began
        found = {"version": version("aezoo"), "accuracy": five_nn(model.encode, data)}
        found["fit_seconds"] = seconds
    return {**found, "fit_seconds": None} if options.untimed else found


def summary(runs: list[dict[str, Any]]) -> str:
    if not runs:
        return "not run"
    if any("accuracy" not in run for run in runs):
        return "over 10 min"
    seconds = [run["fit_seconds"] for run in runs if run["fit_seconds"] is not None]
    accuracy = cell((run["accuracy"] for run in runs), digits=2)
    return f"{accuracy} ({np.median(seconds):.1f} s)" if seconds else accuracy


def error_ratio(runs: dict[str, list[dict[str, Any]]]) -> float:
    """aezoo's errors as a share of the best peer's; NaN if either is missing or faultless."""
    errors = {
        method: 1 - np.mean([run["accuracy"] for run in own])
        for method, own in runs.items()
        if own and all("accuracy" in run for run in own)
    }
    ours = errors.pop("aezoo", 0)
    return ours / min(errors.values()) if ours and min(errors.values(), default=0) else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--sets", nargs="+", choices=dict(ROWS), default=list(dict(ROWS)))
    parser.add_argument("--run", nargs="*", choices=METHODS, default=METHODS, help="Only these.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--ivis", default=sys.executable, help="A Python that has ivis; see peers.py."
    )
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("quality.jsonl"))
    parser.add_argument("--untimed", action="store_true")
    options = parser.parse_args()
    results, table, ratios = Results(options.results), [], []
    for name, code_dim in (row for row in ROWS if row[0] in options.sets):
        data = load(name, options.data) if options.run else None
        runs: dict[str, list[dict[str, Any]]] = {method: [] for method in METHODS}
        for method, own in runs.items():
            for seed in range(1 if method in ("pca", "lda") else options.seeds):
                key = method, {"data": name, "code_dim": code_dim}, seed
                if method in options.run or key in results:
                    own.append(
                        results.get(*key, partial(measure, method, data, code_dim, seed, options))
                    )
                if own and "accuracy" not in own[-1]:
                    break
        ratios.append(error_ratio(runs))
        ratio = "" if np.isnan(ratios[-1]) else f"{ratios[-1]:.2f}"
        table.append([f"{name}, {code_dim}", *map(summary, runs.values()), ratio])
    print_table("5-NN accuracy in %", ["Data, code size", *METHODS, "Ratio of errors"], table)
    known = np.array(ratios)[~np.isnan(ratios)]
    if len(known):
        print(f"\nGeometric mean of {len(known)} ratios: {np.exp(np.log(known).mean()):.2f}")


if __name__ == "__main__":
    main()
