"""The comparison with Keras that a TFLite file must pass."""

from typing import Any

import numpy as np

from aezoo.export.proof import ExportError, median_latency, relative_error
from aezoo.export.tflite.kinds import KINDS, Kind
from aezoo.export.tflite.runtime import TFLiteEncoder
from aezoo.tables import UNSEEN


def check_file(
    content: bytes, description: dict[str, Any], model: Any, rows: np.ndarray
) -> tuple[float, float]:
    """The file's relative error on `rows`, as a batch and alone, and its latency."""
    rows = np.concatenate([rows, _with_gaps(model, rows)]) if model.fills_gaps else rows
    try:
        encoder = TFLiteEncoder(content, description)
        codes = np.concatenate([encoder.encode(rows), encoder.encode(rows[:1])])
    except (RuntimeError, ValueError) as error:
        raise ExportError(
            "The LiteRT interpreter can't run the converted encoder, so nothing was exported: "
            f"{error}\nCheck that each layer of your own works with any batch size, or use "
            "`export_saved_model`."
        ) from error
    expected = model.in_batches(model.code_of, rows)
    expected, kind = np.concatenate([expected, expected[:1]]), KINDS[description["quantize"]]
    distance = relative_error(codes, expected)
    if kind.name != "float32" and np.isfinite(distance):
        pairs = model.in_use(codes, expected, np.concatenate([rows, rows[:1]]))
        distance = max(relative_error(*pair) for pair in pairs)
    if distance > kind.tolerance:
        raise ExportError(
            f"The {kind.name} file's codes differ from the model's by {distance:.2g} of their "
            f"size, where {kind.tolerance:g} is allowed, so nothing was exported. "
            f"{_cure(kind, model)}."
        )
    return distance, median_latency(lambda: encoder.encode(rows[:1]))


def _cure(kind: Kind, model: Any) -> str:
    if kind.name == "float32":
        return "Check that each layer of your own gives one output on every call and in any batch"
    if kind.name != "float16" and model.measures_distances:
        return "Distances need more than 256 levels, so choose 'float16'"
    if kind.calibrated:
        return "Calibrate on more rows, drawn at random, or choose 'dynamic-range' or 'float16'"
    return "Export as 'float32'"


def _with_gaps(model: Any, rows: np.ndarray) -> np.ndarray:
    """A table's rows, in which every column is missing once and every category unseen once."""
    count, columns = rows.shape
    gaps = np.arange(columns) % count == np.arange(count)[:, None]
    unseen = np.roll(gaps, 1, axis=0) & (np.array(model.scaling.categories or 0) > 0)
    return np.where(gaps, np.nan, np.where(unseen, UNSEEN, rows))
