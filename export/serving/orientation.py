"""Turns a decoded image upright by its file's EXIF data, which TensorFlow's decoders ignore."""

from typing import Any

import tensorflow as tf

_HEADER_BYTES = 2**17
"""EXIF data stands at the start of a file, and takes at most half of this."""

_ORIENTATION_TAG = 0x0112
_ENTRY_BYTES = 12


def upright(image: Any, contents: Any) -> Any:
    orientation = _orientation(contents)
    image = tf.cond(orientation >= 5, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flipped = tf.reduce_any(tf.equal(orientation, [[3, 4, 7, 8], [2, 3, 6, 7]]), axis=1)
    return tf.reverse(image, tf.where(flipped)[:, 0])


def _orientation(contents: Any) -> Any:
    """EXIF's orientation from 1 to 8, or 0 if the file has none."""
    header = tf.strings.substr(contents, 0, _HEADER_BYTES)
    # A TIFF structure follows this mark in a JPEG, and the chunk's name in a PNG.
    mark = tf.where(tf.io.is_jpeg(contents), b"Exif\0\0", b"eXIf")
    after = tf.raw_ops.StringSplitV2(input=[header], sep=mark, maxsplit=1).values[1:]
    data = tf.io.decode_raw(tf.strings.reduce_join(after), tf.uint8, fixed_length=_HEADER_BYTES)
    data = tf.cast(data, tf.int32)
    big_endian = tf.equal(data[0], ord("M"))

    def short(at: Any) -> Any:
        at = tf.clip_by_value(at, 0, _HEADER_BYTES - 2)
        first, second = tf.gather(data, at), tf.gather(data, at + 1)
        return tf.where(big_endian, 256 * first + second, first + 256 * second)

    directory = short(tf.where(big_endian, 6, 4))
    entries = directory + 2 + _ENTRY_BYTES * tf.range(short(directory))
    values = short(entries + 8)
    found = tf.equal(short(entries), _ORIENTATION_TAG) & (values <= 8) & tf.equal(short(2), 42)
    return tf.maximum(tf.reduce_max(tf.where(found, values, 0)), 0)
