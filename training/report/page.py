"""`report.html`: one page that needs no other file."""

import base64
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aezoo.files import PathLike, new_file
from aezoo.labels import UNLABELED
from aezoo.tables.disk_frame import DiskFrame, Frame
from aezoo.training.data import Data
from aezoo.training.evaluation.outcomes import reconstruction_outcome
from aezoo.training.evaluation.points import Points, sample_rows, shared_classes
from aezoo.training.evaluation.scoring import QUICK, can_classify, encode_pair
from aezoo.training.evaluation.uncertainty import Estimate
from aezoo.training.evaluation.wording import score_rows
from aezoo.training.report import findings
from aezoo.training.report.class_plots import plot_codes, plot_confusion, plot_shift
from aezoo.training.report.curves import plot_history
from aezoo.training.report.filters import first_kernel, plot_filters
from aezoo.training.report.row_plots import plot_reconstructions, plot_rows

_HARDEST = 10
_HARDEST_CURVES = 4
_LISTED_CELLS = 5
_LISTED_CONFUSIONS = 8
_SAMPLE_VALUES = 2**21
_SAMPLE_ROWS = 2_000


def write_report(
    path: PathLike,
    model: Any,
    *,
    reference: Data,
    held_out: Data,
    scores: dict[str, Estimate],
    history: Mapping[str, Sequence[float]],
    refreshed_at: Sequence[int] = (),
    figures_of: str = "",
    notes: Sequence[str] = (),
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Writes the report of a trained model. A part that does not apply is left out.

    Args:
        reference: The rows that the model learned from.
        held_out: Rows that it did not learn from; there may be none.
        scores: What `score(model, reference, held_out)` gave.
        history: As in `plot_history`, with `refreshed_at`.
        figures_of: A sentence on which model the figures belong to.
        notes: What was understood of the data.
    """
    with new_file(path, overwrite) as draft:
        classes, (known, labels) = shared_classes(reference, held_out)
        limits = QUICK._replace(reference=findings.searchable_rows(model))
        points, test = encode_pair(model, reference, known, held_out, labels, limits, seed)
        sampled = len(points) < (known != UNLABELED).sum()
        names = np.array([*classes.tolist(), None], object)  # index −1, unlabeled, gives None
        figures: dict[str, Figure] = {}
        if len(test):
            figures["map"] = plot_codes(test.codes, names[test.labels])
        if "knn" in scores and can_classify(points, test):
            labeled = test.labeled()
            verdict = findings.verdict(model, points, labeled, held_out.groups, scores, sampled)
            content = _classified(model, points, labeled, held_out, names, figures)
        else:
            verdict = findings.unlabeled_verdict(model, test, scores)
            decodes = len(test) and hasattr(model, "decode")
            content = _reconstructed(model, test, held_out, figures) if decodes else {}

        pair = next((row[:2] for row in content.get("confusions", ())), None)
        if hasattr(model, "decode"):
            figures |= _target_figures(model, reference, known, test, names, pair, seed)
        if len(history.get("loss", ())):
            figures["history"] = plot_history(history, refreshed_at)
        if first_kernel(model) is not None:
            figures["filters"] = plot_filters(model)

        page = _template().render(
            content,
            source=Path(reference.source).name,
            model=model,
            verdict=verdict,
            tested=len(test),
            sampled=len(points) if sampled else None,
            scores=score_rows(scores),
            refreshed=bool(len(refreshed_at)),
            figures_of=figures_of,
            notes=notes,
            pictures={name: _as_url(figure) for name, figure in figures.items()},
        )
        draft.write_text(page, "utf-8", errors="replace")


def _target_figures(
    model: Any,
    reference: Data,
    known: np.ndarray,
    test: Points,
    names: np.ndarray,
    pair: tuple[Any, Any] | None,
    seed: int,
) -> dict[str, Figure]:
    """Targets are found among a sample of the training rows, whose class indices are `known`."""
    most = int(np.clip(_SAMPLE_VALUES // math.prod(model.scaled_shape), 50, _SAMPLE_ROWS))
    rows = sample_rows(known, most, seed)
    features, labels = model.features(reference.take(rows).x), names[known[rows]]
    shown = test.sample(most // 4, seed)
    figures = {
        "reconstructions": plot_reconstructions(
            model,
            np.concatenate([shown.features, features]),
            np.concatenate([names[shown.labels], labels]),
            among=len(shown) or None,
        )
    }
    if model.shift is not None and len(set(labels) - {None}) > 1:
        pair = pair if pair is not None and set(pair) <= set(labels) else None
        figures["shift"] = plot_shift(model, features, labels, pair)
    return figures


def _classified(
    model: Any,
    reference: Points,
    test: Points,
    held_out: Data,
    names: np.ndarray,
    figures: dict[str, Figure],
) -> dict[str, Any]:
    votes = findings.Votes.of(reference, test)
    truth, predicted = names[test.labels], names[votes.predicted]
    figures["confusion"] = plot_confusion(truth, predicted)
    hardest = votes.hardest(_HARDEST)
    columns = {
        "Class": truth[hardest],
        "Predicted": predicted[hardest],
        "Votes for its class": votes.support[hardest],
    }
    titles = [
        f"{true}\nas {guess}"
        for true, guess in zip(truth[hardest], predicted[hardest], strict=True)
    ]
    mistakes = findings.confusions(test.labels, votes.predicted)[:_LISTED_CONFUSIONS]
    return {
        "confusions": [(names[true], names[guess], count) for true, guess, count in mistakes],
        "hardest": _hardest(model, test.take(hardest), held_out, columns, titles, figures),
    }


def _reconstructed(
    model: Any, test: Points, held_out: Data, figures: dict[str, Figure]
) -> dict[str, Any]:
    errors = reconstruction_outcome(model, test).values
    hardest = np.argsort(-errors)[:_HARDEST]
    titles = [f"{error:.3g}" for error in errors[hardest]]
    columns = {"Reconstruction error": titles}
    return {"hardest": _hardest(model, test.take(hardest), held_out, columns, titles, figures)}


def _hardest(
    model: Any,
    points: Points,
    held_out: Data,
    columns: dict[str, Any],
    titles: list[str],
    figures: dict[str, Figure],
) -> list[tuple[str, Any]]:
    """The columns of their table. Images and sequences get a picture too."""
    data = held_out.take(points.rows)
    frame = None
    if isinstance(data.x, Frame):
        listed = data.x.take(range(min(_LISTED_CELLS, data.x.shape[1])), axis=1)
        frame = listed.load() if isinstance(listed, DiskFrame) else listed
    if data.ids is not None:
        place = ("Name", data.ids)
    else:
        place = ("Held-out row, from 0", points.rows) if frame is None else ("Row", frame.index)
    cells = []
    if model.kind != "table":
        count = _HARDEST if model.kind == "image" else _HARDEST_CURVES
        figures["hardest"] = plot_rows(model, points.features[:count], titles[:count])
    else:
        if frame is None:
            frame = pd.DataFrame(np.asarray(points.features)).rename(
                columns=lambda at: f"column {at + 1}"
            )
        cells = [
            (str(name), [_cell(value) for value in values])
            for name, values in frame.iloc[:, :_LISTED_CELLS].items()
        ]
    return [(name, list(values)) for name, values in (place, *columns.items(), *cells)]


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)[:40]


def _as_url(figure: Figure) -> str:
    """SVG whose names are text, so that the browser finds a font for any script."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", dpi=130, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _template() -> jinja2.Template:
    text = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True)
