"""Plots of numeric outputs and their errors, which are the targets less the outputs."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aezoo.arguments import check_count
from aezoo.training.diagnostics.answers import targets_and_outputs
from aezoo.training.diagnostics.columns import as_columns, column_names, is_constant
from aezoo.training.diagnostics.correlation import Correlation, autocorrelation, cross_correlation
from aezoo.training.diagnostics.parts import named_parts
from aezoo.training.diagnostics.regression import Line, regression_line
from aezoo.training.evaluation.wording import counted
from aezoo.training.report.drawing import (
    WIDTH,
    add_legend,
    add_note,
    class_colors,
    name_axes,
    new_figure,
    percentages,
)

_MOST_COLUMNS = 6
_MOST_POINTS = 5_000
_SIGNIFICANT = 0.05


def _outputs(targets: Any, outputs: Any, x: Any) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each output's name, and its `(n, 1)` targets and outputs. Many count as one, `(n, k)`."""
    wanted, found = targets_and_outputs(targets, outputs, x)
    count = wanted.shape[1]
    if np.isnan(wanted - found).all():
        raise ValueError(
            "There is nothing to plot: in every row, `targets` or `outputs` is NaN. "
            "If the network has diverged, train it again."
        )
    if count > _MOST_COLUMNS:
        return [(f"all {count} outputs", wanted, found)]
    names = column_names(targets, count, "output")
    return list(zip(names, wanted.T[..., None], found.T[..., None], strict=True))


def plot_regression(targets: Any, outputs: Any, parts: Any = None, *, x: Any = None) -> Figure:
    """Outputs against targets, with the fitted line and R. A perfect network's lie on the diagonal.

    Each part has a column of panels, and each output a row. Over six outputs share one row.

    Args:
        targets: `(n,)` or `(n, outputs)`. Values that are NaN here or in `outputs` are left out.
        outputs: An array like it; or a model, which then predicts `x`.
        parts: A `Split` of the rows, or a dictionary from names to row numbers, masks or slices.
    """
    pairs = _outputs(targets, outputs, x)
    named = named_parts(parts, len(pairs[0][1]))
    height = len(pairs) * min(5, WIDTH / len(named) + 0.9)
    figure, grid = new_figure(height, len(pairs), len(named), sharex="row", sharey="row")
    for panels, (name, wanted, found) in zip(grid, pairs, strict=True):
        for axes, color, part in zip(panels, class_colors(len(named)), named, strict=True):
            t, y = wanted[named[part]].ravel(), found[named[part]].ravel()
            line = regression_line(t, y)
            shown = np.random.default_rng(0).choice(len(t), min(len(t), _MOST_POINTS), False)
            size = np.clip(3_000 / len(shown), 3, 20)
            axes.scatter(t[shown], y[shown], size, [color], alpha=0.6, lw=0, rasterized=True)
            if not math.isnan(line.slope):
                ends = np.array([np.nanmin(t), np.nanmax(t)])
                axes.plot(ends, line.slope * ends + line.intercept, color="0.1", linewidth=1)
            name_axes(axes, _line_title(part, line, len(t)), "target", name * (axes is panels[0]))
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.set_box_aspect(1)
        limits = (*panels[0].get_xlim(), *panels[0].get_ylim())
        span = min(limits), max(limits)
        for axes in panels:
            axes.plot(span, span, color="0.6", linestyle="--", linewidth=0.8, zorder=0)
            axes.set(xlim=span, ylim=span)
    return figure


def _line_title(part: str, line: Line, values: int) -> str:
    r = "R is undefined" if math.isnan(line.r) else f"R = {line.r:.4f}"
    lines = [f"{part}: {r}"]
    if not math.isnan(line.slope):
        sign = "−" if line.intercept < 0 else "+"
        lines.append(f"output ≈ {line.slope:.3g} · target {sign} {abs(line.intercept):.3g}")
    if line.rows < values:
        lines.append(f"{counted(values - line.rows, 'value')} missing")
    return "\n".join(lines)


def plot_error_histogram(
    targets: Any, outputs: Any, parts: Any = None, *, x: Any = None, bins: int = 20
) -> Figure:
    """The errors in each part, as shares of that part, so that small parts compare with large.

    The other arguments are those of `plot_regression`.
    """
    check_count("bins", bins)
    pairs = _outputs(targets, outputs, x)
    named = named_parts(parts, len(pairs[0][1]))
    figure, grid = new_figure(0.8 + 2.2 * len(pairs), len(pairs))
    for (axes,), (name, wanted, found) in zip(grid, pairs, strict=True):
        errors = {part: (wanted - found)[rows] for part, rows in named.items()}
        errors = {part: values[~np.isnan(values)] for part, values in errors.items()}
        name_axes(axes, name * (name != "output"), "Error: target − output", "Share of the part")
        every = np.concatenate(list(errors.values()))
        if not len(every):
            add_note(axes, "No row has both a target and an output")
            continue
        reach = (abs(every[0]) or 1) / 2 * is_constant(every)
        edges = np.linspace(every.min() - reach, every.max() + reach, bins + 1)
        shown = {}
        for color, (part, values) in zip(class_colors(len(named)), errors.items(), strict=True):
            if len(values):
                shares = np.histogram(values, edges)[0] / len(values)
                rmse = regression_line(values, np.zeros(len(values))).rmse
                shown[f"{part}: RMSE {rmse:.3g}"] = axes.stairs(
                    shares, edges, fill=True, facecolor=(color, 0.15), edgecolor=color, lw=1.3
                )
        axes.axvline(0, color="0.4", linestyle="--", linewidth=0.8)
        axes.yaxis.set_major_formatter(percentages())
        add_legend(axes, list(shown.values()), shown, 40, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def plot_autocorrelation(
    targets: Any, outputs: Any, *, x: Any = None, inputs: Any = None, lags: int | None = None
) -> Figure:
    """The errors' correlation with their own past, and the band that holds 95% of white noise's.

    Args:
        targets, outputs, x: As in `plot_regression`, in time order.
        inputs: `(n,)` or `(n, inputs)`. Each adds a panel of its correlation with the errors.
        lags: As in `autocorrelation`.
    """
    wanted, found = targets_and_outputs(targets, outputs, x)
    given = np.empty((len(wanted), 0)) if inputs is None else as_columns(inputs, "inputs")
    for argument, count in {"targets": wanted.shape[1], "inputs": given.shape[1]}.items():
        if count > _MOST_COLUMNS:
            raise ValueError(
                f"`{argument}` has {count} columns, and at most {_MOST_COLUMNS} can be shown. "
                "Pass some at a time."
            )
    names = column_names(targets, wanted.shape[1], "output")
    sources = column_names(inputs, given.shape[1], "input")
    figure, grid = new_figure(0.4 + 2.1 * (1 + len(sources)), 1 + len(sources), len(names))
    for (first, *others), name, errors in zip(grid.T, names, (wanted - found).T, strict=True):
        _stems(first, autocorrelation(errors, lags), f"Errors of {name} and their past")
        for axes, source, values in zip(others, sources, given.T, strict=True):
            _stems(axes, cross_correlation(errors, values, lags), f"Errors and earlier {source}")
    return figure


def _stems(axes: Axes, found: Correlation, title: str) -> None:
    axes.axhspan(-found.band, found.band, color="tab:blue", alpha=0.12, linewidth=0)
    axes.axhline(0, color="0.4", linewidth=0.8)
    if math.isnan(found.p_value):
        add_note(axes, "A constant has no correlation")
    else:
        colors = ["tab:red" if abs(value) > found.band else "tab:blue" for value in found.values]
        axes.vlines(found.lags, 0, found.values, colors, linewidth=1.2)
        axes.scatter(found.lags, found.values, 10, colors)
        meaning = "correlated" if found.p_value < _SIGNIFICANT else "within chance"
        chance = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.2g}"
        title += f"\n{meaning} ({chance})"
    reach = 1.2 * np.nanmax([*np.abs(found.values), 1.5 * found.band])
    axes.set(xlim=(found.lags[0] - 0.7, found.lags[-1] + 0.7), ylim=(-reach, reach))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    name_axes(axes, title, "Lag", "Correlation")
