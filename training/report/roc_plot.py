"""The ROC curves of a classifier."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from aezoo.training.diagnostics.parts import named_parts
from aezoo.training.diagnostics.roc import scored
from aezoo.training.report.drawing import (
    WIDTH,
    add_legend,
    add_note,
    class_colors,
    name_axes,
    new_figure,
)

_MOST_NAMED = 6


def plot_roc(
    labels: Any, scores: Any, parts: Any = None, *, classes: Any = None, x: Any = None
) -> Figure:
    """The curves of `roc_curves` with their areas, in a panel for each of the `parts`.

    Of over six classes, the six with the least area in the last part are named, and the rest gray.
    """
    found = scored(labels, scores, classes, x)
    named = named_parts(parts, len(found.indices))
    curves = {part: found.curves(rows) for part, rows in named.items()}
    areas = {name: curve.auc for each in curves.values() for name, curve in each.items()}
    worst = sorted(areas, key=areas.__getitem__)[:_MOST_NAMED]
    chosen = [name for name in found.classes.tolist() if name in worst]
    colors = dict(zip(chosen, class_colors(len(chosen)), strict=True))
    figure, (panels,) = new_figure(min(5, WIDTH / len(named) + 0.4), 1, len(named), sharey=True)
    for axes, (part, each) in zip(panels, curves.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="0.6", linestyle="--", linewidth=0.8)
        shown = {}
        for name, (false, true, _, area) in each.items():
            if name in colors:
                (shown[f"{name}: {area:.3f}"],) = axes.plot(false, true, color=colors[name])
            else:
                axes.plot(false, true, color="0.8", linewidth=0.6, zorder=1)
        title = part
        if each:
            mean = np.mean([curve.auc for curve in each.values()])
            title += f": {'mean ' * (len(each) > 1)}AUC {mean:.3f}"
            add_legend(axes, list(shown.values()), shown, loc="lower right")
        else:
            add_note(axes, "Fewer than two classes")
        name_axes(axes, title, "False positive rate", "True positive rate" * (axes is panels[0]))
        ticks, span = [0, 0.5, 1], (-0.02, 1.02)
        axes.set(xticks=ticks, yticks=ticks, xlim=span, ylim=span, box_aspect=1)
    return figure
