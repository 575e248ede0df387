"""One door for every kind of data."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aezoo.tables import Schema
from aezoo.tables.cells import source_of
from aezoo.tables.disk_frame import Frame
from aezoo.tables.names import ColumnNames, listed, name_key
from aezoo.training.data.arrays import as_features, read_npz
from aezoo.training.data.catalog import read_tfds
from aezoo.training.data.dataset import Data
from aezoo.training.data.images import image_suffixes, read_images
from aezoo.training.data.labels import LABEL_NAMES, clean_labels, merged_spellings
from aezoo.training.data.npy import load_npy
from aezoo.training.data.tables import read_table, split_table, table_as_array


def read_data(
    source: Any,
    *,
    label: str | int | None = None,
    labels: Any = None,
    id_column: str | int | None = None,
    schema: Schema | None = None,
    input_shape: Sequence[int] | None = None,
    classes: Sequence[Any] | None = None,
    lazily: bool = False,
) -> Data:
    """Reads a data set, with its rows in their order.

    Args:
        source: The path of a table, a .npz or .npy file, an image or a folder of images;
            `"tfds:NAME"`; a frame; an array; a pair `(x, y)`; or a `Data`.
        label: The label's column, by name or position (1 is the first, -1 or "last" the last),
            or its array in a .npz file. By default, the one column called label, class or target.
        labels: The labels of data that hold none: a file, or the values.
        id_column: A column to deliver as `ids`.
        schema: A trained model's, to find its label and line up a file without a header.
        input_shape: A trained model's, to which images are converted.
        classes: A trained model's, whose spelling the labels take.
        lazily: Leave the features on disk if they are large, rather than read them into memory.

    >>> import pandas as pd
    >>> data = read_data(pd.DataFrame({"mass": [1.5, 2.0], "Class": ["cat", "cat."]}))
    >>> list(data.x.columns), data.y.tolist()
    (['mass'], ['cat', 'cat'])
    """
    shape = None if input_shape is None else tuple(input_shape)
    if isinstance(source, tuple):
        if len(source) != 2:
            raise ValueError(f"Expected a pair (x, y). Received a tuple of {len(source)}.")
        source, labels = source[0], source[1] if labels is None else labels
    path = None
    if isinstance(source, str | os.PathLike) and not str(source).startswith("tfds:"):
        path = _existing(source)

    notes: list[str] = []
    from_file = False
    if isinstance(source, Data):
        data = source
    elif isinstance(source, pd.DataFrame):
        data = split_table(source, label, id_column, schema, find_label=labels is None)
    elif path is None and isinstance(source, str):
        data = read_tfds(source.removeprefix("tfds:"), label, shape, lazily)
    elif path and path.suffix.lower() == ".npz":
        data = read_npz(path, label, id_column, lazily)
    elif path and (path.is_dir() or path.suffix.lower() in image_suffixes()):
        _refuse_label(label, path.name, "Each subfolder of images is a class.")
        data, from_file = read_images(path, shape, lazily), True
    elif path and path.suffix.lower() != ".npy":
        expected = [name for name in (label, id_column) if isinstance(name, str)]
        frame = read_table(path, notes, expected, schema, lazily)
        data = split_table(frame, label, id_column, schema, find_label=labels is None)
        from_file = True
    else:
        name = path.name if path else "the array"
        _refuse_label(label if labels is None else None, name, "Give a file of them with --labels.")
        data = Data(
            as_features(load_npy(path, lazily) if path else source, name, lazily), source=name
        )
    if id_column is not None and data.ids is None:
        raise ValueError(f"{data.source} has no columns, so --id-column does not apply.")

    if isinstance(labels, str | os.PathLike):
        file = _existing(labels)
        from_file = file.suffix.lower() != ".npy"
        labels = _read_labels(file, label, len(data)) if from_file else load_npy(file)
    elif labels is not None:
        from_file = False
    y = data.y if labels is None else np.asarray(labels)
    data = replace(data, y=y, notes=[*notes, *data.notes])
    return _finished(data, None if schema else shape, classes, from_file)


def _existing(path: Any) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the path.")
    if not os.access(path, os.R_OK):
        raise ValueError(f"{path} can't be read. Check its permissions.")
    return path


def _refuse_label(label: str | int | None, source: str, cure: str) -> None:
    if label is not None:
        raise ValueError(f"{source} has no column {label!r} to take labels from. {cure}")


def _read_labels(path: Path, label: str | int | None, rows: int) -> np.ndarray:
    frame: pd.DataFrame = read_table(path, [], [label] if isinstance(label, str) else [])
    if frame.shape[1] > 1:
        usual = [at for at, name in enumerate(frame.columns) if name_key(name) in LABEL_NAMES]
        if label is None and len(usual) != 1:
            raise ValueError(f"{path.name} has {frame.shape[1]} columns. Name one with --label.")
        names = ColumnNames(frame.columns, source_of(frame))
        return frame.iloc[
            :, usual[0] if label is None else names.choose(label, "--label")
        ].to_numpy()
    # One column of words doesn't show whether it has a header, but the number of rows does.
    values, top = frame.iloc[:, 0].tolist(), frame.columns[0]
    if len(values) == rows - 1 and top != "column 1" and name_key(top) not in LABEL_NAMES:
        values = [top, *values]
    return np.array(values, dtype=object)


def _finished(
    data: Data, shape: tuple[int, ...] | None, classes: Sequence[Any] | None, from_file: bool
) -> Data:
    """Checks the rows, and spells the labels of both parts alike."""
    if not len(data):
        raise ValueError(f"{data.source} has no rows.")
    x, y, notes = data.x, data.y, list(data.notes)
    if shape is not None and isinstance(x, Frame):
        x = table_as_array(x, shape)
    elif (
        shape is not None
        and shape in ((*x.shape[1:], 1), x.shape[1:-1])
        and math.prod(x.shape[1:]) == math.prod(shape)
    ):
        x = x.reshape(-1, *shape)
    if y is not None:
        given, y = np.asarray(y), clean_labels(y, data.source, classes, from_file)
        if merged := merged_spellings(given, y):
            notes.append(f"Labels that differ only in spelling are one class: {listed(merged)}.")
        unlabelled = pd.isna(y)
        note = f"Rows without a label: {unlabelled.sum()}."
        if unlabelled.all():
            y = None
        elif unlabelled.any() and note not in notes:
            notes.append(note)
    if classes is None and y is not None:
        classes = list(pd.unique(y[pd.notna(y)]))
    test = None if data.test is None else _finished(data.test, shape, classes, from_file)
    return replace(data, x=x, y=y, test=test, notes=notes)
