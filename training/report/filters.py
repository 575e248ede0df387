"""The weights of the encoder's first layer."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from aezoo.training.report.drawing import FONT_SIZE, name_ticks, new_figure, show_tiles, unit_names

_MOST_FILTERS = 32
_MOST_INPUTS = 30
_TILES_ACROSS = 16


def first_kernel(model: Any) -> np.ndarray | None:
    """The first weight of the encoder that joins inputs to units, with the units last."""
    kernels = (weight for weight in model.encoder_network.weights if len(weight.shape) > 1)
    return next((weight.numpy().astype("float32") for weight in kernels), None)


def plot_filters(model: Any) -> Figure:
    """The first layer's strongest filters: as pictures for images, and else one to a column."""
    kernel = first_kernel(model)
    if kernel is None:
        raise ValueError("The encoder has no layer with a kernel, so there are no filters to plot.")
    filters = np.moveaxis(kernel, -1, 0)
    flat = filters.reshape(len(filters), -1)
    strongest = np.argsort(-np.linalg.norm(flat, axis=1))[:_MOST_FILTERS]
    filters, flat = filters[strongest], flat[strongest]
    reads_input = flat.shape[1] == math.prod(model.scaled_shape)
    if reads_input:
        filters = filters.reshape(-1, *model.scaled_shape)
    if model.kind == "image" and filters.ndim > 2:
        return _pictures(filters)

    names = None
    if model.kind == "table" and reads_input:
        inputs = np.sort(np.argsort(-np.linalg.norm(flat, axis=0))[:_MOST_INPUTS])
        flat, names = flat[:, inputs], np.array(unit_names(model), object)[inputs]
    elif filters.ndim == 3:
        flat = filters.swapaxes(1, 2).reshape(flat.shape)
    figure, ((axes,),) = new_figure(1 + 0.16 * min(flat.shape[1], _MOST_INPUTS))
    reach = np.abs(flat).max() or 1
    axes.imshow(flat.T, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    axes.set_xticks([])
    axes.set_xlabel("Units, the strongest first. Red is positive", fontsize=FONT_SIZE)
    if names is not None:
        name_ticks(axes.yaxis, names, 30)
    else:
        axes.set_yticks([])
    if model.kind == "sequence":
        axes.set_ylabel("Time, for each\nchannel in turn", fontsize=FONT_SIZE)
    return figure


def _pictures(filters: np.ndarray) -> Figure:
    reach = np.abs(filters).max(axis=tuple(range(1, filters.ndim)), keepdims=True)
    columns = min(len(filters), _TILES_ACROSS)
    rows = math.ceil(len(filters) / columns)
    tiles = np.full((rows * columns, *filters.shape[1:]), np.nan, "float32")
    tiles[: len(filters)] = 0.5 + filters / (2 * np.where(reach, reach, 1))
    figure, ((axes,),) = new_figure(0.2 + 0.6 * rows)
    show_tiles(axes, tiles.reshape(rows, columns, *filters.shape[1:]))
    return figure
