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
    tolerance = _TOLERANCES.get(model.encoder_network.compute_dtype, _FLOAT32_TOLERANCE)
    errors = {}
    with served(folder) as predict:
        # Serving gives up on a version if one of these fails.
        for name, request in read_warmup(folder):
            predict(name, request)
        for name, (form, answer) in signatures.items():
            got = predict(name, form.request)
            for output, expected in answer(model, tf.constant(form.features)).items():
                errors[name, output] = error = _error(got[output], expected.numpy())
                if not error <= tolerance:
                    raise ExportError(
                        f"The output '{output}' of the signature '{name}' differs from Keras's by "
                        f"{error:.2g} (at most {tolerance:g} is allowed), so nothing was exported. "
                        "Check that your own layers are not random outside training, and keep "
                        "their state in weights."
                    )
        row = {"features": signatures[DEFAULT].form.features[:1]}
        return errors[DEFAULT, "code"], median_latency(lambda: predict(DEFAULT, row))


def _error(got: np.ndarray, expected: np.ndarray) -> float:
    """The relative error of numbers, or the share of classes and flags that differ."""
    if expected.dtype.kind == "f":
        return relative_error(got, expected)
    return float(np.mean(got != expected))
