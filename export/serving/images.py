"""Images as PNG or JPEG files. It follows how `aezoo.training` reads a folder of them."""

import math
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from aezoo.export.serving.forms import Form, require
from aezoo.export.serving.orientation import upright

PixelRange = tuple[float, float]

_USUAL_RANGES = ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0), (0.0, 65535.0))
_PNG_DEPTH_AT = 24
_LUMA = np.array([0.299, 0.587, 0.114], "float32")


def choose_pixel_range(model: Any, given: PixelRange | None) -> PixelRange | None:
    """Black and white in the training data's units, or None if files can't become features."""
    pictures = model.kind == "image" and model.feature_shape[2:] in ((), (1,), (3,))
    if given is None:
        low, high = model.scaling.low.numpy().min(), model.scaling.high.numpy().max()
        # Resizing and conversion leave training values a little beyond black or white.
        holding = (r for r in _USUAL_RANGES if r[0] - 0.01 <= low and high <= r[1] * 1.01)
        return next(holding, None) if pictures else None
    if not pictures:
        raise ValueError(
            f"`pixel_range` applies to gray or RGB images, but this model takes {model.kind} rows "
            f"of shape {model.feature_shape}. Leave it out."
        )
    if np.shape(given) != (2,) or not all(map(math.isfinite, given)) or given[0] == given[1]:
        raise ValueError(
            "`pixel_range` must be two different numbers, for black and for white. "
            f"Received: pixel_range={given!r}"
        )
    return float(given[0]), float(given[1])


def images_form(shape: tuple[int, ...], pixel_range: PixelRange, rows: np.ndarray) -> Form:
    black, white = pixel_range
    pixels = np.clip(np.rint(255 * (rows - black) / (white - black)), 0, 255).astype("uint8")
    pixels = pixels.reshape(len(rows), *shape[:2], -1)
    files = tf.io.encode_png(pixels).numpy()
    files[-1] = tf.io.encode_jpeg(pixels[-1]).numpy()
    pixels[-1] = _decode_jpeg(files[-1], pixels.shape[-1])
    features = (black + (white - black) / 255 * pixels.reshape(rows.shape)).astype("float32")
    inputs = {"image_bytes": tf.TensorSpec([None], tf.string, "image_bytes")}
    return Form(inputs, partial(_read, shape, pixel_range), {"image_bytes": files}, features)


def _read(shape: tuple[int, ...], pixel_range: PixelRange, files: Any) -> Any:
    black, white = pixel_range
    pixels = tf.map_fn(partial(_pixels, shape), files, fn_output_signature=tf.TensorSpec(shape))
    return black + (white - black) / 255 * pixels


def _pixels(shape: tuple[int, ...], contents: Any) -> Any:
    """The image upright, on white where it is transparent, stretched to `shape`, from 0 to 255."""
    jpeg = tf.io.is_jpeg(contents)
    png = tf.equal(tf.strings.substr(contents, 0, 4), b"\x89PNG")
    contents = require(contents, jpeg | png, "Each of image_bytes must be a PNG or JPEG file.")
    image = tf.cond(
        jpeg, lambda: tf.cast(_decode_jpeg(contents, 3), tf.float32), lambda: _on_white(contents)
    )
    image = upright(image, contents)
    if shape[2:] != (3,):
        image = tf.round(tf.reduce_sum(image * _LUMA, axis=-1, keepdims=True))
    resized = tf.image.resize(image, shape[:2], antialias=True)
    return tf.reshape(tf.floor(resized + 0.5), shape)


def _decode_jpeg(contents: Any, channels: int) -> Any:
    # TensorFlow's default is a faster method, whose pixels differ from Pillow's.
    return tf.io.decode_jpeg(contents, channels, dct_method="INTEGER_ACCURATE")


def _on_white(contents: Any) -> Any:
    color, alpha = tf.split(tf.cast(tf.io.decode_png(contents, 4), tf.float32), [3, 1], axis=-1)
    # TensorFlow fills a missing alpha channel with the largest value of the file's own bit depth.
    depth = tf.io.decode_raw(tf.strings.substr(contents, _PNG_DEPTH_AT, 1), tf.uint8)
    filled = tf.reduce_all(tf.equal(alpha, tf.round(2 ** tf.cast(depth, tf.float32)) - 1))
    alpha = tf.where(filled, 255.0, alpha)
    return tf.round(255 + (color - 255) * alpha / 255)
