"""Trains on images with 30% salt-and-pepper noise alone, and measures how far the reconstructions
of other noisy images lie from the clean ones: squared error beside `Correntropy()` on its defaults.
"""

from functools import partial
from typing import Any

import numpy as np
from datasets import Dataset, load
from reproduction import cell, make_parser, parse_options, print_table, quick_digits

import aezoo

SETS = ("mnist", "fashion", "cifar10_grey")
LOSSES = {"squared error": lambda: "mse", "correntropy": aezoo.losses.Correntropy}


def salt_and_pepper(images: np.ndarray, share: float, seed: int) -> np.ndarray:
    """uint8 images in which each pixel is black or white with probability `share / 2` each."""
    draws = np.random.default_rng(seed).random(images.shape, "float32")
    return np.where(draws < share, np.uint8(255) * (draws < share / 2), images)


def clean_error(data: Dataset, loss: Any, epochs: int, seed: int) -> float:
    """The mean squared error, with pixels from 0 to 1."""
    model = aezoo.Autoencoder(32, (256,), output_activation="sigmoid", noise=None, seed=seed)
    model.compile(loss=loss)
    model.fit(salt_and_pepper(data.x_train, 0.3, seed), batch_size=64, epochs=epochs, verbose=0)
    rebuilt = model.decode(model.encode(salt_and_pepper(data.x_test, 0.3, seed + 1000)))
    return float(np.square((rebuilt - data.x_test) / 255).mean())


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="Training rows.")
    options = parse_options(parser)
    rows = []
    for name in ["stand-in"] if options.quick else SETS:
        data = quick_digits(1200) if options.quick else load(name, options.data)
        data = data._replace(x_train=data.x_train[: options.rows])
        plain, robust = (
            np.array(
                [
                    options.results.get(
                        f"{name}, {loss}",
                        {"rows": options.rows},
                        seed,
                        partial(clean_error, data, make(), 10, seed),
                    )
                    for seed in options.seeds
                ]
            )
            for loss, make in LOSSES.items()
        )
        rows.append([name, cell(plain, 1, 4), cell(robust, 1, 4), cell(1 - robust / plain)])
    print_table("Error against the clean images", ["Data", *LOSSES, "Less by, %"], rows)


if __name__ == "__main__":
    main()
