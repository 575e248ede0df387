"""5-NN accuracy of the codes on each set's test part, for aezoo and its peers; or their times.

Each result is kept in a file with the version that gave it, so a run only adds what is missing.
Delete aezoo's lines, and the classifier's, when the defaults change. It needs the package
umap-learn, and aeon for its sensor set.
"""

import argparse
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, add_folder_option, load
from peers import PACKAGES, TIME_LIMIT, measure_peer, run_peer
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

Runs = list[dict[str, Any]]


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


def measure(
    method: str, data: Dataset, code_dim: int, seed: int, limit: float, options: Any
) -> dict[str, Any]:
    if method in PACKAGES:
        settings = {"code_dim": code_dim, "seed": seed, "limit": limit, "timed": options.times}
        if method == "ivis":
            found = run_peer(method, as_arrays(data), python=options.ivis, **settings)
        else:
            found = measure_peer(as_arrays(data)._asdict(), method, **settings)
    else:
        began = time.perf_counter()
        if method == "classifier":
            model = fit_classifier(data.x_train, data.y_train, code_dim, seed)
        else:
            model = FeatureExtractor(code_dim, random_state=seed).fit(*data[:2]).model_
        found = {"fit_seconds": time.perf_counter() - began, "stopped": False}
        found |= {"version": version("aezoo"), "accuracy": five_nn(model.encode, data)}
    if options.times:
        found["fit_seconds"] = limit if found["stopped"] else found["fit_seconds"]
    kept = ("version", "stopped", "accuracy", *["fit_seconds"] * options.times)
    return {name: found[name] for name in kept if name in found}


def gather(name: str, code_dim: int, results: Results, options: Any) -> dict[str, Runs]:
    """Each method's stored runs, and new ones of those that `options` names."""
    data = load(name, options.data) if options.run else None
    runs: dict[str, Runs] = {method: [] for method in METHODS}
    for method in reversed(METHODS):
        once = options.times or method in ("pca", "lda")
        limit = TIME_LIMIT
        if options.times and options.patience and runs["aezoo"]:
            limit = min(limit, options.patience * runs["aezoo"][0]["fit_seconds"])
        for seed in range(1 if once else options.seeds):
            key, timed = (
                (method, {"data": name, "code_dim": code_dim, "timed": each}, seed)
                for each in (options.times, True)
            )
            if key not in results and timed in results and not results.get(*timed, dict)["stopped"]:
                key = timed
            if key in results or (data and method in options.run):
                run = partial(measure, method, data, code_dim, seed, limit, options)
                runs[method].append(results.get(*key, run))
                if runs[method][-1]["stopped"]:
                    break
    return runs


def summary(runs: Runs, timed: bool) -> str:
    if not runs:
        return "not run"
    if timed:
        return f"{'over ' * runs[0]['stopped']}{runs[0]['fit_seconds']:.1f}"
    scores = [run["accuracy"] for run in runs if "accuracy" in run]
    return cell(scores, digits=2) + "*" * runs[-1]["stopped"] if scores else "over 10 min"


def error_ratio(runs: dict[str, Runs], peers: tuple[str, ...]) -> float:
    """aezoo's errors as a share of the best peer's. NaN if either is missing or faultless, and
    without ivis, which is often the best."""
    scores = {m: [run["accuracy"] for run in own if "accuracy" in run] for m, own in runs.items()}
    errors = {method: 1 - np.mean(own) for method, own in scores.items() if own}
    ours, best = errors.get("aezoo", 0), min((errors[p] for p in peers if p in errors), default=0)
    return ours / best if ours and best and runs["ivis"] else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--sets", nargs="+", choices=dict(ROWS), default=list(dict(ROWS)))
    parser.add_argument("--code-dims", nargs="+", type=int, help="Only the rows of these sizes.")
    parser.add_argument("--run", nargs="*", choices=METHODS, default=METHODS, help="Only these.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--ivis", default=sys.executable, help="A Python that has ivis; see peers.py."
    )
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("quality.jsonl"))
    parser.add_argument(
        "--times", action="store_true", help="Time each fit. The machine must do nothing else."
    )
    parser.add_argument(
        "--patience", type=float, help="With --times, stop a peer at this multiple of aezoo's time."
    )
    options = parser.parse_args()
    results = Results(options.results)
    rows = {
        f"{name}, {code_dim}": gather(name, code_dim, results, options)
        for name, code_dim in ROWS
        if name in options.sets and code_dim in (options.code_dims or [code_dim])
    }
    header = ["Data, code size", *METHODS]
    table = [
        [row, *(summary(own, options.times) for own in runs.values())] for row, runs in rows.items()
    ]
    if options.times:
        print_table("Seconds of fit", header, table)
        return
    rivals = {"Ratio to other libraries": tuple(PACKAGES), "Ratio to all": METHODS[:-1]}
    ratios = np.array([[error_ratio(runs, p) for p in rivals.values()] for runs in rows.values()])
    for line, own in zip(table, ratios, strict=True):
        line += ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in own]
    print_table("5-NN accuracy in %; * marks a peer stopped at 10 min", [*header, *rivals], table)
    for title, column in zip(rivals, ratios.T, strict=True):
        if len(known := column[~np.isnan(column)]):
            print(f"{title}, geometric mean of {len(known)}: {np.exp(np.log(known).mean()):.2f}")


if __name__ == "__main__":
    main()
