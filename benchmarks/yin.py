"""The experiments of Yin, Tang and Zhang (2016): a plain network, a sparse autoencoder, a DBN and
the convolutional sparse autoencoder, each with a softmax layer and fine-tuned; on MNIST and gray
CIFAR-10, under impulsive noise, and on shifted test images.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
from correntropy import salt_and_pepper
from datasets import Dataset, load
from reproduction import (
    Settings,
    cell,
    make_parser,
    parse_options,
    pick_best,
    print_table,
    quick_digits,
)

import aezoo
from aezoo.presets import load_preset
from aezoo.presets.building import compile_arguments

PRESETS = {
    "plain network": "yin-sparse",  # its layer, without the pretraining
    "sparse autoencoder": "yin-sparse",
    "DBN": "yin-dbn",
    "convolutional": "yin-mnist",
    "convolutional, correntropy": "yin-correntropy",
    "overlapping and pooled": "yin-mnist",
}
CLEAN = [name for name in PRESETS if "correntropy" not in name]
NOISY = [name for name in PRESETS if "pooled" not in name]
NOISE_SHARES = (0.0, 0.2, 0.4)
MOVES = (0, 1, 2, 3)
RATES = (0.001, 0.003, 0.01, 0.03, 0.1)
"""For fine-tuning."""

CLAIMS = {
    "mnist": {"convolutional": "2 below the sparse autoencoder, and below the other two"},
    "cifar10_grey": {"convolutional": "about 6 below the sparse autoencoder, 5 below the DBN"},
}
"""The paper's tables are lost; its text gives only these differences, in points."""


def settings_for(method: str, side: int, quick: bool) -> Settings:
    """The method's preset, fitted to the images: 28 pixels a side for MNIST, 32 for CIFAR-10."""
    settings = load_preset(PRESETS[method])
    model = settings["model"]
    if side == 32:
        wide = load_preset("yin-cifar10")
        settings["epochs"], settings["classifier"]["epochs"] = (
            stage["epochs"] for stage in (wide, wide["classifier"])
        )
        model |= {"patches": wide["model"]["patches"]} if "patches" in model else {"code_dim": 1024}
    if "pooled" in method:
        model["patches"]["config"] |= {"stride": 2, "pool": 3}
    if method == "plain network":
        settings["epochs"] = 0
    if quick:
        settings["epochs"], settings["classifier"]["epochs"] = min(settings["epochs"], 1), 4
    return {key: value for key, value in settings.items() if key not in ("description", "ours")}


def pretrained(settings: Settings, x: np.ndarray, seed: int) -> Any:
    model = aezoo.Autoencoder.from_preset({**settings, "epochs": 1}, seed=seed)
    if settings["epochs"]:
        model.fit(x, None, settings["batch_size"], settings["epochs"], verbose=0)
    return model


def fine_tuned(encoder: Any, stage: Settings, x: np.ndarray, y: np.ndarray) -> Any:
    model = aezoo.Classifier(encoder)
    model.compile(**compile_arguments(stage))
    model.fit(x, y, stage["batch_size"], stage["epochs"], verbose=0)
    return model


def moved(images: np.ndarray, pixels: int) -> np.ndarray:
    """Each quarter of the images, moved right, down, left or up. Edges repeat into the gap."""
    side = images.shape[1]
    padded = np.pad(images, [(0, 0), (pixels, pixels), (pixels, pixels)], mode="edge")
    result = np.empty_like(images)
    for part, corner in enumerate([(1, 0), (0, 1), (1, 2), (2, 1)]):
        top, left = (pixels * at for at in corner)
        result[part::4] = padded[part::4, top : top + side, left : left + side]
    return result


def errors(settings: Settings, data: Dataset, noise: float, seed: int) -> list[float]:
    """The share of wrong answers at each of `MOVES`. Training and test images are both noisy."""
    x = salt_and_pepper(data.x_train, noise, seed)
    test = salt_and_pepper(data.x_test, noise, seed + 1000)
    model = fine_tuned(pretrained(settings, x, seed), settings["classifier"], x, data.y_train)
    return [float((model.classify(moved(test, by)) != data.y_test).mean()) for by in MOVES]


def best_rate(settings: Settings, data: Dataset, noise: float) -> float:
    """Trains on a quarter of the training rows, and validates on the others."""
    x, y, count = salt_and_pepper(data.x_train, noise, 0), data.y_train, len(data.x_train) // 4
    encoder = pretrained(settings, x[:count], 0)

    def accuracy(tried: Settings) -> float:
        model = fine_tuned(encoder, {**settings["classifier"], **tried}, x[:count], y[:count])
        return (model.classify(x[count:]) == y[count:]).mean()

    return pick_best({"learning_rate": RATES}, accuracy)["learning_rate"]


def measure(
    options: argparse.Namespace, name: str, data: Dataset, method: str, noise: float
) -> tuple[np.ndarray, float]:
    """The errors by seed and move, and the rate of fine-tuning that validation chose."""
    settings = settings_for(method, data.x_train.shape[1], options.quick)
    key = {"data": name, "rows": len(data.x_train), "noise": noise, "settings": settings}
    get, stage = options.results.get, settings["classifier"]
    if not options.quick:
        stage["learning_rate"] = get("rate", key, 0, partial(best_rate, settings, data, noise))
    runs = [get("run", key, s, partial(errors, settings, data, noise, s)) for s in options.seeds]
    return np.array(runs), stage["learning_rate"]


def main() -> None:
    parser = make_parser(__doc__)
    parts = ("mnist", "cifar10_grey", "noise")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", type=int, help="Train on the first so many rows, not on all.")
    options = parse_options(parser)
    for part in options.parts:
        name = "mnist" if part == "noise" else part
        side = 28 if name == "mnist" else 32
        data = quick_digits(600, size=(side, side)) if options.quick else load(name, options.data)
        data = Dataset(data.x_train[: options.rows], data.y_train[: options.rows], *data[2:])
        title = f"Test errors in %, {part}, {len(data.x_train)} training rows"
        rows = []
        if part == "noise":
            shares = NOISE_SHARES[-1:] if options.quick else NOISE_SHARES
            for method in NOISY[-1:] if options.quick else NOISY:
                runs = [measure(options, name, data, method, share)[0][:, 0] for share in shares]
                rows.append([method, *map(cell, runs), cell(runs[-1] - runs[0], sign=True)])
            print_table(title, ["Model", *(f"{s:.0%} noise" for s in shares), "Rise"], rows)
            continue
        for method in CLEAN[-2:-1] if options.quick and side == 32 else CLEAN:
            runs, rate = measure(options, name, data, method, 0.0)
            rows.append([method, CLAIMS[name].get(method, ""), *map(cell, runs.T), rate])
        moves = [f"Moved by {pixels}" for pixels in MOVES[1:]]
        print_table(title, ["Model", "The paper", "Ours", *moves, "Rate"], rows)


if __name__ == "__main__":
    main()
