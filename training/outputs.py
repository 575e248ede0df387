"""Codes, with what else an encoder can say about each row, as named columns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aezoo.arguments import check_choice
from aezoo.files import PathLike
from aezoo.fitting.disk import ahead, concatenated
from aezoo.tables.disk_frame import DiskFrame
from aezoo.training.data import Data
from aezoo.training.data.parquet import stretches
from aezoo.training.data.writing import write_parts
from aezoo.training.evaluation import nearest_rows

_PART_VALUES = 2**22
"""Codes are made and written about this many numbers at a time."""


def select_part(data: Data, part: str = "all") -> Data:
    """The "train" or "test" part of data that has both, or "all" rows with the test part last."""
    if data.test is None:
        if part == "test":
            raise ValueError(f"{data.source} has no test part of its own.")
        return data
    if check_choice("part", part, ("all", "train", "test")) != "all":
        return data.test if part == "test" else replace(data, test=None)
    parts = [data.x, data.test.x]
    x = pd.concat(parts) if isinstance(data.x, pd.DataFrame) else concatenated(*parts)
    ids = None if data.ids is None else np.concatenate([data.ids, np.asarray(data.test.ids)])
    note = f"The {len(data):,} training rows come first, then the {len(data.test):,} test rows."
    return Data(x, ids=ids, source=data.source, notes=[*data.notes, note])


def code_table(
    model: Any,
    data: Data,
    *,
    classify: bool = False,
    novelty: bool = False,
    reference: Data | None = None,
    k: int = 5,
) -> dict[str, np.ndarray]:
    """One row for each of `data`, in its order: `id` if it has any, then `code_0`, `code_1` …

    Args:
        classify: Adds `class`, the predicted class.
        novelty: Adds `novelty` and `outside_range`, as `model.novelty` gives them.
        reference: Adds `nearest_1`, `distance_1` … for its `k` nearest rows. They are named by
            their ids if they have any, else by their position from 0.
    """
    (table,) = _code_tables(model, data, [model.features(data.x)], classify, novelty, reference, k)
    return table


def write_codes(
    path: PathLike,
    model: Any,
    data: Data,
    *,
    classify: bool = False,
    novelty: bool = False,
    reference: Data | None = None,
    k: int = 5,
    overwrite: bool = False,
) -> None:
    """Writes `code_table` as .csv or .parquet, or the bare codes as .npy, a part at a time."""
    parts = _feature_parts(model, data.x)
    if Path(path).suffix.lower() == ".npy" and not (classify or novelty or reference):
        write_parts(path, map(model.encode, parts), rows=len(data), overwrite=overwrite)
        return
    if data.ids is not None and data.ids.dtype == object:
        # Each part would guess its own type, and one of missing values alone would have none.
        data = replace(data, ids=pd.Series(data.ids).convert_dtypes().array)
    tables = _code_tables(model, data, parts, classify, novelty, reference, k)
    write_parts(path, tables, overwrite=overwrite)


def _feature_parts(model: Any, x: Any) -> Iterator[Any]:
    frames = stretches(x, model.schema) if isinstance(x, DiskFrame) and model.schema else None
    if frames is None:
        features, step = model.features(x), max(1, _PART_VALUES // model.code_dim)
        yield from (features[start : start + step] for start in range(0, len(x), step))
        return
    try:
        yield from ahead(map(model.features, frames))
    except ValueError:
        model.features(x)  # raises it again, for the whole column rather than these rows
        raise


def _code_tables(
    model: Any,
    data: Data,
    parts: Iterable[Any],
    classify: bool,
    novelty: bool,
    reference: Data | None,
    k: int,
) -> Iterator[dict[str, np.ndarray]]:
    if classify and not hasattr(model, "classify"):
        raise ValueError("This encoder was trained without labels, so it predicts no class.")
    if novelty and not hasattr(model, "novelty"):
        raise ValueError("This encoder is a classifier's. It has no decoder to score novelty with.")
    if reference is not None:
        distances, rows = nearest_rows(model, data.x, reference.x, k)
    part = slice(0, 0)
    for features in parts:
        part = slice(part.stop, part.stop + len(features))
        columns = {} if data.ids is None else {"id": data.ids[part]}
        codes = model.encode(features)
        columns |= {f"code_{index}": values for index, values in enumerate(codes.T)}
        if classify:
            columns["class"] = model.classify(features)
        if novelty:
            columns["novelty"], columns["outside_range"] = model.novelty(features)
        if reference is not None:
            names = rows[part] if reference.ids is None else reference.ids[rows[part]]
            for rank in range(rows.shape[1]):
                columns[f"nearest_{rank + 1}"] = names[:, rank]
                columns[f"distance_{rank + 1}"] = distances[part, rank]
        yield columns
