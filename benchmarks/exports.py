"""Size, accuracy and speed of each way to encode, beside stock Keras and the peers."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from datasets import ARRAYS, Dataset, load
from export_models import add_model_options, as_features, calibration_rows, hits, trained
from peers import PACKAGES, run_peer

from aezoo.export import TFLiteEncoder, export_saved_model, export_tflite
from aezoo.export.proof import median_latency
from aezoo.export.tflite import KINDS

BATCH_SIZE = 1000


def print_row(name: str, size: int, accuracy: float, row: float, rate: float) -> None:
    kilobytes = f"{size / 1000:,.0f}" if size else ""
    cells = f"{name} | {kilobytes} | {100 * accuracy:.2f} | {row * 1e6:,.0f} | {rate:,.0f}"
    print(f"| {cells} |", flush=True)


def measure(name: str, path: Path | None, encode: Callable, data: Dataset) -> None:
    accuracy = hits(encode, data).mean()
    batch = np.asarray(data.x_test[:BATCH_SIZE], "float32")
    row = median_latency(lambda: encode(batch[:1]), repeats=500)
    rate = len(batch) / median_latency(lambda: encode(batch), repeats=9)
    parts = [path, *path.rglob("*")] if path else []
    print_row(
        name, sum(part.stat().st_size for part in parts if part.is_file()), accuracy, row, rate
    )


def serving(folder: Path) -> Callable:
    loaded = tf.saved_model.load(str(folder))

    def encode(rows: np.ndarray) -> Any:
        (code,) = loaded.signatures["serving_default"](tf.constant(rows, tf.float32)).values()
        return code.numpy()

    return encode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=[*ARRAYS, "mnist_1000"])
    parser.add_argument("--peers", metavar="PYTHON", help="A Python with ivis and umap-learn.")
    add_model_options(parser)
    options = parser.parse_args()
    data = load(options.set, options.data)
    model = trained(options.set, data, options)
    data = as_features(model, data)
    print("| Encoder | kB | 5-NN, % | One row, µs | Rows a second |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in KINDS:
            file = export_tflite(model, folder / f"{kind}.tflite", kind, calibration_rows(data))
            measure(f"TFLite {kind}", file.path, TFLiteEncoder.load(file).encode, data)
        version = export_saved_model(model, folder / "ours").path
        measure("`export_saved_model`", version, serving(version), data)
        model.encoder.export(folder / "stock", verbose=False)
        measure("stock `model.export`", folder / "stock", serving(folder / "stock"), data)
    measure("`model.encode`", None, model.encode, data)
    for peer in ("ivis", "umap") if options.peers else ():
        result = run_peer(peer, data, model.code_dim, options.peers)
        figures = (result[key] for key in ("accuracy", "row_seconds", "rows_per_second"))
        print_row(f"{PACKAGES[peer]} {result['version']}", 0, *figures)


if __name__ == "__main__":
    main()
