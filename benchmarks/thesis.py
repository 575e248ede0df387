"""Reproduces the experiments of the discriminant autoencoder thesis (Nousi, 2014)."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from datasets import load
from PIL import Image
from reproduction import (
    Settings,
    cell,
    make_parser,
    parse_options,
    pick_best,
    print_table,
    quick_digits,
    quick_faces,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import aezoo
from aezoo.presets import load_preset
from aezoo.shifts import AwayFromRivals, ToBetterNeighbor, ToCenter, ToMergedCluster, ToNeighbors
from aezoo.training import RefreshTargets
from aezoo.training.evaluation.neighbors import search, vote

CLASSIFIERS = ("kNN", "Centroid", "Linear", "MLP")
RAW, UNSHIFTED = "Raw pixels", "Unshifted"

# Test accuracy in the thesis's tables 1 to 6, in the order of CLASSIFIERS.
THESIS = {
    RAW: (87.1, 80.8, None, 85.9),
    UNSHIFTED: (87.4, 81.7, 84.8, 86.6),
    "(a) 4000": (88.0, 82.1, 85.0, 86.9),
    "(a) 8000": (88.0, 81.8, 83.9, 87.8),
    "(b) 4500": (87.6, 81.8, 84.2, 88.0),
    "(b) 5000": (87.6, 81.7, 84.0, 87.7),
}

MNIST_SHIFT, FACE_SHIFT = "Better neighbor, problematic only", "Center"
SHIFTS: dict[str, Callable[[float], Any]] = {
    FACE_SHIFT: ToCenter,
    "Three centers": partial(ToCenter, centers=3),
    "Merged clusters": partial(ToMergedCluster, rounds=3),
    "Neighbors": ToNeighbors,
    "Away from rivals": AwayFromRivals,
    "Neighbors and rivals": lambda strength: ToNeighbors(strength) + AwayFromRivals(strength),
    "Better neighbor": ToBetterNeighbor,
    MNIST_SHIFT: partial(ToBetterNeighbor, only_problematic=True),
}

STRENGTHS = (0.2, 0.5, 0.8)
VOTERS = (1, 3, 5, 9, 15)
INVERSE_PENALTIES = (0.1, 1, 10)
MLP_STAGES = (5, 15, 30)

SCALES = {"mnist": 1.0, "shifts": 0.05, "faces": 0.01}
QUICK_SCALES = {"mnist": 0.006, "shifts": 0.006, "faces": 0.002}
HIGHEST_RATE = 0.01

SWITCH = 4000
"""The epoch at which schedule (b) leaves the unshifted run."""

FACE_EPOCHS = range(500, 8001, 500)
FOLDS = 5

Parts = dict[str, np.ndarray]
"""An array for "train", for "validation" and for each test part."""

Scores = dict[str, dict[str, float]]
"""Accuracy by classifier and part."""

State = list[np.ndarray]
"""The values of a model's trained weights and of its optimizer's variables."""


class Split(NamedTuple):
    x: Parts
    y: Parts


class Recipe(NamedTuple):
    """A preset, run for `scale` times its epochs at a learning rate that is higher to match.

    `changes` may hold a `noise` rate, a `learning_rate`, and a `shift`, which is `None` or a name
    in `SHIFTS` that comes with a `strength`.
    """

    preset: str
    scale: float
    changes: Settings

    def but(self, **changes: Any) -> "Recipe":
        return self._replace(changes=self.changes | changes)

    def scaled(self, epoch: int) -> int:
        return max(1, round(epoch * self.scale))

    def key(self) -> Settings:
        prose = ("description", "source", "ours")
        preset = {k: v for k, v in load_preset(self.preset).items() if k not in prose}
        return {"preset": preset, "scale": self.scale, "changes": self.changes}

    def build(self, split: Split, seed: int) -> Any:
        overrides: Settings = {}
        if "noise" in self.changes:
            overrides["noise"] = aezoo.layers.MaskingNoise(self.changes["noise"])
        if "shift" in self.changes:
            name = self.changes["shift"]
            overrides["shift"] = name and SHIFTS[name](self.changes["strength"])
        model = aezoo.DiscriminantAutoencoder.from_preset(self.preset, seed=seed, **overrides)
        rate = (load_preset(self.preset) | self.changes)["learning_rate"]
        model.optimizer.learning_rate = min(rate / self.scale, HIGHEST_RATE)
        model.adapt(split.x["train"], split.y["train"])
        model.optimizer.build(model.trainable_variables)
        return model

    def refresh(self) -> RefreshTargets:
        arguments = load_preset(self.preset)["refresh"]
        timing = {
            k: self.scaled(arguments[k]) for k in {"every", "unshifted_epochs"} & {*arguments}
        }
        timing["at"] = [self.scaled(epoch) for epoch in arguments.get("at", ())]
        return RefreshTargets(**arguments | timing)


def variables_of(model: Any) -> list[Any]:
    return [*model.trainable_variables, *model.optimizer.variables]


def restore(model: Any, state: State) -> Any:
    for variable, value in zip(variables_of(model), state, strict=True):
        variable.assign(value)
    return model


def train(
    recipe: Recipe, split: Split, seed: int, epochs: Sequence[int], start: State | None = None
) -> dict[int, State]:
    """The state after each of `epochs`, as the thesis counts them. `start` is that at `SWITCH`."""
    model, states = recipe.build(split, seed), {}

    def keep(done: int, logs: Any) -> None:
        for epoch in epochs:
            if recipe.scaled(epoch) == done + 1:
                states[epoch] = [variable.numpy() for variable in variables_of(model)]

    if start is not None:
        restore(model, start)
        states = {epoch: start for epoch in epochs if recipe.scaled(epoch) == recipe.scaled(SWITCH)}
    callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=keep)]
    model.fit(
        split.x["train"],
        split.y["train"],
        batch_size=load_preset(recipe.preset)["batch_size"],
        epochs=recipe.scaled(max(epochs)),
        initial_epoch=0 if start is None else recipe.scaled(SWITCH),
        callbacks=callbacks if model.shift is None else [*callbacks, recipe.refresh()],
        verbose=0,
    )
    return states


def best_on_validation(candidates: Iterable[Parts], y: Parts) -> dict[str, float]:
    """The accuracies of the predictions that do best on the validation rows."""
    scores = ({part: float(np.mean(each[part] == y[part])) for part in y} for each in candidates)
    return max(scores, key=lambda accuracy: accuracy["validation"])


def distance_scores(codes: Parts, y: Parts) -> Scores:
    voters = {}
    for part, queries in codes.items():
        rows = search(queries, codes["train"], max(VOTERS) + 1).rows
        voters[part] = y["train"][rows[:, 1:] if part == "train" else rows]  # not its own vote
    votes = ({part: vote(labels[:, :k]) for part, labels in voters.items()} for k in VOTERS)
    classes = np.unique(y["train"])
    means = np.stack([codes["train"][y["train"] == each].mean(axis=0) for each in classes])
    nearest = {part: classes[search(each, means, 1).rows[:, 0]] for part, each in codes.items()}
    return {"kNN": best_on_validation(votes, y), "Centroid": best_on_validation([nearest], y)}


def code_scores(codes: Parts, y: Parts) -> Scores:
    def predictions(inverse_penalty: float) -> Parts:
        softmax = LogisticRegression(C=inverse_penalty, max_iter=200)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            softmax.fit(codes["train"] - mean, y["train"])
        return {part: softmax.predict(each - mean) for part, each in codes.items()}

    mean = codes["train"].mean(axis=0)
    linear = best_on_validation(map(predictions, INVERSE_PENALTIES), y)
    return distance_scores(codes, y) | {"Linear": linear}


def mlp_scores(model: Any, split: Split) -> Scores:
    """Fine-tunes a copy of the encoder under a softmax layer, for the best of `MLP_STAGES`."""
    mlp = aezoo.Classifier(model, freeze=False)
    mlp.compile(keras.optimizers.Adam(0.003))

    def predictions(done: int, epochs: int) -> Parts:
        mlp.fit(split.x["train"], split.y["train"], 32, epochs, verbose=0, initial_epoch=done)
        return {part: mlp.classify(x) for part, x in split.x.items()}

    return {"MLP": best_on_validation(map(predictions, (0, *MLP_STAGES), MLP_STAGES), split.y)}


def encoded(model: Any, split: Split) -> Parts:
    return {part: model.encode(x) for part, x in split.x.items()}


def all_scores(model: Any, split: Split) -> Scores:
    return code_scores(encoded(model, split), split.y) | mlp_scores(model, split)


def raw_scores(untrained: Any, split: Split) -> Scores:
    """The MLP is the same as on the codes, but starts from random weights."""
    pixels = {part: x.reshape(len(x), -1) / np.float32(255) for part, x in split.x.items()}
    return code_scores(pixels, split.y) | mlp_scores(untrained, split)


def short_run(
    options: argparse.Namespace, name: str, recipe: Recipe, split: Split, seed: int, epochs: int
) -> Scores:
    """Scores the codes at the end of one run, on the split that `name` and `seed` stand for."""

    def compute() -> Scores:
        model = restore(recipe.build(split, seed), train(recipe, split, seed, [epochs])[epochs])
        return code_scores(encoded(model, split), split.y)

    return options.results.get(name, recipe.key() | {"epochs": epochs}, seed, compute)


def validation_score(scores: Scores) -> float:
    return float(np.mean([accuracy["validation"] for accuracy in scores.values()]))


def accuracy_cells(runs: Sequence[Scores], part: str) -> list[str]:
    return [cell(run[name][part] for run in runs) for name in CLASSIFIERS if name in runs[0]]


def gain_cells(runs: Sequence[Scores], baselines: Sequence[Scores], part: str) -> list[str]:
    """Differences within each seed, where both sides have the same rows and first weights."""
    pairs = list(zip(runs, baselines, strict=True))
    return [
        cell((run[name][part] - baseline[name][part] for run, baseline in pairs), sign=True)
        for name in CLASSIFIERS
        if name in runs[0]
    ]


def scale_of(options: argparse.Namespace, experiment: str) -> float:
    return options.scale or (QUICK_SCALES if options.quick else SCALES)[experiment]


def mnist_split(options: argparse.Namespace, seed: int) -> Split:
    """1000 training digits, 5000 others to validate on, 1000 test digits, and all test digits."""
    data = quick_digits(450) if options.quick else load("mnist", options.data)
    generator = np.random.default_rng(seed)
    rows = generator.permutation(len(data.y_train))[:6000]
    training, validation = np.split(rows, [300 if options.quick else 1000])
    test = generator.permutation(len(data.y_test))[:1000]

    def parts(known: np.ndarray, unseen: np.ndarray) -> Parts:
        drawn = {"train": known[training], "validation": known[validation], "test": unseen[test]}
        return drawn | {"whole test": unseen}

    return Split(parts(data.x_train, data.x_test), parts(data.y_train, data.y_test))


def mnist_run(early: Recipe, late: Recipe, split: Split, seed: int) -> dict[str, Scores]:
    plain = train(late.but(shift=None), split, seed, [SWITCH])[SWITCH]
    states = {UNSHIFTED: plain}
    for epoch, state in train(early, split, seed, [4000, 8000]).items():
        states[f"(a) {epoch}"] = state
    for epoch, state in train(late, split, seed, [4500, 5000, 6000], plain).items():
        states[f"(b) {epoch}"] = state
    model = early.build(split, seed)
    scores = {RAW: raw_scores(model, split)}
    return scores | {name: all_scores(restore(model, each), split) for name, each in states.items()}


def mnist(options: argparse.Namespace) -> None:
    scale = scale_of(options, "mnist")
    early, late = Recipe("thesis-mnist", scale, {}), Recipe("thesis-mnist-late", scale, {})
    settings = {"early": early.key(), "late": late.key()}
    seeds = [
        options.results.get(
            "mnist",
            settings,
            seed,
            partial(mnist_run, early, late, mnist_split(options, seed), seed),
        )
        for seed in options.seeds
    ]
    runs = {name: [each[name] for each in seeds] for name in seeds[0]}

    def beside_thesis(name: str) -> list[str]:
        pairs = zip(accuracy_cells(runs[name], "test"), THESIS[name], strict=True)
        return [f"{ours} ({theirs})" if theirs else ours for ours, theirs in pairs]

    header = ["Schedule and epochs", *CLASSIFIERS]
    print_table(
        f"MNIST at scale {scale:g}: test accuracy, with the thesis's in parentheses",
        header,
        ([name, *beside_thesis(name)] for name in THESIS),
    )
    for part in ("whole test", "train"):
        rows = [[UNSHIFTED, *accuracy_cells(runs[UNSHIFTED], part)]]
        rows += [[n, *gain_cells(runs[n], runs[UNSHIFTED], part)] for n in runs if n != UNSHIFTED]
        print_table(f"MNIST: gain over unshifted targets on the {part} part", header, rows)


def shifts(options: argparse.Namespace) -> None:
    recipe = Recipe("thesis-mnist", scale_of(options, "shifts"), {})
    splits = [mnist_split(options, seed) for seed in options.seeds]

    def run(seed: int, changes: Settings) -> Scores:
        return short_run(options, "digits", recipe.but(**changes), splits[seed], seed, SWITCH)

    plain = [run(seed, {"shift": None}) for seed in options.seeds]
    rows = [[UNSHIFTED, "", *accuracy_cells(plain, "whole test")]]
    for name in [FACE_SHIFT] if options.quick else SHIFTS:
        grid = {"shift": [name], "strength": STRENGTHS[-1:] if options.quick else STRENGTHS}
        best = pick_best(grid, lambda changes: validation_score(run(0, changes)))
        shifted = [run(seed, best) for seed in options.seeds]
        rows.append([name, best["strength"], *gain_cells(shifted, plain, "whole test")])
    print_table(
        f"Shifts at scale {recipe.scale:g}: gain over unshifted targets on the whole test part",
        ["Shift", "Strength", *CLASSIFIERS[:3]],
        rows,
    )


@cache
def read_faces(folder: Path, quick: bool) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """Images 30 pixels wide and 40 high, the labels of each task, and who is in each image."""
    if quick:
        x, y, people = quick_faces(size=(40, 30))
        return x, {"digit": y}, people
    with np.load(folder / "cmu_faces.npz") as faces:
        bright = (faces["x"] * (255 / faces["maxval"][:, None, None])).clip(0, 255).astype("uint8")
        middle = (9.5, 0, 54.5, 60)
        x = np.stack([Image.fromarray(each).resize((30, 40), box=middle) for each in bright])
        return x, {task: faces[task] for task in ("expression", "pose")}, faces["subject"]


def face_parts(people: np.ndarray, seed: int, fold: int) -> Parts:
    """Masks of rows. A quarter of the people validate for every seed, and are never tested."""
    everyone = np.random.default_rng(0).permutation(np.unique(people))
    validating, others = np.split(everyone, [len(everyone) // 4])
    tested = np.array_split(np.random.default_rng(seed).permutation(others), FOLDS)[fold]
    validation, test = np.isin(people, validating), np.isin(people, tested)
    return {"train": ~validation & ~test, "validation": validation, "test": test}


def face_splits(options: argparse.Namespace, seed: int, fold: int) -> dict[str, Split]:
    x, tasks, people = read_faces(options.data, options.quick)
    masks = face_parts(people, seed, fold)
    return {
        task: Split(*({part: each[mask] for part, mask in masks.items()} for each in (x, y)))
        for task, y in tasks.items()
    }


def face_run(early: Recipe, late: Recipe, splits: dict[str, Split], seed: int) -> dict[str, Any]:
    """By task and schedule, the scores at each of `FACE_EPOCHS`; the last has all classifiers."""
    plain = train(late.but(shift=None), next(iter(splits.values())), seed, FACE_EPOCHS)
    later = [epoch for epoch in FACE_EPOCHS if epoch > SWITCH]
    found = {}
    for task, split in splits.items():
        schedules = {
            UNSHIFTED: plain,
            "(a)": train(early, split, seed, FACE_EPOCHS),
            "(b)": plain | train(late, split, seed, later, plain[SWITCH]),
        }
        model = early.build(split, seed)
        found[task] = {RAW: [raw_scores(model, split)]}
        for name, states in schedules.items():
            *on_the_way, last = (states[epoch] for epoch in FACE_EPOCHS)
            curve = [
                distance_scores(encoded(restore(model, state), split), split.y)
                for state in on_the_way
            ]
            found[task][name] = [*curve, all_scores(restore(model, last), split)]
    return found


def averaged(trees: Sequence[Any]) -> Any:
    """The mean of numbers that are nested alike in lists and dictionaries."""
    if isinstance(trees[0], dict):
        return {key: averaged([tree[key] for tree in trees]) for key in trees[0]}
    if isinstance(trees[0], list):
        return [averaged(items) for items in zip(*trees, strict=True)]
    return float(np.mean(trees))


def faces(options: argparse.Namespace) -> None:
    scale = scale_of(options, "faces")
    early, late = Recipe("thesis-faces", scale, {}), Recipe("thesis-faces-late", scale, {})

    def run(seed: int, fold: int) -> dict[str, Any]:
        settings = {"early": early.key(), "late": late.key(), "fold": fold}
        compute = partial(face_run, early, late, face_splits(options, seed, fold), seed)
        return options.results.get("faces", settings, seed, compute)

    folds = range(1 if options.quick else FOLDS)
    seeds = [averaged([run(seed, fold) for fold in folds]) for seed in options.seeds]
    for task, schedules in seeds[0].items():
        last = {name: [each[task][name][-1] for each in seeds] for name in schedules}
        rows = [[name, *accuracy_cells(runs, "test")] for name, runs in last.items()]
        for name in ("(a)", "(b)"):
            rows.append([f"Gain of {name}", *gain_cells(last[name], last[UNSHIFTED], "test")])
        title = f"Faces at scale {scale:g}: test accuracy on {task}"
        print_table(title, ["Schedule", *CLASSIFIERS], rows)
    if options.picture:
        draw_curves(averaged(seeds), [early.scaled(e) for e in FACE_EPOCHS], options.picture)


def draw_curves(tasks: dict[str, Any], epochs: Sequence[int], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 2.3 * len(tasks)), layout="constrained")
    grid = figure.subplots(len(tasks), 2, sharex=True, sharey="row", squeeze=False)
    for row, (task, schedules) in zip(grid, tasks.items(), strict=True):
        for axes, classifier in zip(row, CLASSIFIERS, strict=False):
            for name, curve in reversed(schedules.items()):
                accuracy = [100 * scores[classifier]["test"] for scores in curve]
                if name == RAW:
                    axes.axhline(accuracy[0], color="gray", linestyle=":", label=name)
                else:
                    axes.plot(epochs, accuracy, label=name)
            axes.set_title(f"{classifier}, {task}", fontsize="medium")
        row[0].set_ylabel("Test accuracy, %")
    for axes in grid[-1]:
        axes.set_xlabel("Epochs")
    grid[-1, -1].legend(fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def tune(
    options: argparse.Namespace,
    preset: str,
    scale: float,
    splits: dict[str, Split],
    grid: dict[str, Sequence[float]],
    shift: str,
    epochs: tuple[int, int, int],
) -> None:
    """Picks noise and rate for unshifted targets, and with those a strength for each schedule.

    `epochs` says where the unshifted run, schedule (a) and schedule (b) are scored.
    """
    rows = []

    def score(name: str, until: int, changes: Settings) -> float:
        recipe = Recipe(name, scale, changes)
        runs = [short_run(options, task, recipe, s, 0, until) for task, s in splits.items()]
        accuracy = float(np.mean([validation_score(run) for run in runs]))
        rows.append([name, changes, cell([accuracy])])
        return accuracy

    base = pick_best({**grid, "shift": [None]}, partial(score, preset, epochs[0]))
    shifted = {key: [value] for key, value in base.items()}
    shifted |= {"shift": [shift], "strength": STRENGTHS}
    for name, until in zip((preset, f"{preset}-late"), epochs[1:], strict=True):
        best = pick_best(shifted, partial(score, name, until))
        rows.append([name, best, "picked"])
    print_table(f"Tuning at scale {scale:g}", ["Preset", "Settings", "Validation accuracy"], rows)


def tuning(options: argparse.Namespace) -> None:
    grid = {"noise": (0.2, 0.4, 0.6), "learning_rate": (5e-5, 1e-4, 2e-4, 5e-4)}
    splits, scale = {"digits": mnist_split(options, 0)}, scale_of(options, "shifts")
    tune(options, "thesis-mnist", scale, splits, grid, MNIST_SHIFT, (SWITCH, SWITCH, 5000))
    grid = {"noise": (0.1, 0.3, 0.6), "learning_rate": (1e-5, 3e-5)}
    splits, scale = face_splits(options, 0, 0), scale_of(options, "faces")
    tune(options, "thesis-faces", scale, splits, grid, FACE_SHIFT, (8000, 8000, 8000))


def main() -> None:
    experiments = {each.__name__: each for each in (mnist, shifts, faces, tuning)}
    parser = make_parser(__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=experiments,
        default=list(SCALES),
        help="By default all but `tuning`, the search that gave the presets their values.",
    )
    parser.add_argument(
        "--scale", type=float, help=f"The share of the thesis's epochs to run. Default: {SCALES}"
    )
    parser.add_argument("--picture", type=Path, metavar="PNG", help="Draw the faces' curves here.")
    options = parse_options(parser)
    if options.scale is not None and not 0 < options.scale <= 1:
        parser.error(f"--scale must be above 0 and at most 1. Received: {options.scale}")
    needs_faces = {"faces", "tuning"} & {*options.only} and not options.quick
    if needs_faces and not (options.data / "cmu_faces.npz").exists():
        parser.error(
            f"There is no cmu_faces.npz in {options.data}. Name its folder with --data, or leave "
            "the faces out with --only mnist shifts."
        )
    for name in options.only:
        experiments[name](options)


if __name__ == "__main__":
    main()
