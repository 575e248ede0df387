"""Milliseconds per epoch of a denoising 784-h-784 sigmoid autoencoder with Adam.

aezoo and stock Keras take turns in one process, so that a drift in the machine hits both.
"""

import argparse
import time
from typing import Any

import keras
import numpy as np
from datasets import add_folder_option, load

import aezoo

# Rows, hidden units, batch size, and the epochs of one turn.
WORKLOADS = [(1_000, 100, 100, 20), (10_000, 100, 32, 3), (60_000, 256, 128, 2)]
NOISE = 0.2


def stock(hidden: int) -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((784,)),
            keras.layers.Dropout(NOISE),
            keras.layers.Dense(hidden, "sigmoid"),
            keras.layers.Dense(784, "sigmoid"),
        ]
    )


def ours(hidden: int) -> keras.Model:
    return aezoo.Autoencoder(
        code_dim=hidden,
        hidden_units=(),
        code_activation="sigmoid",
        output_activation="sigmoid",
        noise=aezoo.layers.MaskingNoise(NOISE),
    )


def epoch_times(model: keras.Model, x: np.ndarray, y: Any, batch_size: int, epochs: int) -> Any:
    """From one epoch's end to the next one's, so that all that `fit` does per epoch counts."""
    ends: list[float] = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(x, y, batch_size, epochs + 1, verbose=0, callbacks=[clock])
    return np.diff(ends) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    pixels = load("mnist", options.data).x_train.reshape(-1, 784).astype("float32") / 255
    print("| Rows | Hidden | Batch | Stock Keras | aezoo | Ratio |\n" + "| --- " * 6 + "|")
    for rows, hidden, batch_size, epochs in WORKLOADS:
        x = pixels[:rows]
        models = [stock(hidden), ours(hidden)]
        for model in models:
            model.compile("adam", "mse")
        turns = [
            [epoch_times(model, x, x, batch_size, epochs) for model in models]
            for _ in range(options.turns)
        ]
        theirs, mine = np.median(turns, axis=(0, 2))
        cells = (
            f"{rows} | {hidden} | {batch_size} | {theirs:.0f} | {mine:.0f} | {theirs / mine:.1f}x"
        )
        print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
