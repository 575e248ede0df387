"""Codes, with what else an encoder can say about each row, as named columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aezoo.arguments import check_choice
from aezoo.training.data import Data
from aezoo.training.evaluation import nearest_rows


def select_part(data: Data, part: str = "all") -> Data:
    """The "train" or "test" part of data that has both, or "all" rows with the test part last."""
    if data.test is None:
        if part == "test":
            raise ValueError(f"{data.source} has no test part of its own.")
        return data
    if check_choice("part", part, ("all", "train", "test")) != "all":
        return data.test if part == "test" else replace(data, test=None)
    parts = [data.x, data.test.x]
    x = pd.concat(parts) if isinstance(data.x, pd.DataFrame) else np.concatenate(parts)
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
    if classify and not hasattr(model, "classify"):
        raise ValueError("This encoder was trained without labels, so it predicts no class.")
    if novelty and not hasattr(model, "novelty"):
        raise ValueError("This encoder is a classifier's. It has no decoder to score novelty with.")
    features = model.features(data.x)
    columns = {} if data.ids is None else {"id": data.ids}
    columns |= {f"code_{index}": values for index, values in enumerate(model.encode(features).T)}
    if classify:
        columns["class"] = model.classify(features)
    if novelty:
        columns["novelty"], columns["outside_range"] = model.novelty(features)
    if reference is not None:
        distances, rows = nearest_rows(model, features, reference.x, k)
        names = rows if reference.ids is None else reference.ids[rows]
        for rank in range(rows.shape[1]):
            columns[f"nearest_{rank + 1}"] = names[:, rank]
            columns[f"distance_{rank + 1}"] = distances[:, rank]
    return columns
