"""Data sets from tensorflow-datasets."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from aezoo.fitting.disk import Array, collected
from aezoo.training.data.arrays import as_features
from aezoo.training.data.dataset import Data
from aezoo.training.data.images import MAX_KEPT_SIDE, Shape, common_shape, to_pixels

_BATCH = 1024


def read_tfds(name: str, label: str | int | None, input_shape: Shape | None, lazily: bool) -> Data:
    """Reads the `train` split, with `test` or else `validation` as the test part."""
    # Without this, TensorFlow's file system looks for a Google Cloud metadata server.
    os.environ.setdefault("NO_GCE_CHECK", "true")
    import tensorflow_datasets as tfds

    source = f"tfds:{name}"
    try:
        builder = tfds.builder(name, try_gcs=False)
        if not builder.is_prepared():
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=config)
    except Exception as error:  # Each data set runs code of its own, which may raise anything.
        raise ValueError(
            f"{source} could not be loaded: {str(error).strip().partition(chr(10))[0]} Check the "
            "name and the network, or set TFDS_DATA_DIR to a folder where it is prepared."
        ) from error

    features = builder.info.features
    inputs, target = (builder.info.supervised_keys or (None, None))[:2]
    target = target if label is None else label
    if target is None and "label" in features:
        target = "label"
    if target is not None and target not in list(features.keys()):
        raise ValueError(
            f"{source} has no feature {target!r} for --label, only {list(features.keys())}."
        )
    if inputs is None:
        inputs = "image" if "image" in features else list(features.keys())
    keys = (
        [inputs]
        if isinstance(inputs, str)
        else list(inputs.values() if isinstance(inputs, dict) else inputs)
    )
    keys = [key for key in keys if key != target]
    pictures = len(keys) == 1 and isinstance(features[keys[0]], tfds.features.Image)

    def read(split: str, shape: Shape | None, source: str) -> Data:
        dataset = builder.as_dataset(split=split, shuffle_files=False)

        def column(key: str) -> Any:
            batches = dataset.map(lambda example: example[key]).batch(_BATCH)
            if len(keys) == 1 and key != target and _is_array(batches.element_spec):
                return collected(batches.as_numpy_iterator(), lazily)
            return _joined(list(batches.as_numpy_iterator()), features[key])

        if pictures:
            images = dataset.map(lambda example: example[keys[0]])
            x = collected(_pictures(images, features[keys[0]].shape, shape), lazily)
        else:
            x = _table({key: column(key) for key in keys}, source)
        y = None if target is None else column(str(target))
        return Data(x, y, source=source, label=None if target is None else str(target))

    splits = list(builder.info.splits)
    main = "train" if "train" in splits else splits[0]
    data = read(main, input_shape, source)
    data.notes.append(f"Read the split {main!r}.")
    for split in ("test", "validation"):
        if split in splits and split != main and data.test is None:
            test = read(split, data.x.shape[1:], f"the split {split!r} of {source}")
            # Competitions publish their test split without labels.
            data.test = test if test.y is None or pd.notna(test.y).any() else None
    return data


def _is_array(spec: Any) -> bool:
    return not isinstance(spec, dict) and len(spec.shape) > 1 and spec.dtype.is_numeric


def _joined(batches: list[Any], feature: Any) -> Any:
    """One array per feature, with class names in place of their indices."""
    if isinstance(batches[0], dict):
        return {key: _joined([batch[key] for batch in batches], feature[key]) for key in batches[0]}
    values = np.concatenate(batches)
    if values.dtype == object:
        return np.strings.decode(values.astype(bytes), errors="replace")
    names = getattr(feature, "names", None)
    return np.array([*names, None], dtype=object)[values] if names else values


def _pictures(
    images: Any, declared: tuple[int | None, ...], shape: Shape | None
) -> Iterator[np.ndarray]:
    """Batches of them, in one shape."""
    small = all(side is not None and side <= MAX_KEPT_SIDE for side in declared)
    own = declared[:2] if declared[2] == 1 else tuple(declared)
    if small and declared[2] in (1, 3) and shape in (None, own):
        return (batch.reshape(-1, *own) for batch in images.batch(_BATCH).as_numpy_iterator())
    shape = shape or common_shape([image.shape for image in images.take(1000).as_numpy_iterator()])
    pixels = (
        image[..., 0] if image.shape[2] == 1 else image for image in images.as_numpy_iterator()
    )
    return (to_pixels(Image.fromarray(image), shape)[None] for image in pixels)


def _table(columns: dict[str, Any], source: str) -> Array | pd.DataFrame:
    if len(columns) == 1:
        (only,) = columns.values()
        if isinstance(only, dict):
            return _table(only, source)
        if only.ndim > 1:
            return as_features(only, source)
    if any(isinstance(values, dict) or values.ndim > 1 for values in columns.values()):
        raise ValueError(
            f"{source} is neither images, one array nor a flat table. Load it with "
            "tensorflow_datasets, and pass the arrays that you want."
        )
    frame = pd.DataFrame(columns)
    frame.attrs["source"] = source
    return frame
