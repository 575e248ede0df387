"""The public data sets of the benchmarks, each as a training and a test part."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "data"

ARRAYS = ("mnist", "fashion", "cifar10_grey", "letter", "satimage", "isolet", "pendigits")
TFDS = {"mnist": "mnist", "fashion": "fashion_mnist"}

# The file, its label, and the file of its test part if it has one.
TABLES = {
    "adult": ("adult.data", "last", "adult.test"),
    "dry_bean": ("Dry_Bean_Dataset.csv", "Class", None),
    "golub": ("golub_72x7129.csv", "cancer", None),
    "mice": ("Data_Cortex_Nuclear.csv", "class", None),
    "spambase": ("spambase.data", "last", None),
    "wine_red": ("winequality-red.csv", "quality", None),
    "wine_white": ("winequality-white.csv", "quality", None),
}

NAMES = (*ARRAYS, "mnist_1000", "pendigits_sequence", "orl_faces", "cmu_faces", *TABLES)


class Dataset(NamedTuple):
    """`x` is an array, or a data frame for the sets in `TABLES`."""

    x_train: Any
    y_train: np.ndarray
    x_test: Any
    y_test: np.ndarray


def add_folder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="The data folder.")


def embeddings(classes: int = 200, width: int = 256) -> Dataset:
    """Made-up unit vectors, 30 of each class to train on and 10 to test.

    Classes differ along 48 directions. Rows also vary in all directions, most in a few, as
    embeddings do with style or lighting, and then pass through a mild nonlinearity.
    """
    generator = np.random.default_rng(0)
    y = np.arange(40 * classes) % classes
    centers = generator.normal(size=(classes, 48)) @ generator.normal(size=(48, width)) / 48**0.5
    axes = np.linalg.qr(generator.normal(size=(width, width)))[0]
    spreads = 12 / np.sqrt(np.arange(1, width + 1))
    x = np.tanh((centers[y] + generator.normal(size=(len(y), width)) * spreads @ axes) / 4)
    x = (x / np.linalg.norm(x, axis=1, keepdims=True)).astype("float32")
    return Dataset(x[: 30 * classes], y[: 30 * classes], x[30 * classes :], y[30 * classes :])


def load(name: str, folder: Path = DEFAULT_FOLDER) -> Dataset:
    """A set with no test part of its own gives up 30% of its rows, or of its groups."""
    from aezoo.training.data import Data, read_data
    from aezoo.training.splits import holdout
    from aezoo.training.understanding import understand

    if name == "mnist_1000":
        full = load("mnist", folder)
        return full._replace(x_train=full.x_train[:1000], y_train=full.y_train[:1000])
    if name == "pendigits_sequence":
        flat = load("pendigits", folder)
        return flat._replace(x_train=flat[0].reshape(-1, 8, 2), x_test=flat[2].reshape(-1, 8, 2))
    if name == "embeddings":
        return embeddings()
    if name == "basic_motions":  # a smartwatch's six channels; needs the package aeon
        from aeon.datasets import load_basic_motions

        (x, y), (x_test, y_test) = (load_basic_motions(split=part) for part in ("train", "test"))
        return Dataset(x.swapaxes(1, 2), y, x_test.swapaxes(1, 2), y_test)
    path = Path(folder) / f"{name}.npz"
    if name in TABLES:
        file, label, test_file = TABLES[name]
        data = understand(Path(folder) / "tabular" / file, label=label)
        if test_file:
            data.test = read_data(Path(folder) / "tabular" / test_file, label=label)
        if name == "mice":  # together, these three spell out the class
            data.x = data.x.drop(columns=["Genotype", "Treatment", "Behavior"])
    elif name == "cmu_faces":
        with np.load(path) as faces:
            data = Data(faces["x"], faces["pose"], groups=faces["subject"])
    else:
        data = read_data(f"tfds:{TFDS[name]}" if name in TFDS and not path.exists() else path)
    if data.test is not None:
        return Dataset(data.x, data.y, data.test.x, data.test.y)
    held = holdout(data.y, 0.3, data.groups)
    training, test = data.take(~held), data.take(held)
    return Dataset(training.x, training.y, test.x, test.y)
