"""What every export must show before it appears, and what the caller learns of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


class ExportError(RuntimeError):
    """An export could not be made, or did not compute what the model does."""


@dataclass(frozen=True)
class Export:
    """A checked export.

    Attributes:
        path: The file, or the version's folder.
        size: Its bytes on disk.
        error: `‖exported − Keras‖ / ‖Keras‖` over the codes of the rows that it was checked on.
        latency: The median seconds for a single row, in the consumer's runtime.
        code_space: Codes compare only with codes of the same space.
    """

    path: Path
    size: int
    error: float
    latency: float
    code_space: str

    def __fspath__(self) -> str:
        return str(self.path)


def check_exportable(model: Any) -> None:
    if not hasattr(model, "code_of"):
        raise TypeError(f"Expected one of aezoo's models. Received: {type(model).__name__}")
    if not model.fitted:
        raise ValueError("The model is not built and trained yet. Call `fit` before exporting it.")
    for weight in model.weights:
        if not np.isfinite(weight.numpy()).all():
            raise ExportError(
                f"The weight '{weight.path}' holds NaN or infinity, so nothing was exported. "
                "Training diverged: train again with a lower learning rate."
            )


def synthetic_rows(model: Any, count: int, seed: int = 0) -> np.ndarray:
    """Random features within the training range. They hold nothing of any training row."""
    low, high = (end.numpy().astype("float64") for end in (model.scaling.low, model.scaling.high))
    rows = np.random.default_rng(seed).uniform(low, high, (count, *model.feature_shape))
    categories = np.flatnonzero(getattr(model.scaling, "categories", ()))
    rows[..., categories] = rows[..., categories].round()
    return rows.astype("float32")


def relative_error(got: np.ndarray, expected: np.ndarray) -> float:
    """`‖got − expected‖ / ‖expected‖`, or infinity if the shapes differ or a value is NaN."""
    if got.shape != expected.shape or not np.isfinite(got).all():
        return float("inf")
    expected = expected.astype("float64")
    return float(np.linalg.norm(got - expected) / max(float(np.linalg.norm(expected)), 1e-30))


def median_latency(run: Callable[[], Any], repeats: int = 15) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds))
