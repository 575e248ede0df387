"""Features as arrays, and the arrays of a .npz file."""

from pathlib import Path
from typing import Any

import numpy as np

from aezoo.fitting.disk import Array, DiskArray, check_rows
from aezoo.inputs import as_array
from aezoo.tables.inference import check_width
from aezoo.tables.names import listed
from aezoo.training.data.dataset import Data
from aezoo.training.data.images import check_pixels
from aezoo.training.data.npy import load_member, readable


def read_npz(
    path: Path, label: str | int | None, id_column: str | int | None, lazily: bool
) -> Data:
    """Reads `x`, `y` and `groups`, or the same with `_train` and `_test`."""
    with readable(path):
        archive = np.lib.npyio.NpzFile(path.open("rb"), own_fid=True, allow_pickle=False)
    keys = {key.lower(): key for key in archive.files}

    def load(name: object, suffix: str, required: bool = False, lazily: bool = False) -> Any:
        key = keys.get(f"{name}{suffix}".lower())
        if key is None and required:
            raise ValueError(
                f"{path.name} has no array {f'{name}{suffix}'!r}, only {listed(archive.files)}. "
                "It should hold x and y, or x_train, y_train, x_test and y_test; --label names "
                "another array in place of y."
            )
        return None if key is None else load_member(archive, key, path, lazily)

    def part(suffix: str, source: str) -> Data:
        lone = len(keys) == 1 and not suffix
        return Data(
            x=as_features(load(next(iter(keys)) if lone else "x", suffix, True, lazily), source),
            y=load("y", suffix) if label is None else load(label, suffix, True),
            groups=load("groups", suffix),
            ids=None if id_column is None else load(id_column, suffix, True),
            source=source,
            label=None if label is None else str(label),
        )

    with archive:
        suffixes = [suffix for suffix in ("", "_train", "_test") if f"x{suffix}" in keys] or [""]
        data = part(suffixes[0], path.name)
        if "_test" in suffixes[1:]:
            data.test = part("_test", f"the test part of {path.name}")
            if data.test.x.shape[1:] != data.x.shape[1:]:
                raise ValueError(
                    f"{path.name} has training rows of shape {data.x.shape[1:]} but test rows of "
                    f"shape {data.test.x.shape[1:]}. They must be the same."
                )
    return data


def as_features(values: Any, source: str, lazily: bool = False) -> Array:
    """`values` as an array of numbers with one sample per row, within the limits."""
    x = as_array(values) if lazily or isinstance(values, DiskArray) else np.asarray(values)
    if x.dtype.kind not in "biuf":
        raise ValueError(
            f"{source} holds features of type {x.dtype}, not numbers. Give columns of text as a "
            "table: a CSV file or a pandas frame."
        )
    if x.ndim < 2:
        raise ValueError(
            f"{source} has the shape {x.shape}, but rows come first and features second. Use "
            "reshape(1, -1) for one sample, or reshape(-1, 1) for one feature."
        )
    check_rows(len(x), source)
    if x.ndim == 2:
        check_width(x.shape[1], source)
    else:
        check_pixels(x.shape[1], x.shape[2], source)
    return x
