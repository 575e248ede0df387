"""The proof that a written SavedModel answers as Keras does."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from aezoo.export.proof import ExportError, median_latency, relative_error
from aezoo.export.serving.loader import served
from aezoo.export.serving.signatures import DEFAULT, Signature
from aezoo.export.serving.warmup import read_warmup

# A graph fuses operations, which moves their rounding; 16-bit networks round far more coarsely.
_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
_FLOAT32_TOLERANCE = 1e-4


def check_version(
    folder: Path, model: Any, signatures: dict[str, Signature]
) -> tuple[float, float]:
    """The error of the codes and the latency of one row, or an `ExportError`."""
    try:
        return _measure(folder, model, signatures)
    except tf.errors.OpError as error:
        raise ExportError(
            "The SavedModel fails in a graph session, as it would in Serving, so nothing was "
            "exported. Check that your own layers keep their state in weights, and take any batch "
            f"size. TensorFlow reported: {error.message}"
        ) from error


def _measure(folder: Path, model: Any, signatures: dict[str, Signature]) -> tuple[float, float]:
    # `layers` would leave out those inside a plain layer.
    dtypes = {layer.compute_dtype for layer in model._flatten_layers()}
    tolerance = max(_TOLERANCES.get(dtype, _FLOAT32_TOLERANCE) for dtype in dtypes)
    errors = {}
    with served(folder) as predict:
        # Each warm-up record holds the first row of a request, so that row is checked alone.
        first_rows = dict(read_warmup(folder))
        for name, (form, answer) in signatures.items():
            alone, together = predict(name, first_rows[name]), predict(name, form.request)
            for output, expected in answer(model, tf.constant(form.features)).items():
                got = np.concatenate([alone[output], together[output][1:]])
                errors[name, output] = error = _error(got, expected.numpy())
                if not error <= tolerance:
                    raise ExportError(
                        f"The output '{output}' of the signature '{name}' differs from Keras's by "
                        f"{error:.2g} (at most {tolerance:g} is allowed), so nothing was exported. "
                        "Check that your own layers are not random outside training, treat each "
                        "row on its own, and keep their state in weights."
                    )
        latency = median_latency(lambda: predict(DEFAULT, first_rows[DEFAULT]))
    return errors[DEFAULT, "code"], latency


def _error(got: np.ndarray, expected: np.ndarray) -> float:
    """The relative error of numbers, or the share of classes and flags that differ."""
    if expected.dtype.kind == "f":
        return relative_error(got, expected)
    return float(np.mean(got != expected))
