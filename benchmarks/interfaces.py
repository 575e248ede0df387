"""Seconds that the default networks take through `encode` and `FeatureExtractor`, with tracing and
all other start-up, beside stock Keras and PyTorch. It needs the package torch.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import stock_models
import torch
import torch_models
from datasets import add_folder_option, load
from reproduction import print_table
from speed import seconds

import aezoo
from aezoo.training import FeatureExtractor
from aezoo.training.plan import make_plan

CONTENDERS = ["Stock Keras", "PyTorch", "aezoo"]


def encoders(x: np.ndarray, y: np.ndarray) -> list[Callable[[np.ndarray], Any]]:
    """From raw rows to codes. Only aezoo checks its input."""
    columns = x.shape[1] if x.ndim == 2 else None
    ours = aezoo.DiscriminantAutoencoder()
    ours.adapt(x, y)
    stock = stock_models.Discriminant(columns).encoder
    theirs = torch_models.Discriminant(columns).encoder.eval()
    size = 4096 if columns else 256

    def in_keras(rows: np.ndarray) -> Any:
        rows = rows.reshape(len(rows), -1) / np.float32(255)
        return stock.predict(rows, size, 0) if len(rows) > size else stock.predict_on_batch(rows)

    @torch.inference_mode()
    def in_torch(rows: np.ndarray) -> Any:
        values = torch.from_numpy(rows if columns else rows[:, None])
        return torch.cat([theirs(batch / 255) for batch in values.split(size)]).numpy()

    return [in_keras, in_torch, ours.encode]


def trainers(x: np.ndarray, y: np.ndarray) -> list[Callable[[], Any]]:
    """From no model to a trained one, for the epochs that aezoo picks. Only aezoo refreshes."""
    plan = make_plan(*x.shape, "table")

    def in_keras() -> None:
        model = stock_models.Discriminant(x.shape[1])
        model.compile("adam")
        model.fit(x, y, plan.batch_size, plan.epochs, 0)

    def in_torch() -> None:
        model = torch_models.Discriminant(x.shape[1])
        torch_models.trainer(model, x, y, plan.batch_size)(plan.epochs)

    return [in_keras, in_torch, lambda: FeatureExtractor().fit(x, y)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--fit-rows", type=int, nargs="+", default=[900, 7000])
    options = parser.parse_args()
    table, images = load("pendigits", options.data), load("fashion", options.data)

    rows = []
    for count in options.fit_rows:
        runs = trainers(table.x_train[:count], table.y_train[:count].astype("int32"))
        for turn in ("first", "second") if count == options.fit_rows[0] else ("later",):
            rows.append([f"{count} rows, a {turn} model", *(f"{seconds(r):.1f}" for r in runs)])
    print_table("Seconds of FeatureExtractor.fit", ["Job", *CONTENDERS], rows)

    rows = []
    for name, data, many in (("table", table, 300_000), ("images", images, 20_000)):
        runs = encoders(data.x_train[:2000], data.y_train[:2000])
        for count, turns in ((1, 51), (many, 3)):
            x = np.resize(data.x_train, (count, *data.x_train.shape[1:]))
            times = np.median(
                [[seconds(partial(r, x)) for r in runs] for _ in range(turns)], axis=0
            )
            rows.append([f"{name}, {count}", *(f"{1000 * each:.2f}" for each in times)])
    print_table("Milliseconds of encode", ["Rows", *CONTENDERS], rows)


if __name__ == "__main__":
    main()
