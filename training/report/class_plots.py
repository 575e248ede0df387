"""Plots of how the classes lie: the map of the codes, the confusions, and the shift."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.decomposition import PCA

from aezoo.labels import UNLABELED
from aezoo.shifts.samples import members
from aezoo.training.data import Data
from aezoo.training.evaluation.neighbors import search
from aezoo.training.evaluation.points import sample_rows, scaled_rows, shared_classes
from aezoo.training.report.drawing import (
    FONT_SIZE,
    add_legend,
    class_colors,
    name_ticks,
    new_figure,
    plain,
)

_MOST_NAMED_CLASSES = 30
_MOST_POINTS = 5_000
_MOST_LEGEND_ENTRIES = 20
_MOST_MAP_NAMES = 120
_MOST_COUNTED_CLASSES = 12
_GRAY = (0.8, 0.8, 0.8, 1.0)
_LETTER_SIZE = (0.0075, 0.022)
"""Of a name on the map, as shares of the map's width and height."""


def _plane(points: np.ndarray) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """The projection onto the two leading principal axes, and its share of the variance."""
    if points.shape[1] <= 2 or len(points) < 3 or not np.ptp(points, axis=0).any():
        return lambda values: np.pad(values[:, :2], ((0, 0), (0, int(values.shape[1] < 2)))), 1.0
    pca = PCA(2, random_state=0).fit(points)
    return pca.transform, float(pca.explained_variance_ratio_.sum())


def _dot(color: Any) -> Line2D:
    return Line2D([], [], color=color, marker="o", linestyle="")


def plot_codes(codes: Any, labels: Any = None) -> Figure:
    """A map of `(n, code_dim)` codes by class, in their principal plane.

    Give it codes of held-out rows: an encoder separates its own training rows even by chance.
    """
    codes = np.asarray(codes)
    classes, (indices,) = shared_classes(
        Data(codes, None if labels is None else np.asarray(labels))
    )
    # In a random order, or the last class would cover the others.
    rows = np.random.default_rng(0).permutation(sample_rows(indices, _MOST_POINTS))
    project, share = _plane(codes[rows])
    points, indices = project(codes[rows]), indices[rows]
    colors = np.vstack([class_colors(len(classes)), _GRAY if len(classes) else class_colors(1)])

    figure, ((axes,),) = new_figure(6)
    size = np.clip(12_000 / len(points), 4, 30)
    axes.scatter(*points.T, size, colors[indices], alpha=0.75, linewidths=0, rasterized=True)
    axes.set(xticks=[], yticks=[])
    if codes.shape[1] > 2:
        shown = (
            f"The principal plane of {codes.shape[1]} dimensions, with {share:.0%} of the variance"
        )
        axes.set_xlabel(shown, fontsize=FONT_SIZE)
    present = np.unique(indices[indices != UNLABELED])
    if len(present) > _MOST_LEGEND_ENTRIES:
        _name_clusters(axes, points, indices, classes)
    elif len(present):
        shown_classes = np.unique(indices)
        names = ["no label" if index == UNLABELED else classes[index] for index in shown_classes]
        dots = [_dot(color) for color in colors[shown_classes]]
        add_legend(axes, dots, names, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _name_clusters(axes: Axes, points: np.ndarray, indices: np.ndarray, classes: Any) -> None:
    """Writes each name at its class's median, the largest classes first, where there is room."""
    letter = np.ptp(points, axis=0) * _LETTER_SIZE
    written: list[tuple[np.ndarray, np.ndarray]] = []
    for index, rows in sorted(members(indices), key=lambda each: -len(each[1])):
        if index == UNLABELED:
            continue
        name, place = plain(classes[index], 14), np.median(points[rows], axis=0)
        reach = letter * (len(name) + 1, 1) / 2
        if not any((np.abs(place - other) <= reach + its).all() for other, its in written):
            axes.text(
                place[0], place[1], name, fontsize=7, ha="center", va="center", in_layout=False
            )
            written.append((place, reach))
        if len(written) == _MOST_MAP_NAMES:
            break


def plot_confusion(labels: Any, predicted: Any) -> Figure:
    """The confusion matrix, with each row shaded by the share of its true class."""
    sets = (Data(np.asarray(each), np.asarray(each)) for each in (labels, predicted))
    classes, (truth, guess) = shared_classes(*sets)
    known = (truth != UNLABELED) & (guess != UNLABELED)
    if not known.any():
        raise ValueError("There is nothing to plot: no row has both a label and a prediction.")
    count = len(classes)
    side = min(count, 1_000)  # past this, neighboring classes share a cell
    cells = truth[known] * side // count * side + guess[known] * side // count
    counts = np.bincount(cells, minlength=side * side).reshape(side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    figure, ((axes,),) = new_figure(min(7.5, 2.4 + 0.35 * count))
    extent = (-0.5, count - 0.5, count - 0.5, -0.5)
    # The square root lets rare confusions show.
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1, extent=extent, interpolation="nearest")
    axes.spines[:].set_visible(True)
    step = math.ceil(count / _MOST_NAMED_CLASSES)
    some = f" (one in {step} is named)" * (step > 1)
    axes.set_xlabel(f"Predicted class{some}", fontsize=FONT_SIZE)
    axes.set_ylabel("True class", fontsize=FONT_SIZE)
    short = max(len(str(name)) for name in classes) <= 2
    name_ticks(axes.xaxis, classes, step=step, rotation=0 if short else 90)
    name_ticks(axes.yaxis, classes, step=step)
    if count <= _MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 0.35 else "black"
            style = {"fontsize": 8, "ha": "center", "va": "center", "in_layout": False}
            axes.text(column, row, str(counts[row, column]), color=color, **style)
    return figure


def plot_shift(model: Any, x: Any, labels: Any, pair: Any = None) -> Figure:
    """Two classes in their principal plane, as the model reads them and as it shifts them.

    Args:
        x: Rows of all classes, as the shift may depend on them all.
        pair: The two classes to show. By default those whose means are nearest.
    """
    if model.shift is None:
        raise ValueError("The model shifts no targets. Pass a `DiscriminantAutoencoder` that does.")
    before = scaled_rows(model, model.features(x))
    classes, (indices,) = shared_classes(Data(before, np.asarray(labels)))
    names = list(map(str, classes))
    if len(classes) < 2 or not {str(name) for name in (() if pair is None else pair)} <= set(names):
        raise ValueError(f"The rows must hold the two classes to show, but hold {names[:20]}.")
    after = model.shift(before, np.where(indices == UNLABELED, np.nan, indices))
    if pair is None:
        means = np.stack([before[indices == index].mean(axis=0) for index in range(len(classes))])
        distances, nearest = search(means, means, 2)
        first = distances[:, 1].argmin()
        chosen = sorted(nearest[first])
    else:
        chosen = [names.index(str(name)) for name in pair]
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(indices, chosen)))
    project, _ = _plane(before[rows])
    colors = class_colors(2)

    figure, (panels,) = new_figure(3.8, 1, 2, sharex=True, sharey=True)
    dots = colors[(indices[rows] == chosen[1]).astype(int)]
    size = np.clip(5_000 / len(rows), 5, 30)
    for axes, title, points in zip(panels, ("Inputs", "Targets"), (before, after), strict=True):
        axes.scatter(*project(points[rows]).T, size, dots, alpha=0.7, lw=0, rasterized=True)
        axes.set_title(title, fontsize=FONT_SIZE + 1)
        axes.set(xticks=[], yticks=[])
    handles = [_dot(color) for color in colors]
    add_legend(panels[1], handles, classes[chosen], loc="upper left", bbox_to_anchor=(1, 1))
    return figure
