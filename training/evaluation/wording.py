"""The metrics' names, and figures as text."""

from typing import NamedTuple

import numpy as np

from aezoo.training.evaluation.uncertainty import Estimate


class Metric(NamedTuple):
    title: str
    share: bool = True


METRICS = {
    "knn": Metric("5-NN accuracy"),
    "centroid": Metric("Nearest-centroid accuracy"),
    "linear": Metric("Linear accuracy"),
    "mlp": Metric("Accuracy of an MLP from the encoder"),
    "balanced_accuracy": Metric("Balanced 5-NN accuracy"),
    "precision_at_1": Metric("Precision@1"),
    "map_at_r": Metric("MAP@R"),
    "reconstruction_error": Metric("Reconstruction error", share=False),
}


def value_text(name: str, value: float) -> str:
    return f"{value:.2%}" if METRICS[name].share else f"{value:.4g}"


def interval_text(name: str, figure: Estimate) -> str:
    if figure["low"] is None:
        return "unknown"
    return f"{value_text(name, max(figure['low'], 0))} to {value_text(name, figure['high'])}"


def rows_text(figure: Estimate) -> str:
    """What a figure rests on, as in "165 rows in 11 groups"."""
    rows, units = figure["rows"], figure["units"]
    return counted(rows, "row") + ("" if units == rows else f" in {counted(units, 'group')}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_rows(scores: dict[str, Estimate]) -> list[tuple[str, str, str, str]]:
    """For each figure: its title, its value, its 95% interval and what it rests on."""
    return [
        (
            metric.title,
            value_text(name, scores[name]["value"]),
            interval_text(name, scores[name]),
            rows_text(scores[name]),
        )
        for name, metric in METRICS.items()
        if name in scores
    ]


def folds_text(asked: int | None, made: int, groups: np.ndarray | None) -> str:
    if asked is None:
        return f"leaving out one {'row' if groups is None else 'group'} at a time"
    return f"{made}-fold cross-validation{'' if groups is None else ' of whole groups'}"
