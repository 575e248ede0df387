"""What the plots share: their frame, their colors, and names that stay plain text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from aezoo.layers import PCAScaling

WIDTH = 9.0
FONT_SIZE = 9
_LINE_LETTERS = 115


def new_figure(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    """A figure that pyplot does not know of, with a `(rows, columns)` array of axes."""
    figure = Figure((WIDTH, height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=FONT_SIZE - 1, length=2)
        axes.yaxis.set_major_locator(MaxNLocator(4))
    return figure, grid


def plain(name: Any, limit: int = 24) -> str:
    """A name of at most `limit` characters, in which Matplotlib finds no formula."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > limit:  # names that share a long start often differ at the end
        text = f"{text[: limit - limit // 3 - 1]}…{text[-(limit // 3) :]}"
    return text.replace("$", r"\$")


def name_axes(axes: Axes, title: Any = "", x: Any = "", y: Any = "") -> None:
    """Sets the title, which may have several lines, and the labels, all as plain text."""
    lines = (plain(line, 60) for line in str(title).split("\n"))
    axes.set_title("\n".join(lines), fontsize=FONT_SIZE + 1)
    axes.set_xlabel(plain(x, 80), fontsize=FONT_SIZE)
    axes.set_ylabel(plain(y, 40), fontsize=FONT_SIZE)


def add_verdict(figure: Figure, text: str) -> None:
    """Writes sentences above all the panels."""
    lines = [plain(line, _LINE_LETTERS) for line in textwrap.wrap(text, _LINE_LETTERS)]
    figure.suptitle("\n".join(lines), fontsize=FONT_SIZE + 1, x=0.01, ha="left")


def add_note(axes: Axes, text: str) -> None:
    """Says why a panel is empty."""
    axes.text(0.5, 0.6, text, fontsize=FONT_SIZE, ha="center", transform=axes.transAxes)


def add_legend(
    axes: Axes, handles: Sequence[Any], names: Iterable[Any], limit: int = 24, **options: Any
) -> None:
    """The names are set afterward, since a legend drops those that start with an underscore."""
    legend = axes.legend(
        handles,
        ["-"] * len(handles),
        edgecolor="none",
        framealpha=0.9,
        fontsize=FONT_SIZE,
        **options,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(plain(name, limit))


def name_ticks(axis: Any, names: Any, limit: int = 18, step: int = 1, **options: Any) -> None:
    places = range(0, len(names), step)
    axis.set_ticks(places, [plain(names[place], limit) for place in places], **options)


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:g}%")


def class_colors(count: int) -> np.ndarray:
    if count <= 10:
        return colormaps["tab10"](np.arange(count))
    if count <= 20:
        return colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])
    golden_ratio = 0.618034  # gives neighboring classes distant hues
    return colormaps["turbo"](np.arange(count) * golden_ratio % 1)


def show_tiles(axes: Axes, tiles: np.ndarray) -> None:
    """Draws `(rows, columns, height, width[, channels])` values in [0, 1] as one image, with the
    tile in row `r` and column `c` centered on the point `(c, r)`. NaN is left blank."""
    if tiles.ndim == 5:
        tiles = tiles[..., :3] if tiles.shape[-1] in (3, 4) else tiles[..., 0]
    if tiles.ndim == 4:
        tiles = np.repeat(tiles[..., None], 3, axis=-1)
    rows, columns, height, width, _ = tiles.shape
    gap = max(1, max(height, width) // 24)
    padding = ((0, 0), (0, 0), (gap, gap), (gap, gap), (0, 0))
    tiles = np.pad(np.nan_to_num(tiles, nan=1).clip(0, 1), padding, constant_values=1)
    image = tiles.swapaxes(1, 2).reshape(rows * (height + 2 * gap), -1, 3)
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    axes.imshow(image, extent=extent, aspect=(height + 2 * gap) / (width + 2 * gap))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set(xticks=[], yticks=[])


def unit_names(model: Any) -> list[str]:
    """For a table, the name of each scaled value: numbers first, then each column's categories."""
    if isinstance(model.scaling, PCAScaling):
        return [f"component {index + 1}" for index in range(model.scaled_shape[0])]
    if model.schema is None:
        return [f"column {index + 1}" for index in range(model.scaled_shape[0])]
    columns = model.schema.columns
    return [
        *(column.name for column in columns if not column.categories),
        *(f"{column.name} = {category}" for column in columns for category in column.categories),
    ]
