"""The one rule that says what "auto" stands for, from the data's kind, shape and statistics.

A saved model keeps what the rule chose, so the rule is free to change.
"""

import math
from typing import Any, NamedTuple

from aezoo.models.networks import SMALLEST_SIDE, Blueprint

_TINY_CODE = 4
"""It takes more layers to fold the classes into a code this small."""

_LARGE_SIDE = 64
_DENSE_DECODER_VALUES = 2**14
_FEW_IMAGES = 500
_MANY_IMAGES = 8000
_ROWS_PER_COLUMN = 50
"""With fewer rows than this for each column, a table gets the shallow network."""


class Labeled(NamedTuple):
    """What the labeled rows show: how many there are, and whether they are `timing.is_untimed`."""

    rows: int = 0
    untimed: bool = False


def for_reconstruction(model: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    """The arguments of an autoencoder for scaled rows of `shape`, with none left at "auto".

    Format 1 did not store its choices. They were these, for every model; if they are ever to
    change, reading that format must keep them.
    """
    kind, filters, hidden, sizes = model.kind, model.filters, model.hidden_units, model.kernel_sizes
    if filters == "auto":
        filters = _filters(kind, shape) if kind != "table" and hidden == "auto" else ()
    if filters and kind == "table":
        raise ValueError(
            "A table's columns have no order to convolve along. Leave out `filters`, or set "
            "input_kind='sequence' if each row is a signal."
        )
    if hidden == "auto":
        hidden = (256,) if filters else (256, 256, 256)
    if sizes == "auto":
        sizes = (3 if kind == "image" else 5,) * len(filters)
    if len(sizes) != len(filters):
        raise ValueError(
            f"`kernel_sizes` must have one size for each of the {len(filters)} convolutions. "
            f"Received: kernel_sizes={sizes}"
        )
    if model.global_pooling is True and not filters:
        cure = "a table has none" if kind == "table" else "the encoder has none. Give it `filters`"
        raise ValueError(f"`global_pooling` averages what convolutions find, but {cure}.")
    pixels = min(shape[:2]) // 14 if kind == "image" else 0
    return {
        **({"global_pooling": True} if model.global_pooling is True else {}),
        "filters": filters,
        "kernel_sizes": sizes,
        "hidden_units": hidden,
        "decoder_units": None if model.decoder_units == "auto" else model.decoder_units,
        "normalize": model.normalize is True,
        "noise": (
            ("TranslationNoise", {"pixels": pixels})
            if pixels
            else ("AdditiveGaussianNoise", {"stddev": 0.15})
        ),
    }


def for_classes(model: Any, shape: tuple[int, ...], labeled: Labeled) -> dict[str, Any]:
    """The same for a discriminant autoencoder."""
    chosen, count = for_reconstruction(model, shape), labeled.rows or math.inf
    free = model.hidden_units == "auto" and not model.tied and model.normalize is not False
    if free and labeled.untimed and chosen["filters"] and model.global_pooling == "auto":
        chosen["global_pooling"] = True
    if model.kind == "table":
        chosen["noise"] = "WithinClassNoise", {}
    elif model.kind == "sequence" and "global_pooling" in chosen:
        chosen["noise"] = "TimeShiftNoise", {"steps": max(1, shape[0] // 14)}
    elif chosen["noise"][0] == "TranslationNoise":
        # The fewer the images, the more of their variety has to be made up.
        pixels = max(1, min(shape[:2]) // (14 if count < _MANY_IMAGES else 28))
        chosen["noise"] = (
            "TranslationNoise",
            {"pixels": pixels, "warp": 0.2 * (count < _FEW_IMAGES)},
        )
    if not free:
        return chosen
    chosen["normalize"] = True
    if model.kind == "image" and model.filters == model.kernel_sizes == "auto":
        chosen |= _for_large_images(shape, chosen["filters"])
    if model.kind == "table":
        few = count < _ROWS_PER_COLUMN * shape[0]
        chosen["hidden_units"] = (256,) * 2 if few else (192,) * 5
    elif chosen["filters"] and model.code_dim <= _TINY_CODE:
        chosen["hidden_units"] = (256, 128, 128, 128)
    else:
        return chosen
    if model.decoder_units == "auto":
        chosen["decoder_units"] = (128,)
    return chosen


def _for_large_images(shape: tuple[int, ...], filters: tuple[int, ...]) -> dict[str, Any]:
    """Convolutions at high resolution are most of the work, and add little to the codes."""
    chosen: dict[str, Any] = {}
    if Blueprint.dense_decoder_values < math.prod(shape) <= _DENSE_DECODER_VALUES:
        chosen["dense_decoder_values"] = _DENSE_DECODER_VALUES
    if min(shape[:2]) > _LARGE_SIDE:
        sizes = (7, *[3] * (len(filters) - 2))
        chosen |= {"first_stride": 4, "filters": filters[:-1], "kernel_sizes": sizes}
    return chosen


def _filters(kind: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Two convolutions, and more until no side is left to halve."""
    longest = max(shape[:2]) if kind == "image" else shape[0]
    stages = math.ceil(math.log2(longest / SMALLEST_SIDE[kind]))
    return (32, *[64] * max(1, stages - 1))
