"""Plots of whether the data suffices: in its amount, and in the range of each part."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from aezoo.training.diagnostics import Coverage, LearningCurve
from aezoo.training.report.drawing import (
    add_legend,
    add_verdict,
    class_colors,
    name_axes,
    name_ticks,
    new_figure,
    percentages,
)

_MOST_INPUTS = 16


def _check_result(name: str, result: object, kind: type, maker: str) -> None:
    if not isinstance(result, kind):
        raise ValueError(
            f"`{name}` must be what `{maker}` returns. Received a {type(result).__name__}. "
            f"Call `aezoo.training.{maker}` first."
        )


def plot_learning_curve(curve: LearningCurve) -> Figure:
    """The mean training and held-out errors by size, with a dot for each fold, and the verdict."""
    _check_result("curve", curve, LearningCurve, "learning_curve")
    figure, ((axes,),) = new_figure(4)
    parts = {"training": curve.training, "held out": curve.held_out}
    lines = []
    for color, errors in zip(class_colors(2), parts.values(), strict=True):
        lines += axes.plot(curve.rows, errors.mean(axis=1), "o-", color=color, clip_on=False)
        axes.plot(curve.rows, errors, ".", color=color, alpha=0.35, clip_on=False)
    axes.set_xscale("log")
    axes.set_xticks(curve.rows, [f"{rows:,.0f}" for rows in curve.rows])
    axes.xaxis.set_minor_locator(NullLocator())
    if curve.measure == "error rate":
        axes.yaxis.set_major_formatter(percentages())
    if curve.measure != "error rate" and min(curve.training.min(), curve.held_out.min()) > 0:
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    add_legend(axes, lines, parts, loc="upper right")
    name_axes(axes, x=f"Training rows, in {curve.description}", y=curve.measure.capitalize())
    add_verdict(figure, curve.verdict)
    return figure


def plot_coverage(coverage: Coverage) -> Figure:
    """Each part's range of each input, and the rows that it misses or adds. A cross is a flag.

    Of over 16 inputs, those that differ most are shown.
    """
    _check_result("coverage", coverage, Coverage, "check_coverage")
    parts = coverage.table["part"].unique()
    low, high, uncovered, outside, flagged = (
        coverage.table[name].to_numpy().reshape(len(parts), -1)
        for name in ("low", "high", "uncovered", "outside", "flagged")
    )
    badness = (2 * flagged + uncovered + outside).max(axis=0)
    shown = np.sort(np.argsort(-badness, kind="stable")[:_MOST_INPUTS])
    start, span = np.fmin.reduce(low), np.fmax.reduce(high) - np.fmin.reduce(low)
    ends = (np.stack([low, high]) - start) / np.where(span > 0, span, 1)
    height = 1.8 + 0.11 * len(parts) * len(shown)
    figure, ((ranges, *shares),) = new_figure(height, 1, 3, sharey=True, width_ratios=(2, 1, 1))
    bars = []
    for index, color in enumerate(class_colors(len(parts))):
        places = np.arange(len(shown)) + 0.7 * ((index + 0.5) / len(parts) - 0.5)
        bars.append(ranges.hlines(places, *ends[:, index, shown], color=color, linewidth=2))
        ranges.plot(ends[:, index, shown], [places, places], "|", color=color, markersize=4)
        for axes, values in zip(shares, (uncovered, outside), strict=True):
            axes.barh(places, values[index, shown], 0.6 / len(parts), color=color)
        marked = places[flagged[index, shown]]
        ranges.plot(np.full(len(marked), 1.06), marked, "x", color="tab:red", markersize=5)
    ranges.set(xlim=(-0.03, 1.1), ylim=(len(shown) - 0.5, -0.5))
    ranges.set_xticks([0, 1], ["least", "greatest"])
    name_ticks(ranges.yaxis, coverage.table["column"].to_numpy()[shown])
    name_axes(ranges, "Range")
    titles = ("Training rows\nleft uncovered", "Own rows outside\nthe training range")
    for axes, title in zip(shares, titles, strict=True):
        axes.set_xlim(0, max(0.1, 1.05 * uncovered.max(), 1.05 * outside.max()))
        axes.xaxis.set_major_formatter(percentages())
        name_axes(axes, title)
    add_legend(shares[1], bars, parts, loc="upper left", bbox_to_anchor=(1, 1))
    add_verdict(figure, coverage.verdict)
    return figure
