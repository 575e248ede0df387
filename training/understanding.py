"""Reading a data set for training: its rows, labels and groups, and what to tell the user."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.tables.disk_frame import Frame
from aezoo.training.data import Data, find_groups, read_data


def read_for(model: Any, source: Any, **options: Any) -> Data:
    """`read_data`, with columns, images and labels lined up with a trained model's."""
    classes = None if model.classes_ is None else model.classes_.tolist()
    layout = {"schema": model.schema, "input_shape": model.feature_shape, "classes": classes}
    return read_data(source, **layout, **options)


def understand(
    source: Any,
    *,
    label: str | int | None = None,
    labels: Any = None,
    group: str | int | None = None,
    no_group: bool = False,
    keep: Collection[str] = (),
) -> Data:
    """`read_data`, with the groups found and their column dropped unless it is in `keep`."""
    data = read_data(source, label=label, labels=labels)
    groups, column, note = find_groups(data, group=group, no_group=no_group)
    x = data.x
    kept = {str(name).strip().casefold() for name in keep}
    if isinstance(x, Frame) and column in x and str(column).casefold() not in kept:
        x = x.drop(columns=column)
    notes = [f"{data.source}: {len(data):,} rows.", _describe_labels(data), *data.notes]
    return replace(data, x=x, groups=groups, notes=[*notes, *filter(None, [note])])


def _describe_labels(data: Data) -> str:
    if data.y is None:
        return "There are no labels, so the codes will only learn to reconstruct the rows."
    classes = find_classes(data.y)
    indices = to_indices(data.y, classes)
    sizes = np.bincount(indices[indices != UNLABELED], minlength=1)
    line = f"There are {len(classes):,} classes of {sizes.min():,} to {sizes.max():,} rows"
    unlabeled = len(data) - sizes.sum()
    return f"{line}, and {unlabeled:,} unlabeled rows." if unlabeled else f"{line}."
