"""Data larger than memory: peak memory, rate and accuracy, beside those of data in memory.

Every job is a process of its own, and a watcher kills it if its resident memory passes the cap.
"""

import argparse
import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from datasets import add_folder_option
from PIL import Image

CLASSES, WIDTH, SIDE = 10, 1024, 64
ROW_BYTES = {"npy": 8 * WIDTH, "parquet": 8 * WIDTH, "csv": 19 * WIDTH, "images": 3 * SIDE**2}
SHARES = {"npy": 1, "parquet": 1, "csv": 0.02, "images": 0.02}
"""Of the size asked for. Text and images are slow to parse, wherever they are kept."""

PART_IN_MEMORY = 0.08
START_UP_ROWS = 1000
SMALL_NETWORK = {
    "model": {"hidden_units": [32], "code_dim": 16, "noise": None},
    "batch_size": 512,
    "learning_rate": 0.003,
}
PARTS = (*SHARES, "epochs", "accuracy")
COMMANDS = ("train", "encode")
AEZOO = [sys.executable, "-m", "aezoo_cli.main"]


class Usage(NamedTuple):
    seconds: float
    peak: float
    output: str


def made_up(rows: int, width: int = WIDTH) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of rows and labels, sorted by class: uniform noise around each class's center."""
    generator = np.random.default_rng(0)
    centers = generator.random((CLASSES, width)) * 4 / width**0.5
    step = 2**25 // width
    for start in range(0, rows, step):
        y = np.arange(start, min(rows, start + step)) * CLASSES // rows
        yield generator.random((len(y), width)) + centers[y], y


def write(kind: str, rows: int, folder: Path) -> tuple[Path, list[str]]:
    """The data, unless it is there already, and the options that give its labels."""
    path, labels = folder / f"{rows}.{kind}", folder / f"{rows}-labels.npy"
    if not path.exists():
        draft = folder / f"draft.{kind}"
        {"npy": write_npy, "images": write_images}.get(kind, write_table)(draft, rows)
        draft.rename(path)
    np.save(labels, np.arange(rows) * CLASSES // rows)
    return path, ["--labels", str(labels)] if kind == "npy" else []


def write_npy(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (rows, WIDTH)}
        np.lib.format.write_array_header_1_0(file, header)
        for x, _ in made_up(rows):
            x.tofile(file)


def write_table(path: Path, rows: int) -> None:
    schema = pa.schema([*((f"x{at}", pa.float64()) for at in range(WIDTH)), ("label", pa.int64())])
    if path.suffix == ".csv":
        writer = pyarrow.csv.CSVWriter(path, schema)
    else:
        writer = pq.ParquetWriter(path, schema, use_dictionary=False)
    with writer:
        for x, y in made_up(rows):
            by_column = np.concatenate([part.T for part in np.array_split(x, 512)], axis=1)
            writer.write_table(pa.table([*by_column, y], schema=schema))


def write_images(path: Path, rows: int) -> None:
    for block, (x, y) in enumerate(made_up(rows, 3 * SIDE**2)):
        for at, (pixels, label) in enumerate(zip((x * 240).astype("uint8"), y, strict=True)):
            (path / str(label)).mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(pixels.reshape(SIDE, SIDE, 3))
            image.save(path / str(label) / f"{block * len(x) + at}x{block}.bmp")


def evict(path: Path) -> None:
    """Drops a file from the page cache, so that a job's first pass over it reads the disk."""
    if path.is_file() and hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def watched(command: list, cap: float, megabytes: str = "") -> Usage:
    """Runs `command`, with `megabytes` as the size above which data stays on disk."""
    environment = {**os.environ, "AEZOO_MEMORY_MB": megabytes}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=environment
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if process.memory_info().rss > cap:
                process.kill()
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        output.seek(0)
        usage = Usage(seconds, ended[2].ru_maxrss * 1024, output.read())
    if ended[1] or usage.peak > cap:
        raise RuntimeError(
            f"{command} failed at {usage.peak / 1e9:.2f} GB:\n{usage.output[-2000:]}"
        )
    return usage


def train(kind: str, rows: int, folder: Path, run: Path, *limits: Any) -> Usage:
    data, labels = write(kind, rows, folder)
    (preset := folder / "small.json").write_text(json.dumps(SMALL_NETWORK))
    evict(data)
    options = [*labels, "--preset", preset, "--epochs", 1, "--out", run]
    return watched([*AEZOO, "train", data, *options], *limits)


def encode(kind: str, rows: int, folder: Path, *limits: Any) -> Usage:
    data, codes = write(kind, rows, folder)[0], folder / "codes.npy"
    evict(data)
    usage = watched([*AEZOO, "encode", folder / f"{kind}-run", data, "--out", codes], *limits)
    assert len(np.load(codes, mmap_mode="r")) == rows
    codes.unlink()
    return usage


def sizes(kind: str, gigabytes: float) -> tuple[int, int]:
    """The rows in memory, and those on disk. A share that is small already is used both ways."""
    rows = round(gigabytes * 1e9 / ROW_BYTES[kind])
    return round(rows * min(SHARES[kind], PART_IN_MEMORY)), round(rows * SHARES[kind])


def compare_jobs(command: str, kind: str, options: argparse.Namespace, folder: Path) -> None:
    """The rates leave out the time of the same command on a few rows."""

    def job(rows: int, cap: float, megabytes: str) -> tuple[Usage, str]:
        if command == "encode":
            return encode(kind, rows, folder, cap, megabytes), ""
        with tempfile.TemporaryDirectory(dir=folder) as name:
            usage = train(kind, rows, folder, Path(name) / "run", cap, megabytes)
            metrics = json.loads((Path(name) / "run" / "metrics.json").read_text())
        assert ("stays on disk" in usage.output) == (cap < np.inf), "lower the --threshold"
        accuracy = metrics["test"]["knn"]["value"]
        return usage, f"{rows / metrics['training_seconds']:,.0f} | {accuracy:.2%}"

    few, many = sizes(kind, options.gigabytes)
    start_up, in_memory = (
        min(job(rows, np.inf, "inf") for _ in range(options.repeats))
        for rows in (START_UP_ROWS, few)
    )
    on_disk = job(many, options.cap * 1e9, options.threshold)
    for place, rows, (usage, more) in (("in memory", few, in_memory), ("on disk", many, on_disk)):
        data, _ = write(kind, rows, folder)
        size = sum(file.stat().st_size for file in [data, *data.rglob("*")] if file.is_file())
        idle = start_up[0].seconds
        print(
            f"| {command} | {kind}, {place} | {size / 1e9:.2f} GB | {rows:,} "
            f"| {usage.peak / 1e9:.2f} GB | {usage.seconds:.1f} s | {idle:.1f} s "
            f"| {rows / (usage.seconds - idle):,.0f} | {more or ' | '} |",
            flush=True,
        )


def time_epochs(form: str, path: Path) -> None:
    """Prints the seconds of each epoch of the default network, with a refresh before the third."""
    import keras
    import tensorflow as tf

    import aezoo
    from aezoo.training import RefreshTargets

    x = np.load(path, mmap_mode=None if form == "array" else "r")
    y = np.arange(len(x)) * CLASSES // len(x)
    data: tuple = x, y
    if form == "tf.data":
        size, row_bytes = path.stat().st_size, x[0].nbytes

        def read(label: tf.Tensor) -> tf.data.Dataset:
            first, last = (x.offset + tf.gather(ends, label + at) * row_bytes for at in (0, 1))
            records = tf.data.FixedLengthRecordDataset(str(path), row_bytes, first, size - last)
            return records.map(lambda record: (record, label))

        ends = np.searchsorted(y, np.arange(CLASSES + 1))
        mixed = tf.data.Dataset.range(CLASSES).interleave(read, CLASSES).shuffle(10_000).batch(256)
        data = (mixed.map(lambda rows, labels: (tf.io.decode_raw(rows, "float64"), labels)),)
    times: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_train_begin=lambda _: times.append(time.perf_counter()),
        on_epoch_end=lambda *_: times.append(time.perf_counter()),
    )
    model = aezoo.DiscriminantAutoencoder(seed=0)
    model.compile()
    model.fit(*data, batch_size=256, epochs=4, verbose=0, callbacks=[RefreshTargets(at=[2]), clock])
    print(json.dumps(np.diff(times).tolist()))


def compare_epochs(options: argparse.Namespace, folder: Path) -> None:
    rows = round(options.gigabytes * 0.04e9 / ROW_BYTES["npy"])
    path, _ = write("npy", rows, folder)
    print(f"\n| `fit` on {rows:,} rows | Peak | Rows/s: epoch 2 | 3, with a refresh | 4 |")
    print("| --- " * 5 + "|")
    for form in ("array", "np.memmap", "tf.data"):
        limits = (np.inf, "inf") if form == "array" else (options.cap * 1e9, "0")
        usage = watched([sys.executable, __file__, "--time-epochs", form, path], *limits)
        line = next(line for line in usage.output.splitlines() if line.startswith("["))
        rates = " | ".join(f"{rows / seconds:,.0f}" for seconds in json.loads(line)[1:])
        print(f"| {form} | {usage.peak / 1e9:.2f} GB | {rates} |", flush=True)


def compare_accuracy(options: argparse.Namespace, folder: Path) -> None:
    """With the defaults, on real sets whose training rows are first sorted by class."""
    print("\n| Sorted by class | Seed | 5-NN in memory | 5-NN on disk |\n" + "| --- " * 4 + "|")
    for name in options.sets:
        with np.load(options.data / f"{name}.npz") as arrays:
            order = np.argsort(arrays["y_train"], kind="stable")
            sorted_ = {key: arrays[key][order] for key in ("x_train", "y_train")}
            np.savez(folder / "sorted.npz", **{**arrays, **sorted_})
        for seed in range(options.seeds):
            found = []
            for megabytes in ("inf", "0"):
                with tempfile.TemporaryDirectory(dir=folder) as place:
                    run = Path(place) / "run"
                    command = ["train", folder / "sorted.npz", "--seed", seed, "--out", run]
                    watched([*AEZOO, *command, "--effort", options.effort], np.inf, megabytes)
                    metrics = json.loads((run / "metrics.json").read_text())
                found.append(f"{metrics['test']['knn']['value']:.2%}")
            print(f"| {name} | {seed} | {' | '.join(found)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--gigabytes", type=float, default=10, help="The size of the large files.")
    parser.add_argument("--cap", type=float, default=3, help="Of resident memory, in GB.")
    parser.add_argument("--threshold", default="", help="AEZOO_MEMORY_MB, for a small size.")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument(
        "--repeats", type=int, default=1, help="Of the short jobs; the best counts."
    )
    parser.add_argument("--sets", nargs="+", default=["isolet", "mnist"], help="For the accuracy.")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--effort", default="standard", help="For the accuracy.")
    parser.add_argument("--keep", type=Path, help="A folder to keep the made-up files in.")
    parser.add_argument("--prepare-only", action="store_true", help="Only fill that folder.")
    parser.add_argument("--time-epochs", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time_epochs:
        time_epochs(options.time_epochs[0], Path(options.time_epochs[1]))
        return
    kinds = [kind for kind in SHARES if kind in options.parts]
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as name:
        folder = options.keep or Path(name)
        for kind in kinds:
            for rows in (START_UP_ROWS, *sizes(kind, options.gigabytes)):
                write(kind, rows, folder)
            if not (folder / f"{kind}-run").exists():
                train(kind, START_UP_ROWS, folder, folder / f"{kind}-run", np.inf, "inf")
        if options.prepare_only:
            return
        if kinds:
            print(
                "| Command | Data | Size | Rows | Peak | Time | Start-up | Rows/s "
                "| Training alone, rows/s | 5-NN |\n" + "| --- " * 10 + "|"
            )
        for kind, command in itertools.product(kinds, options.commands):
            compare_jobs(command, kind, options, folder)
        if "epochs" in options.parts:
            compare_epochs(options, folder)
        if "accuracy" in options.parts:
            compare_accuracy(options, folder)


if __name__ == "__main__":
    main()
