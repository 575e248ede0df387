"""Plots of single rows, be they a table's, images or sequences."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from keras import ops
from matplotlib.figure import Figure

from aezoo.labels import UNLABELED
from aezoo.training.data import Data
from aezoo.training.evaluation.points import shared_classes
from aezoo.training.report.drawing import (
    FONT_SIZE,
    WIDTH,
    add_legend,
    name_ticks,
    new_figure,
    plain,
    show_tiles,
    unit_names,
)

_MOST_COLUMNS = 24
_MOST_CURVES = 4
_MOST_IMAGES = 10


def plot_rows(model: Any, x: Any, titles: Sequence[str] | None = None) -> Figure:
    """A few rows as the model reads them. A title may have several lines."""
    scaled = model.in_batches(model.scaling, model.features(x))
    return _draw(model, {"input": scaled}, [""] * len(scaled) if titles is None else titles)


def plot_reconstructions(
    model: Any, x: Any, labels: Any = None, among: int | None = None
) -> Figure:
    """A few rows, of different classes, beside their targets and their reconstructions.

    Args:
        labels: Without them, or without a shift, there are no targets to show.
        among: Show only some of the first so many rows. All rows have a say in the targets.
    """
    scaled = model.in_batches(model.scaling, model.features(x))
    classes, (indices,) = shared_classes(
        Data(scaled, None if labels is None else np.asarray(labels))
    )
    candidates = np.arange(len(scaled))[:among]
    # Each class's first row, then each class's second, and so on.
    turn = pd.Series(candidates).groupby(indices[candidates]).cumcount().to_numpy()
    order = np.lexsort((indices[candidates], turn, indices[candidates] == UNLABELED))
    rows = order[: _MOST_IMAGES if model.kind == "image" else _MOST_CURVES]

    series = {"input": scaled[rows]}
    if model.shift is not None and len(classes):
        series["target"] = model.shift(scaled, np.where(indices < 0, np.nan, indices))[rows]
    rebuilt = model.decoder_network(model.encoder_network(scaled[rows]))
    series["reconstruction"] = ops.convert_to_numpy(ops.cast(rebuilt, "float32"))
    titles = ["" if index == UNLABELED else str(classes[index]) for index in indices[rows]]
    return _draw(model, series, titles)


def _draw(model: Any, series: dict[str, np.ndarray], titles: Sequence[str]) -> Figure:
    """`series` are versions of the same rows, in scaled units."""
    limit = 12 if model.kind == "image" else 40
    titles = ["\n".join(plain(line, limit) for line in title.split("\n")) for title in titles]
    return (_images if model.kind == "image" else _curves)(model, series, titles)


def _images(model: Any, series: dict[str, np.ndarray], titles: list[str]) -> Figure:
    scaling = model.scaling
    low, high = scaling.low.numpy().min(), scaling.high.numpy().max()
    tiles = np.stack([model.in_batches(scaling.invert, rows) for rows in series.values()])
    tall = min(1.5, 0.85 * WIDTH / max(len(titles), 6) * tiles.shape[2] / tiles.shape[3])
    figure, ((axes,),) = new_figure(0.7 + len(series) * tall)
    show_tiles(axes, (tiles - low) / (high - low or 1))
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(titles)), titles)
    if len(series) > 1:
        name_ticks(axes.yaxis, list(series))
    return figure


def _curves(model: Any, series: dict[str, np.ndarray], titles: list[str]) -> Figure:
    inputs = series["input"]
    table = model.kind == "table"
    across = 2 if len(titles) > 1 else 1
    down = math.ceil(len(titles) / across)
    figure, grid = new_figure(1.7 * down + (1.4 if table else 0.5), down, across, sharey=True)
    if table:
        columns = np.sort(np.argsort(-np.ptp(inputs, axis=0), kind="stable")[:_MOST_COLUMNS])
        series = {name: rows[:, columns] for name, rows in series.items()}
    else:
        series = {name: rows.reshape(*rows.shape[:2], -1)[..., 0] for name, rows in series.items()}
    style = {"marker": "o", "markersize": 3, "linewidth": 0.7} if table else {"linewidth": 1.1}
    colors = {"input": "0.25", "target": "tab:orange", "reconstruction": "tab:blue"}
    for row, axes in enumerate(grid.flat):
        if row >= len(titles):
            axes.set_visible(False)
            continue
        lines = [
            axes.plot(rows[row], color=colors[name], **style)[0] for name, rows in series.items()
        ]
        axes.set_title(titles[row].replace("\n", ", "), fontsize=FONT_SIZE)
        if row < len(titles) - across:
            axes.set_xticks([])
        elif table:
            name_ticks(axes.xaxis, np.array(unit_names(model), object)[columns], rotation=90)
        else:
            first = ", first channel" * (inputs.ndim > 2 and inputs.shape[2] > 1)
            axes.set_xlabel(f"Time{first}", fontsize=FONT_SIZE)
        if row == across - 1 and len(series) > 1:
            add_legend(axes, lines, series, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
