"""The training curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from aezoo.training.report.drawing import FONT_SIZE, add_legend, new_figure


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
                at = np.arange(1, len(values) + 1) * (epochs // len(values))
                (lines[name],) = axes.plot(at, values, marker="." if epochs < 15 else "")
        for done in refreshed_at:
            lines["refresh"] = axes.axvline(done + 0.5, color="0.5", linestyle="--", linewidth=0.8)
        if "problematic" in keys:
            axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        else:
            add_legend(axes, list(lines.values()), lines, loc="upper right")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set_ylim(bottom=min(0, axes.dataLim.y0))
        axes.set_title(title, fontsize=FONT_SIZE + 1)
        axes.set_xlabel("Epoch", fontsize=FONT_SIZE)
    return figure
