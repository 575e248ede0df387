"""Milliseconds per epoch of each model of the zoo on MNIST, beside the same network in stock Keras
and beside the time that its matrix products alone take. All train with Adam, and take turns.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import stock_models as stock
import tensorflow as tf
from datasets import add_folder_option, load
from reproduction import print_table
from speed import epoch_times

import aezoo
from aezoo.training.pretraining.association import Association
from aezoo.training.pretraining.links import Link

CROSS_ENTROPY = "sparse_categorical_crossentropy"

Product = tuple[int, int, int, int]
"""Rows for each sample, inputs, outputs, and how many of `xW`, `xᵀg` and `gWᵀ` a step needs."""


class Workload(NamedTuple):
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    products: list[Product]
    losses: tuple[Any, Any] = ("mse", "mse")


def chain(*widths: int) -> list[Product]:
    """The first layer needs no gradient for its input."""
    return [(1, *pair, 2 + (at > 0)) for at, pair in enumerate(itertools.pairwise(widths))]


def preset(name: str) -> Callable[[], Any]:
    return lambda: aezoo.Autoencoder.from_preset(name)


def stage() -> Association:
    return Association([Link(256, keras.activations.sigmoid), Link(784)], 0.1, 0)


TILES = [(16, 49, 49, 2), (16, 49, 49, 3)]
WORKLOADS = {
    "sparse, 784-256": Workload(
        preset("sparse"), lambda: stock.SparseAutoencoder(784, 256), chain(784, 256, 784)
    ),
    "sparse, 784-784": Workload(
        preset("yin-sparse"), lambda: stock.SparseAutoencoder(784, 784), chain(784, 784, 784)
    ),
    "convolutional": Workload(preset("yin-mnist"), lambda: stock.convolutional(7, 1), TILES),
    "convolutional, correntropy": Workload(
        preset("yin-mnist"),
        lambda: stock.convolutional(7, 1),
        TILES,
        (aezoo.losses.Correntropy(), stock.correntropy),
    ),
    "convolutional, overlapping and pooled": Workload(
        preset("convolutional"),
        lambda: stock.convolutional(2, 3),
        [(144, 49, 49, 2), (16, 49, 121, 3)],
    ),
    "RBM, 784-256": Workload(
        lambda: aezoo.RBM(256), lambda: stock.RBM(784, 256), chain(784, 256, 784)
    ),
    "stacked or DBN, fine-tuning": Workload(
        preset("dbn"),
        lambda: stock.dense(512, 128, 32, 128, 512, 784),
        chain(784, 512, 128, 32, 128, 512, 784),
    ),
    "a stage of pretraining, 784-256": Workload(
        stage,
        lambda: keras.Sequential(
            [keras.layers.GaussianNoise(0.1), stock.dense(256, 784, last="linear")]
        ),
        chain(784, 256, 784),
    ),
    "classifier, 784-256-10": Workload(
        lambda: aezoo.Classifier(preset("sparse")()),
        lambda: stock.dense(256, 10, last="softmax"),
        chain(784, 256, 10),
        (CROSS_ENTROPY, CROSS_ENTROPY),
    ),
    "classifier, frozen": Workload(
        lambda: aezoo.Classifier(preset("sparse")(), freeze=True),
        lambda: stock.dense(256, 10, last="softmax", frozen=1),
        chain(256, 10),
        (CROSS_ENTROPY, CROSS_ENTROPY),
    ),
}


def products_time(products: list[Product], batch_size: int, steps: int) -> float:
    """Milliseconds for `steps` steps' products. Those of one step may overlap."""
    operands = []
    for rows, inputs, outputs, count in products:
        shapes = (batch_size * rows, inputs), (inputs, outputs), (batch_size * rows, outputs)
        x, kernel, gradient = (tf.Variable(tf.random.normal(shape)) for shape in shapes)
        operands += [(x, kernel, False, False), (x, gradient, True, False)]
        operands += [(gradient, kernel, False, True)] * (count == 3)

    @tf.function(autograph=False)
    def run() -> Any:
        def step(index: Any, total: Any) -> list[Any]:
            return [index + 1, total + sum(tf.matmul(*each)[0, 0] for each in operands)]

        return tf.while_loop(lambda index, _: index < steps, step, [0, 0.0], parallel_iterations=1)

    run()
    began = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", default="", help="Only the models whose name holds this.")
    options = parser.parse_args()
    images, labels = (part[: options.rows] for part in load("mnist", options.data)[:2])
    flat = images.reshape(-1, 784).astype("float32") / 255
    steps = -(-len(flat) // options.batch_size)
    rows = []
    for name, workload in WORKLOADS.items():
        if options.only not in name:
            continue
        ours, theirs = workload.ours(), workload.theirs()
        ours.compile("adam", workload.losses[0])
        theirs.compile("adam", workload.losses[1])
        x = flat if isinstance(ours, Association) else images
        y = labels if isinstance(ours, aezoo.Classifier) else None
        turns = [
            [
                *epoch_times(theirs, flat, flat if y is None else y, options.batch_size, 1),
                *epoch_times(ours, x, y, options.batch_size, 1),
                products_time(workload.products, options.batch_size, steps),
            ]
            for _ in range(options.turns)
        ]
        keras_ms, our_ms, least = np.median(turns, axis=0)
        times = (f"{value:.0f}" for value in (keras_ms, our_ms, least))
        rows.append([name, *times, f"{keras_ms / our_ms:.1f}x", f"{keras_ms / least:.1f}x"])
    header = ["Model", "Stock Keras", "aezoo", "Products alone", "Ratio", "Ratio of the products"]
    print_table(f"{len(flat)} rows in batches of {options.batch_size}", header, rows)


if __name__ == "__main__":
    main()
