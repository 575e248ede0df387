"""What training found in the data, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from aezoo.layers import TableScaling
from aezoo.tables.names import listed
from aezoo.training.preparation_record import column_names


def findings(model: Any, history: Mapping[str, list[float]]) -> Iterator[str]:
    if doubt := history.get("doubt", [0])[-1]:
        yield (
            f"About {doubt:.0%} of the labels disagree with their neighbors, and counted for less."
        )
    pooled = "global_pooling" in (model._layout.chosen or {})
    if pooled and getattr(model, "global_pooling", None) == "auto":
        yield (
            "The classes don't depend on when things happen in a window, so the encoder averages "
            "over time. Reconstructions and novelty scores then miss the waveform; for those, "
            'use a preset with {"model": {"global_pooling": false}}.'
        )
    if not isinstance(model.scaling, TableScaling):
        return
    hit = model.scaling.number_columns[np.isfinite(model.scaling.bounds).any(axis=0)]
    if names := column_names(model, hit):
        yield (
            f"The extreme values of {listed(names)} have nothing to do with the rest of their rows "
            "or with the class, so they are read as missing."
        )
