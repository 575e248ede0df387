"""The plot of the validation error against the size."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from aezoo.training.report.drawing import FONT_SIZE, add_legend, class_colors, new_figure
from aezoo.training.sizing.trials import Sizing, Trial

_MARKERS = {"given": "s", "anew": "o", "grown": "^", "pruned": "v"}


def plot_sizing(sizing: Sizing) -> Figure:
    """Each trial with its standard error, shaped by its method and colored by its code's size."""
    trials = [trial for trial in sizing.trials if not trial.diverged]
    codes = sorted({trial.sizes.code_dim for trial in trials})
    colors = dict(zip(codes, class_colors(len(codes)), strict=True))
    figure, (grid,) = new_figure(3.8, 1, 1 + (len(codes) > 1), sharey=True)
    for axes, part, title in zip(grid, (1, 0), ("Weights", "Size of the code"), strict=False):
        for trial in trials:
            _draw(axes, trial, trial.size[part], colors[trial.sizes.code_dim])
        marks = {
            "limit": axes.axhline(sizing.limit, color="0.5", linestyle="--", linewidth=0.8),
            "chosen": axes.plot(
                sizing.chosen.size[part], sizing.chosen.error, "ko", ms=13, fillstyle="none"
            )[0],
        }
        axes.set_xscale("log")
        axes.set_xlabel(title, fontsize=FONT_SIZE)
    first, last = grid[0], grid[-1]
    for method, marker in _MARKERS.items():
        if any(trial.method == method for trial in trials):
            marks[method] = last.plot([], [], marker, color="0.3")[0]
    if len(codes) > 1:
        last.set_xticks(codes, map(str, codes))
        last.set_xticks([], minor=True)
        for code in codes[:10]:
            marks[f"code {code}"] = last.plot([], [], color=colors[code], linewidth=4)[0]
    add_legend(last, list(marks.values()), marks, loc="upper left", bbox_to_anchor=(1, 1))
    # On a linear axis, one poor network would flatten the differences among the good ones.
    errors = [trial.error for trial in trials]
    if max(errors) > 10 * min(errors) > 0:
        first.set_yscale("log")
        tops = (trial.error + trial.standard_error for trial in trials)
        first.set_ylim(min(errors) / 2, 1.2 * max(tops))  # a bar may reach down to almost 0
        first.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=20))
        first.yaxis.set_minor_formatter(NullFormatter())
    first.yaxis.set_major_formatter(FuncFormatter(lambda error, _: sizing.error_text(error)))
    first.set_ylabel(f"Validation {sizing.measure}", fontsize=FONT_SIZE)
    return figure


def _draw(axes: Any, trial: Trial, size: int, color: Any) -> None:
    style = {"marker": _MARKERS[trial.method], "markersize": 5, "elinewidth": 0.7}
    axes.errorbar(size, trial.error, trial.standard_error, color=color, **style)
