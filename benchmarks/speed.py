"""Milliseconds per epoch of each model of the zoo, beside the same network in stock Keras and in
PyTorch, and beside its gradients alone and its matrix products alone. It needs the package torch.

All train with Adam, and take turns in one process, so that a drift in the machine hits them alike.
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import torch_models
from datasets import add_folder_option, load
from reproduction import print_table
from workloads import WORKLOADS, Product, Workload

import aezoo
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import Rows

Timer = Callable[[int], list[float]]
"""Runs some epochs, and gives the milliseconds of each."""

_TURN_ROWS = 6000


def fitting(model: keras.Model, x: np.ndarray, y: Any, batch_size: int) -> Timer:
    """From one epoch's end to the next one's, so that all that `fit` does per epoch counts."""

    def run(epochs: int) -> list[float]:
        ends: list[float] = []
        clock = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: ends.append(time.perf_counter())
        )
        model.fit(x, y, batch_size, epochs + 1, verbose=0, callbacks=[clock])
        return list(1000 * np.diff(ends))

    return run


def looping(work: Callable[[], list[Any]], steps: int) -> Timer:
    """An epoch is `steps` calls of `work` in one TensorFlow loop. Its tensors may overlap."""

    @tf.function(autograph=False)
    def epoch() -> Any:
        def step(index: Any, total: Any) -> list[Any]:
            return [index + 1, total + sum(tf.reshape(each, [-1])[0] for each in work())]

        return tf.while_loop(lambda index, _: index < steps, step, [0, 0.0], parallel_iterations=1)

    return lambda epochs: [1000 * seconds(epoch) for _ in range(epochs)]


def seconds(function: Callable[[], Any]) -> float:
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def products(shapes: list[Product], batch_size: int) -> Callable[[], list[Any]]:
    operands = []
    for rows, inputs, outputs, count in shapes:
        sizes = (batch_size * rows, inputs), (inputs, outputs), (batch_size * rows, outputs)
        x, kernel, gradient = (tf.Variable(tf.random.normal(size)) for size in sizes)
        operands += [(x, kernel, False, False), (x, gradient, True, False)]
        operands += [(gradient, kernel, False, True)] * (count == 3)
    return lambda: [tf.matmul(*each) for each in operands]


def gradients(model: Any, x: np.ndarray, y: Any) -> Callable[[], list[Any]]:
    """The forward and backward pass on one fixed batch, with no update."""
    prepared = Prepared(model, Rows.of(x, y, None, model.y_holds), None, training=False)
    columns = prepared.feed(len(x), shuffle=False)[0].table.columns()
    held = {name: tf.Variable(values) for name, values in columns.items()}

    def work() -> list[Any]:
        batch = {name: variable.read_value() for name, variable in held.items()}
        with tf.GradientTape() as tape:
            loss = model.compute_loss(batch, None, model(batch, training=True))
        return tape.gradient(loss, model.trainable_weights)

    return work


def measure(workload: Workload, options: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """For each contender, the seconds from nothing to one epoch done, and an epoch's median."""
    data = load("letter" if workload.reads == "table" else "mnist", options.data)
    rows, size = options.rows or workload.rows, options.batch_size or workload.batch_size
    raw, labels = data.x_train[:rows], data.y_train[:rows].astype("int32")
    flat = raw if workload.reads == "table" else raw.reshape(-1, 784).astype("float32") / 255
    x, steps = raw if workload.reads == "images" else flat, math.ceil(len(raw) / size)
    labeled = (
        "crossentropy" in str(workload.losses[1]) or workload.ours is aezoo.DiscriminantAutoencoder
    )
    y, made = labels if labeled else None, {}

    def in_keras(name: str, loss: Any, x: np.ndarray, y: Any) -> Timer:
        made[name] = getattr(workload, name)()
        made[name].compile("adam", loss)
        made[name].fit(x, y, size, verbose=0)
        return fitting(made[name], x, y, size)

    def warmed(timer: Timer) -> Timer:
        timer(1)
        return timer

    def in_torch(compiled: bool) -> Timer:
        return warmed(torch_models.trainer(workload.torch(), flat, labels, size, compiled))

    starts = {
        "Keras": lambda: in_keras("keras", workload.losses[1], flat, labels if labeled else flat),
        "PyTorch": lambda: in_torch(False),
        **({"compiled": lambda: in_torch(True)} if options.compile else {}),
        "aezoo": lambda: in_keras("ours", workload.losses[0], x, y),
        "Gradients": lambda: warmed(
            looping(gradients(made["ours"], x[:size], y if y is None else y[:size]), steps)
        ),
        "Products": lambda: warmed(looping(products(workload.products, size), steps)),
    }
    timers, cold = {}, {}
    for name, start in starts.items():
        began = time.perf_counter()
        timers[name] = start()
        cold[name] = time.perf_counter() - began
    epochs = max(1, _TURN_ROWS // len(raw))
    turns = [{name: run(epochs) for name, run in timers.items()} for _ in range(options.turns)]
    return {name: (cold[name], np.median([turn[name] for turn in turns])) for name in timers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--only", nargs="+", default=[""], help="Models whose name holds one.")
    parser.add_argument("--rows", type=int, help="Instead of each workload's own.")
    parser.add_argument("--batch-size", type=int, help="Instead of each workload's own.")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--compile", action="store_true", help="Also try torch.compile.")
    options = parser.parse_args()
    epochs, starts = [], []
    for name, workload in WORKLOADS.items():
        if not any(part in name for part in options.only):
            continue
        found = measure(workload, options)
        ms = {contender: warm for contender, (_, warm) in found.items()}
        best_torch = min(ms["PyTorch"], ms.get("compiled", math.inf))
        ratios = (f"{theirs / ms['aezoo']:.1f}x" for theirs in (ms["Keras"], best_torch))
        epochs.append([name, *(f"{value:.0f}" for value in ms.values()), *ratios])
        starts.append([name, *(f"{cold:.2f}" for cold, _ in list(found.values())[:-2])])
    print_table("Milliseconds per epoch", ["Model", *ms, "To Keras", "To PyTorch"], epochs)
    print_table("Seconds from no model to one epoch done", ["Model", *list(ms)[:-2]], starts)


if __name__ == "__main__":
    main()
