"""The training curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aezoo.arguments import check_number
from aezoo.training.report.drawing import (
    FONT_SIZE,
    add_legend,
    class_colors,
    name_axes,
    new_figure,
    percentages,
)


def _logged_at(count: int, epochs: int) -> np.ndarray:
    """The epochs of `count` values, which are fewer than `epochs` under a `validation_freq`."""
    return np.arange(1, count + 1) * max(1, epochs // count)


def plot_history(
    history: Mapping[str, Sequence[float]], refreshed_at: Sequence[int] = ()
) -> Figure:
    """The loss, its terms and the share of problematic rows by epoch, with refreshes dashed.

    Args:
        history: As in Keras's `History.history`.
        refreshed_at: The numbers of epochs that were done at each refresh.
    """
    if not len(history.get("loss", ())):
        raise ValueError(f"`history` has no 'loss' to plot. Received the keys {list(history)}.")
    terms = [name for name in history if name.endswith("_loss") and not name.startswith("val_")]
    panels = {
        "Loss": {"training": "loss", "validation": "val_loss"},
        "Terms of the training loss": {name.removesuffix("_loss"): name for name in terms},
        "Problematic training rows": {"problematic": "problematic"},
    }
    panels = {title: keys for title, keys in panels.items() if history.keys() & keys.values()}
    epochs = len(history["loss"])
    figure, (grid,) = new_figure(3, 1, len(panels))
    for axes, (title, keys) in zip(grid, panels.items(), strict=True):
        lines = {}
        for name, key in keys.items():
            if values := list(history.get(key, ())):
                at = _logged_at(len(values), epochs)
                (lines[name],) = axes.plot(at, values, marker="." if epochs < 15 else "")
        for done in refreshed_at:
            lines["refresh"] = axes.axvline(done + 0.5, color="0.5", linestyle="--", linewidth=0.8)
        if "problematic" in keys:
            axes.yaxis.set_major_formatter(percentages())
        else:
            add_legend(axes, list(lines.values()), lines, loc="upper right")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set_ylim(bottom=min(0, axes.dataLim.y0))
        axes.set_title(title, fontsize=FONT_SIZE + 1)
        axes.set_xlabel("Epoch", fontsize=FONT_SIZE)
    return figure


def plot_error_curves(history: Any, metric: str = "loss", goal: float | None = None) -> Figure:
    """The training and validation error by epoch on log-log axes, with the best epoch ringed.

    A value of 0 or less has no logarithm, and is marked on the bottom edge. NaN and infinity are
    marked on the top edge.

    Args:
        history: A Keras `History`, or its `history`; or a dictionary of several by name.
        metric: What to plot of all that was logged.
        goal: An error to draw as a line.
    """
    runs = _runs(history, metric)
    figure, ((axes,),) = new_figure(4)
    # Limits come first, since Matplotlib can't find them for values of which none is above 0.
    axes.set(xscale="log", yscale="log", ylim=_log_limits(runs, goal))
    shown: dict[str, Any] = {}
    marks: dict[str, Any] = {}
    colors = class_colors(max(2, len(runs)))
    for index, (run, curves) in enumerate(runs.items()):
        for part, values in curves.items():
            validating = part == "validation"
            color = colors[index if len(runs) > 1 else int(validating)]
            at = _logged_at(len(values), len(curves["training"]))
            drawn = np.where(np.isfinite(values) & (values > 0), values, np.nan)
            style = "." * (len(values) < 15) + ("--" if validating else "-")
            (shown[f"{run} {part}".strip()],) = axes.plot(at, drawn, style, color=color)
            marks |= _mark_edges(axes, at, values, color)
            if validating and np.isfinite(values).any():
                best = np.where(np.isfinite(values), values, np.inf).argmin()
                name = f"{run} best: {values[best]:.3g} at epoch {at[best]}".strip()
                (shown[name],) = axes.plot(at[best], drawn[best], "o", color=color, mfc="none")
    if goal:
        marks["goal"] = axes.axhline(goal, color="0.5", linestyle=":")
    shown |= marks
    axes.set_xlim(0.9, 1.1 * max(2, *(len(curves["training"]) for curves in runs.values())))
    add_legend(axes, list(shown.values()), shown, 50, loc="upper left", bbox_to_anchor=(1, 1))
    name_axes(axes, x="Epoch", y=metric)
    return figure


def _runs(history: Any, metric: str) -> dict[str, dict[str, np.ndarray]]:
    """For each run, its training curve and perhaps its validation curve."""
    several = isinstance(history, Mapping) and any(
        isinstance(getattr(each, "history", each), Mapping) for each in history.values()
    )
    runs = {}
    for name, run in history.items() if several else [("", history)]:
        logs = getattr(run, "history", run)
        if not isinstance(logs, Mapping):
            raise ValueError(
                "`history` must be what `fit` returns, its `history`, or a dictionary of several. "
                f"Received a {type(run).__name__}."
            )
        if not len(logs.get(metric, ())):
            raise ValueError(
                f"`history` has no {metric!r} to plot. Set `metric` to one of {list(logs)}."
            )
        keys = {"training": metric, "validation": f"val_{metric}"}
        runs[str(name)] = {
            part: np.asarray(logs[key], "float64")
            for part, key in keys.items()
            if len(logs.get(key, ()))
        }
    return runs


def _log_limits(runs: dict[str, dict[str, np.ndarray]], goal: float | None) -> tuple[float, float]:
    curves = [values for run in runs.values() for values in run.values()]
    values = np.concatenate([*curves, [check_number("goal", goal or 0)]])
    values = values[np.isfinite(values) & (values > 0)]
    if not len(values):
        return 0.1, 10
    margin = max(1.1, (values.max() / values.min()) ** 0.05)
    return values.min() / margin, values.max() * margin


def _mark_edges(axes: Axes, at: np.ndarray, values: np.ndarray, color: Any) -> dict[str, Any]:
    edges = {"0 or less": (values <= 0, 0, "v"), "NaN or infinite": (~np.isfinite(values), 1, "x")}
    style = {"color": color, "transform": axes.get_xaxis_transform(), "clip_on": False}
    return {
        name: axes.plot(at[off], np.full(off.sum(), height), marker, markersize=5, **style)[0]
        for name, (off, height, marker) in edges.items()
        if off.any()
    }
