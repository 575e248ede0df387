"""The neighbor search's recall, a refresh's share of training, and its growth with the rows."""

import argparse
import multiprocessing
import re
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from datasets import add_folder_option, load
from reproduction import print_table, quick_digits
from sklearn.metrics import pairwise_distances

import aezoo
from aezoo import shifts
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import open_source
from aezoo.shifts import Reference, Samples

SHIFTS = {
    "center": shifts.ToCenter(),
    "3 centers": shifts.ToCenter(centers=3),
    "merged cluster": shifts.ToMergedCluster(),
    "neighbors": shifts.ToNeighbors(),
    "rivals": shifts.AwayFromRivals(),
    "neighbors + rivals": shifts.ToNeighbors() + shifts.AwayFromRivals(),
    "better neighbor": shifts.ToBetterNeighbor(),
}
EVERY, EPOCHS, BATCH_SIZE, K, QUERIES = 5, 20, 128, 5, 1000


def made_up(kind: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten classes in 64 features. "sheets" vary along 12 curved directions. "blobs" vary along
    all 64 alike, which leaves an index nothing to exploit."""
    generator = np.random.default_rng(0)
    width = 12 if kind == "sheets" else 64
    centers = generator.standard_normal((10, width), "float32") * 4 / width**0.5
    mixing = generator.standard_normal((width, 64), "float32") / 5
    y = np.arange(rows) % 10
    x = centers[y] + generator.standard_normal((rows, width), "float32")
    if kind == "sheets":
        x = np.tanh(x @ mixing) + 0.05 * generator.standard_normal((rows, 64), "float32")
    return x, y


@cache
def labeled(name: str, folder: Path, quick: bool) -> tuple[np.ndarray, np.ndarray]:
    return (quick_digits(600, 0, (8, 8)) if quick else load(name, folder))[:2]


def trained(
    x: np.ndarray, y: np.ndarray, code_dim: int = 32, steps: int | None = None
) -> tuple[Any, float]:
    """A default model, and the seconds of its one epoch, without tracing and without targets."""
    model, times = aezoo.DiscriminantAutoencoder(code_dim, shift=None, seed=0), []

    def note(*_: Any) -> None:
        times.append(time.perf_counter())

    model.compile()
    clock = keras.callbacks.LambdaCallback(on_epoch_begin=note, on_epoch_end=note)
    model.fit(x, y, BATCH_SIZE, verbose=0, steps_per_epoch=1)
    model.fit(x, y, BATCH_SIZE, verbose=0, steps_per_epoch=steps, callbacks=[clock])
    return model, times[1] - times[0]


def target_seconds(model: Any, x: np.ndarray, y: np.ndarray, name: str) -> tuple[float, float]:
    """For the first targets and for a refresh, with all that `RefreshTargets` asks of them."""
    model.shift = SHIFTS[name]
    prepared = Prepared(model, open_source(x, y, None, "labels"), None, training=True)
    feed, targets = prepared.feed(BATCH_SIZE, shuffle=True)
    targets.count_problematic = True
    began = time.perf_counter()
    feed.table.columns()
    between = time.perf_counter()
    targets.refresh(model, "codes", 1, problematic_only=False, infer_labels=True)
    feed.table.columns()
    first, again = between - began, time.perf_counter() - between
    print(f"{name}, {len(x)} rows: {first:.2f} s and {again:.2f} s", file=sys.stderr)
    return first, again


def recalls(points: np.ndarray, y: np.ndarray, metric: str = "euclidean") -> list[str]:
    """For rows kept out of the index. A point as near as the true k-th counts as found."""
    points = points.reshape(len(points), -1).astype("float32")
    samples = Samples(points, points, np.unique(y, return_inverse=True)[1])
    order = np.random.default_rng(1).permutation(len(y))
    queries, among = map(samples.take, np.split(order, [min(QUERIES, len(y) // 4)]))
    reference = Reference.of(among, metric)
    wide = (part.positions.astype("float64") for part in (queries, among))
    every = pairwise_distances(*wide, metric=metric)
    cells = [f"{len(among)} × {points.shape[1]}"]
    for rivals in (False, True):
        allowed = np.where((queries.labels[:, None] == among.labels) != rivals, every, np.inf)
        found = np.take_along_axis(allowed, reference.search(queries, among, K, rivals).rows, 1)
        radii = np.partition(allowed, K - 1, axis=1)[:, [K - 1]]
        index = reference.searches.indexes.get(among)
        effort = index and index.effort(K, rivals)
        how = f"{effort.cells} cells" if effort else "scan" if index else "exact"
        cells.append(f"{(found <= radii * (1 + 1e-6)).mean():.3f} ({how})")
    return cells


def recall(options: argparse.Namespace) -> None:
    sets = ["mnist", "fashion", "cifar10_grey", "isolet", "letter"]
    data = {name: labeled(name, options.data, options.quick) for name in sets}
    rows = [[name, *recalls(*data[name])] for name in sets]
    rows.append(["fashion, cosine", *recalls(*data["fashion"], "cosine")])
    x, y = data["fashion"]
    for code_dim in (32, 2):
        model, _ = trained(x.reshape(len(x), -1), y, code_dim)
        rows.append(["fashion, codes", *recalls(model.encode(x.reshape(len(x), -1)), y)])
    size = 6000 if options.quick else 60_000
    rows += [[kind, *recalls(*made_up(kind, size))] for kind in ("sheets", "blobs")]
    copies = (np.repeat(part, 3, axis=0) for part in made_up("sheets", size // 3))
    rows.append(["sheets, each row 3 times", *recalls(*copies)])
    print_table(f"Recall of the {K} nearest", ["Points", "Size", "Neighbors", "Rivals"], rows)


def share(options: argparse.Namespace) -> None:
    x, y = (part[: options.rows] for part in labeled(options.set, options.data, options.quick))
    model, epoch = trained(x, y)
    print(f"An epoch: {epoch:.2f} s", file=sys.stderr)
    rows = []
    for name in options.shifts:
        first, again = target_seconds(model, x, y, name)
        whole = (first + (EPOCHS // EVERY - 1) * again) / (EPOCHS * epoch)
        shares = f"{again / (EVERY * epoch):.1%}", f"{whole:.1%}"
        rows.append([name, f"{first:.2f}", f"{again:.2f}", *shares])
    header = ["Shift", "First targets, s", "A refresh, s", f"A refresh / {EVERY} epochs"]
    title = f"{len(x)} rows of {options.set}; an epoch takes {epoch:.2f} s"
    print_table(title, [*header, f"All targets / {EPOCHS} epochs"], rows)


def at_size(kind: str, rows: int, names: list[str]) -> tuple[list[tuple[float, float]], float]:
    """Each shift's seconds, and the peak gigabytes of this process."""
    x, y = made_up(kind, rows)
    model, _ = trained(x, y, steps=400)
    # Imports and first calls would add to the smaller size's time, and flatter the growth.
    target_seconds(model, x[:6000], y[:6000], "rivals")
    seconds = [target_seconds(model, x, y, name) for name in names]
    # `getrusage` would count the parent's peak too.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(kibibytes) * 1024 / 1e9


def growth(options: argparse.Namespace) -> None:
    sizes = (600, 6000) if options.quick else (50_000, 500_000)

    def in_new_process(size: int) -> tuple[list[tuple[float, float]], float]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(at_size, (options.kind, size, options.shifts))

    (small, low), (large, high) = map(in_new_process, sizes)
    rows = [
        [name, *(f"{a:.2f} → {b:.2f} ({b / a:.1f}x)" for a, b in zip(few, many, strict=True))]
        for name, few, many in zip(options.shifts, small, large, strict=True)
    ]
    title = f"{sizes[0]} → {sizes[1]} rows of {options.kind}; peak {low:.2f} → {high:.2f} GB"
    print_table(title, ["Shift", "First targets, s", "A refresh, s"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (recall, share, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--shifts", nargs="+", choices=SHIFTS, default=list(SHIFTS))
    parser.add_argument("--set", default="mnist", help="The data set for the share.")
    parser.add_argument("--rows", type=int, help="Only its first rows.")
    parser.add_argument(
        "--kind", choices=["sheets", "blobs"], default="sheets", help="The data for the growth."
    )
    parser.add_argument(
        "--quick", action="store_true", help="Check that it runs, briefly and on stand-in data."
    )
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
