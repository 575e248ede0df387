"""What the benchmarks share: options, stored results and tables."""

import argparse
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from datasets import Dataset, add_folder_option

Settings = dict[str, Any]


def make_parser(description: str | None, seeds: int = 5) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add_folder_option(parser)
    parser.add_argument(
        "--quick", action="store_true", help="Check that it runs, briefly and on stand-in data."
    )
    parser.add_argument("--seeds", type=int, help=f"How many seeds: {seeds}, or 1 with --quick.")
    parser.add_argument(
        "--results", type=Path, metavar="FILE", help="Keep results here, and resume from them."
    )
    parser.set_defaults(full_seeds=seeds)
    return parser


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """The options, with `seeds` as a range and `results` as an open `Results`."""
    options = parser.parse_args()
    if options.seeds is None:
        options.seeds = 1 if options.quick else options.full_seeds
    if options.seeds < 1:
        parser.error(f"--seeds must be at least 1. Received: {options.seeds}")
    options.seeds = range(options.seeds)
    options.results = Results(options.results, options.quick)
    return options


def run_parts(description: str | None, parts: Mapping[str, Callable]) -> None:
    """Calls each part that the command line names, or all, with the options."""
    parser = make_parser(description, seeds=3)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parse_options(parser)
    for part in options.parts:
        parts[part](options)


class Results:
    """Results by experiment, settings and seed, in a JSON-lines file if there is a `path`.

    The key knows nothing of the code, so delete the file after changing what an experiment does.
    """

    def __init__(self, path: Path | None = None, quick: bool = False) -> None:
        self._path, self._quick = path, quick
        self._known: dict[str, Any] = {}
        if path and path.exists():
            *lines, cut_short = path.read_text("utf-8").split("\n")
            for record in map(json.loads, lines):
                self._known[json.dumps(record["key"], sort_keys=True)] = record["result"]
            if cut_short:
                path.write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def _key(self, experiment: str, settings: Settings, seed: int) -> Settings:
        return {"experiment": experiment, "settings": settings, "seed": seed, "quick": self._quick}

    def __contains__(self, key: tuple[str, Settings, int]) -> bool:
        return json.dumps(self._key(*key), sort_keys=True) in self._known

    def get(
        self, experiment: str, settings: Settings, seed: int, compute: Callable[[], Any]
    ) -> Any:
        """The stored result, or else that of `compute()`. It and `settings` must suit JSON."""
        key = self._key(experiment, settings, seed)
        name = json.dumps(key, sort_keys=True)
        if name not in self._known:
            line = json.dumps({"key": key, "result": compute()}, default=lambda v: v.tolist())
            self._known[name] = json.loads(line)["result"]
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(f"{line}\n")
        return self._known[name]


def pick_best(grid: Mapping[str, Sequence[Any]], score: Callable[[Settings], float]) -> Settings:
    """The combination of the grid's values with the highest `score`; the first, if several tie.

    `score` must look at validation rows only.
    """
    combinations = itertools.product(*grid.values())
    return max((dict(zip(grid, values, strict=True)) for values in combinations), key=score)


def cell(values: Iterable[float], scale: float = 100, digits: int = 1, sign: bool = False) -> str:
    """The mean ± the sample standard deviation; by default, shares as percentages."""
    scaled = scale * np.array(list(values), float)
    mean = f"{scaled.mean():{'+' * sign}z.{digits}f}".replace("-", "−")
    return f"{mean} ± {scaled.std(ddof=1):.{digits}f}" if len(scaled) > 1 else mean


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]]
    print("", title, "", *lines, sep="\n", flush=True)


def quick_images(size: tuple[int, int], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn's 8x8 digits as uint8 images of `size`, height first, and their labels."""
    from scipy.ndimage import zoom
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = np.random.default_rng(0).permutation(len(digits.target))[:rows]
    images = zoom(digits.images[chosen], (1, size[0] / 8, size[1] / 8), order=1)
    return np.round(images * 255 / 16).astype("uint8"), digits.target[chosen]


def quick_digits(train: int = 300, test: int = 200, size: tuple[int, int] = (28, 28)) -> Dataset:
    """A stand-in for MNIST that needs no data folder and no network."""
    x, y = quick_images(size, train + test)
    return Dataset(x[:train], y[:train], x[train:], y[train:])


class Faces(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    people: np.ndarray


def quick_faces(rows: int = 200, people: int = 10, size: tuple[int, int] = (30, 40)) -> Faces:
    """A stand-in for faces: digits, dealt out to made-up people."""
    return Faces(*quick_images(size, rows), np.arange(rows) % people)
