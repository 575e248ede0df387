"""The codes beyond clean, fully labeled data: classes never seen, few labels, dirty data, and
what each part of the defaults and each effort adds. Figures are 5-NN accuracy on a test part, in %.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from datasets import Dataset, load
from peers import run_peer
from quality import fit_classifier, five_nn
from reproduction import cell, make_parser, parse_options, print_table, quick_digits

from aezoo.training import FeatureExtractor

CODE_DIMS = dict.fromkeys(
    ["letter", "satimage", "pendigits", "wine_white", "spambase", "basic_motions"], 8
)
DIRT = 0.2

_UNSHIFTED = {"shift": {"class_name": "ToCenter", "config": {"strength": 0}}}
ABLATIONS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "no shift": {"model": _UNSHIFTED},
    "no refresh": {"refresh": {}},
    "no prototype loss": {"model": {"prototype_weight": 0}},
    "no shift, no prototype loss": {"model": {**_UNSHIFTED, "prototype_weight": 0}},
    "no noise": {"model": {"noise": None}},
}
PRESETS = {
    **ABLATIONS,
    "geometry": {"model": {"geometry_weight": 0.1}},
    "no pooling": {"model": {"global_pooling": False}},
}


def fit(method: str, x: Any, y: np.ndarray, code_dim: int, seed: int) -> Callable:
    """The function from rows to codes. `method` is "classifier", an effort or of `PRESETS`."""
    if method == "classifier":
        return fit_classifier(x, y, code_dim, seed).encode
    settings = {"preset": PRESETS[method]} if method in PRESETS else {"effort": method}
    extractor = FeatureExtractor(code_dim, **settings, random_state=seed)
    return extractor.fit(x, y).model_.encode


def clean(data: Dataset, train: Callable, seed: int) -> float:
    return five_nn(train(*data[:2]), data)


def known_classes(data: Dataset) -> list:
    classes = np.unique(data.y_train)
    return classes[: round(0.6 * len(classes))].tolist()


def new_classes(data: Dataset, train: Callable, seed: int) -> float:
    """Trains on the first 60% of the classes, and searches among the others."""
    old, tested = (np.isin(y, known_classes(data)) for y in data[1::2])
    new = Dataset(data[0][~old], data[1][~old], data[2][~tested], data[3][~tested])
    return five_nn(train(data.x_train[old], data.y_train[old]), new)


def few_labels(count: int, data: Dataset, train: Callable, seed: int) -> float:
    """Each class keeps as many labels. Only those rows vote."""
    order = np.random.default_rng(seed).permutation(len(data.y_train))
    classes, indices = np.unique(data.y_train, return_inverse=True)
    kept = np.concatenate(
        [order[indices[order] == c][: count // len(classes)] for c in range(len(classes))]
    )
    labels = np.full(len(indices), -1)
    labels[kept] = indices[kept]
    return five_nn(train(data.x_train, labels), Dataset(data[0][kept], data[1][kept], *data[2:]))


def wrong_labels(data: Dataset, train: Callable, seed: int) -> float:
    """The wrong labels vote too, since a user has no others."""
    generator = np.random.default_rng(seed)
    classes, indices = np.unique(data.y_train, return_inverse=True)
    steps = generator.integers(1, len(classes), len(indices)) * (
        generator.random(len(indices)) < DIRT
    )
    return clean(data._replace(y_train=classes[(indices + steps) % len(classes)]), train, seed)


def impulses(data: Dataset, train: Callable, seed: int) -> float:
    """Training cells jump to their column's least or greatest value. The test rows are clean."""
    x = np.asarray(data.x_train)
    draws = np.random.default_rng(seed).random(x.shape)
    axis = 0 if x.ndim == 2 else None
    hit = np.where(draws < DIRT, np.where(draws < DIRT / 2, x.min(axis), x.max(axis)), x)
    return clean(data._replace(x_train=hit, x_test=np.asarray(data.x_test)), train, seed)


CASES: dict[str, Callable] = {
    "clean": clean,
    "new classes": new_classes,
    "1000 labels": partial(few_labels, 1000),
    "100 labels": partial(few_labels, 100),
    "wrong labels": wrong_labels,
    "impulses": impulses,
}

# The sets, the cases and the methods of each table.
PARTS = {
    "new": (["mnist", "fashion", "letter", "isolet"], ["new classes"], ["classifier", "defaults"]),
    "geometry": (["letter", "isolet"], ["new classes", "clean"], ["defaults", "geometry"]),
    "few": (["mnist"], ["1000 labels", "100 labels"], ["classifier", "defaults"]),
    "dirty": (
        ["satimage", "pendigits", "mnist_1000"],
        ["clean", "wrong labels", "impulses"],
        ["classifier", "defaults"],
    ),
    "timing": (["basic_motions"], ["clean"], ["no pooling", "defaults"]),
    "effort": (["satimage", "pendigits", "wine_white"], ["clean"], ["fast", "defaults", "best"]),
    "ablation": (
        ["satimage", "pendigits"],
        ["clean", "wrong labels", "100 labels"],
        list(ABLATIONS),
    ),
}


def measure(options: argparse.Namespace, name: str, data: Dataset, case: str, method: str) -> str:
    code_dim = 32 if case == "new classes" else CODE_DIMS.get(name, 32)

    def run(seed: int) -> float:
        if method == "ivis":
            settings = {"seed": seed, "timed": False, "known": known_classes(data)}
            return run_peer(method, data, code_dim, options.ivis, **settings)["accuracy"]
        return CASES[case](data, partial(fit, method, code_dim=code_dim, seed=seed), seed)

    key = {"data": name, "code_dim": code_dim, "method": method}
    return cell(options.results.get(case, key, seed, partial(run, seed)) for seed in options.seeds)


def main() -> None:
    parser = make_parser(__doc__, seeds=3)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", help="Instead of each part's own.")
    parser.add_argument("--cases", nargs="+", choices=CASES, help="Instead of each part's own.")
    parser.add_argument("--methods", nargs="+", help="Instead of each part's own.")
    parser.add_argument("--ivis", help="A Python that has ivis, to add it to the part 'new'.")
    options = parse_options(parser)
    for part in options.parts:
        names, cases, methods = PARTS[part]
        methods = options.methods or methods + ["ivis"] * (part == "new" and bool(options.ivis))
        rows = []
        for name in ["stand-in"] if options.quick else options.sets or names:
            data = quick_digits(size=(8, 8)) if options.quick else load(name, options.data)
            rows += [
                [name, case, *(measure(options, name, data, case, each) for each in methods)]
                for case in options.cases or cases
            ]
        print_table(part, ["Data", "Case", *methods], rows)


if __name__ == "__main__":
    main()
