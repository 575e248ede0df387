"""The picture of a self-organizing map."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aezoo.labels import UNLABELED
from aezoo.training.data import Data
from aezoo.training.evaluation.points import shared_classes
from aezoo.training.report.drawing import (
    FONT_SIZE,
    WIDTH,
    add_legend,
    class_colors,
    name_axes,
    new_figure,
)

_MOST_LEGEND_ENTRIES = 20


def plot_u_matrix(som: Any, x: Any = None, y: Any = None) -> Figure:
    """Each unit's mean distance to its neighbors. Light basins are clusters, dark ridges borders.

    Args:
        x: Rows to place on the map. A dot's area grows with the rows that its unit wins.
        y: Their labels. A dot then has the color of its unit's most frequent class.
    """
    if not hasattr(som, "u_matrix"):
        raise ValueError(f"`som` must be an `aezoo.SOM`. Received a {type(som).__name__}.")
    if x is None and y is not None:
        raise ValueError("`y` labels the rows of `x`, which is missing. Pass both.")
    distances = som.u_matrix()
    rows, columns = distances.shape
    cell = min(0.7 * WIDTH / columns, 5 / rows)
    figure, ((axes,),) = new_figure(1.4 + cell * rows)
    image = axes.imshow(distances, "Greys", interpolation="nearest")
    bar = figure.colorbar(image, location="bottom", shrink=0.5, aspect=30, pad=0.03)
    bar.set_label("Mean distance to the neighboring units", fontsize=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE - 1, length=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if x is None:
        return figure

    places = som.winners(x)
    labeled = Data(places, None if y is None else np.asarray(y), source="`x`")
    classes, (indices,) = shared_classes(labeled)
    units, won = np.unique(places, axis=0, return_inverse=True)
    votes = np.zeros((len(units), len(classes) + 1), int)
    np.add.at(votes, (won.ravel(), indices), 1)  # the unlabeled come last
    hits = votes.sum(axis=1)
    votes[:, UNLABELED] = 0
    leading = np.where(votes.any(axis=1), votes.argmax(axis=1), UNLABELED)
    colors = np.vstack([class_colors(len(classes)), to_rgba("0.6" if len(classes) else "C0")])
    areas = (0.75 * 72 * cell) ** 2 * hits / hits.max()
    axes.scatter(*units.T[::-1], areas, colors[leading], edgecolors="white", linewidths=0.5)
    named = np.unique(leading[leading != UNLABELED])
    if 0 < len(named) <= _MOST_LEGEND_ENTRIES:
        dots = [axes.plot([], [], "o", color=color)[0] for color in colors[named]]
        add_legend(axes, dots, classes[named], loc="upper left", bbox_to_anchor=(1, 1))
    errors = som.quantization_error(x), som.topographic_error(x)
    name_axes(axes, "Quantization error {:.3g}, topographic error {:.1%}".format(*errors))
    return figure
