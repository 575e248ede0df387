"""The experiments of Seyyedsalehi and Seyyedsalehi: a deep sigmoid network from a random,
forward-only, DBN or bidirectional start, on the ORL faces, MNIST, and CMU faces of unseen people.

Seconds count only if the machine does nothing else; otherwise pass --untimed.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np
from datasets import Dataset, load
from reproduction import cell, make_parser, parse_options, pick_best, print_table, quick_digits

import aezoo
from aezoo.training import pretrain_bidirectional, pretrain_dbn, pretrain_forward

STARTS: dict[str, Callable | None] = {
    "random": None,
    "forward only": pretrain_forward,
    "DBN": pretrain_dbn,
    "bidirectional": pretrain_bidirectional,
}
WIDTHS = {3: (200, 100, 60), 5: (200, 150, 100, 80, 60)}
RATES = (0.0003, 0.001, 0.003)
EARLY = 40
"""The epoch of fine-tuning at which the paper's pretrained network had converged."""

FITTED = 0.99
"""Fine-tuning has converged when it gets this share of the training rows right."""


class Task(NamedTuple):
    shrink: int
    batch_size: int
    most_epochs: int
    paper: str


TASKS = {
    "orl_faces": Task(
        4, 32, 600, "Bosphorus: 11 points over a random start; 40 epochs against 5000"
    ),
    "mnist": Task(1, 128, 60, "its figure is lost"),
    "cmu_faces": Task(2, 32, 200, "CK+: 14 points over a random start; 90 epochs against 2500"),
}


def prepare(name: str, options: argparse.Namespace) -> tuple[Dataset, np.ndarray]:
    """Shrunk, flat images from 0 to 1, and a mask of the training rows that tuning validates on."""
    if options.quick:
        data, groups = quick_digits(size=(8, 8)), np.arange(300)
    elif name == "mnist":
        data = load(name, options.data)
        data = Dataset(data.x_train[: options.rows], data.y_train[: options.rows], *data[2:])
        groups = np.arange(len(data.x_train))
    else:
        with np.load(options.data / f"{name}.npz") as faces:
            x, y = faces["x"], faces["y" if name == "orl_faces" else "pose"]
            # ORL: each person's last five images are the test. CMU: every fourth person is.
            groups = np.arange(len(x)) % 10 if name == "orl_faces" else faces["subject"]
        tested = groups >= 5 if name == "orl_faces" else groups % 4 == 3
        data, groups = Dataset(x[~tested], y[~tested], x[tested], y[tested]), groups[~tested]
    by = 1 if options.quick else TASKS[name].shrink

    def flat(images: np.ndarray) -> np.ndarray:
        count, height, width = images.shape
        blocks = images.reshape(count, height // by, by, width // by, by)
        return blocks.mean(axis=(2, 4), dtype="float32").reshape(count, -1) / 255

    return Dataset(flat(data[0]), data[1], flat(data[2]), data[3]), groups % 4 == 1


class Watch(keras.callbacks.Callback):
    """Notes the test accuracy at epoch `EARLY` and at convergence, and stops after both."""

    def __init__(self, data: Dataset, began: float, most_epochs: int, early: int) -> None:
        super().__init__()
        self.data, self.began, self.most_epochs, self.early = data, began, most_epochs, early
        self.found: dict[str, Any] = {}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        paused, done, converged = time.perf_counter(), epoch + 1, logs["accuracy"] >= FITTED
        if "epochs" not in self.found and (converged or done == self.most_epochs):
            self.found |= {"epochs": done, "seconds": paused - self.began, "converged": converged}
        if done == self.early:
            self.found["early"] = self._accuracy()
        if {"epochs", "early"} <= set(self.found):
            self.found["final"], self.model.stop_training = self._accuracy(), True
        self.began += time.perf_counter() - paused

    def _accuracy(self) -> float:
        return float((self.model.classify(self.data.x_test) == self.data.y_test).mean())


def run(data: Dataset, task: Task, depth: int, start: str, rate: float, seed: int) -> dict:
    """Pretraining is on its defaults, and fine-tuning is Adam at a constant rate."""
    *hidden, last = WIDTHS[depth]
    sigmoids = {"activation": "sigmoid", "code_activation": "sigmoid"}
    began = time.perf_counter()
    encoder = aezoo.Autoencoder(last, hidden, rescale=False, noise=None, seed=seed, **sigmoids)
    model = aezoo.Classifier(encoder)
    if pretrain := STARTS[start]:
        brief = {"epochs": 20} if task.most_epochs < EARLY else {}
        pretrain(model, data.x_train, data.y_train, seed=seed, **brief)
    model.compile(keras.optimizers.Adam(rate), metrics=["accuracy"])
    watch = Watch(data, began, task.most_epochs, min(EARLY, task.most_epochs))
    model.fit(data.x_train, data.y_train, task.batch_size, task.most_epochs, 0, [watch])
    return watch.found


def measure(options: argparse.Namespace, name: str, depth: int, start: str) -> list[Any]:
    data, held = prepare(name, options)
    task = TASKS[name]._replace(most_epochs=3) if options.quick else TASKS[name]

    def result(kind: str, rows: Dataset, rate: float, seed: int) -> dict:
        key = {"data": name, "rows": len(rows[0]), "depth": depth, "start": start, "rate": rate}
        blank = {"seconds": None} if options.untimed else {}
        return options.results.get(
            kind, key, seed, lambda: run(rows, task, depth, start, rate, seed) | blank
        )

    validation = Dataset(data[0][~held], data[1][~held], data[0][held], data[1][held])

    def score(tried: dict) -> Any:
        found = result("tuning", validation, tried["rate"], 0)
        return found["final"], -found["epochs"]

    rate = RATES[1] if options.quick else pick_best({"rate": RATES}, score)["rate"]
    runs = [result("run", data, rate, seed) for seed in options.seeds]
    early, final, epochs, seconds, converged = (
        [each[key] for each in runs] for key in ("early", "final", "epochs", "seconds", "converged")
    )
    timed = [each for each in seconds if each is not None]
    ends = cell(epochs, 1, 0), cell(timed, 1) if timed else "", f"{sum(converged)} of {len(runs)}"
    return [depth, start, cell(early), cell(final), *ends, rate]


def on_defaults(data: Dataset, seed: int) -> list[float]:
    """Test accuracy after each of `EARLY` epochs:
    stock Keras, five hidden layers, nothing tuned."""
    keras.utils.set_random_seed(seed)
    y, truth = (np.unique(labels, return_inverse=True)[1] for labels in data[1::2])
    hidden = [keras.layers.Dense(units, "sigmoid") for units in WIDTHS[5]]
    model = keras.Sequential([*hidden, keras.layers.Dense(y.max() + 1, "softmax")])
    pretrain_bidirectional(model, data.x_train, y)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    tested = {"validation_data": (data.x_test, truth), "validation_batch_size": len(truth)}
    return model.fit(data.x_train, y, epochs=EARLY, verbose=0, **tested).history["val_accuracy"]


def print_defaults(options: argparse.Namespace) -> None:
    data, rows = prepare("orl_faces", options)[0], []
    for seed in options.seeds:
        curve = np.round(
            options.results.get("defaults", {}, seed, partial(on_defaults, data, seed)), 4
        )
        first = 1 + np.argmax(curve >= 0.9) if curve.max() >= 0.9 else "never"
        rows.append([seed, first, cell([curve.max()]), cell([curve[-1]])])
    header = ["Seed", "First epoch at 90%", "Best, %", f"At epoch {EARLY}, %"]
    print_table("ORL with five hidden layers, on defaults", header, rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--rows", type=int, help="Train on MNIST's first so many rows, not on all.")
    parser.add_argument("--untimed", action="store_true")
    options = parse_options(parser)
    header = ["Hidden layers", "Start", f"At epoch {EARLY}, %", "At the end, %"]
    header += ["Epochs", "Seconds", "Converged", "Rate"]
    for name in options.sets[:1] if options.quick else options.sets:
        depths = [3] if options.quick else WIDTHS
        rows = [measure(options, name, depth, start) for depth in depths for start in STARTS]
        print_table(f"{name}. In the paper, {TASKS[name].paper}.", header, rows)
        if name == "orl_faces" and not options.quick:
            print_defaults(options)


if __name__ == "__main__":
    main()
