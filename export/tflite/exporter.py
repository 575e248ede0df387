"""Converting, checking and publishing a TFLite file."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras

from aezoo.export.description import describe_export
from aezoo.export.proof import Export, check_exportable, synthetic_rows
from aezoo.export.tflite.c_array import c_header
from aezoo.export.tflite.calibration import prepare_calibration
from aezoo.export.tflite.check import check_file
from aezoo.export.tflite.conversion import convert
from aezoo.export.tflite.graph import describe_ends, operations, serialize
from aezoo.export.tflite.input_scaling import describe_scaling
from aezoo.export.tflite.kinds import find_kind
from aezoo.export.tflite.portable import portable
from aezoo.export.tflite.runtime import description_path
from aezoo.files import PathLike, check_free, new_file

_SYNTHETIC_ROWS = 16


@dataclass(frozen=True)
class TFLiteExport(Export):
    """A checked TFLite file.

    Attributes:
        quantize: Its kind.
        operations: The built-in operations that a runtime must have.
        description_path: The JSON beside it.
        header_path: The C header beside it, if one was asked for.
    """

    quantize: str
    operations: tuple[str, ...]
    description_path: Path
    header_path: Path | None


def export_tflite(
    model: Any,
    path: PathLike,
    quantize: str | None = None,
    calibration: Any = None,
    *,
    c_array: bool = False,
    overwrite: bool = False,
) -> TFLiteExport:
    """Writes the encoder as a TFLite file, once LiteRT has run it and agreed with Keras.

    The file has built-in operations only, and the signature `serving_default` from `features` to
    `code`. What else an app must know goes to `<path>.json`.

    Args:
        quantize: "float32" (or `None`), "float16", "dynamic-range" (or "dynamic"), "int8" or
            "int8-only". All take raw float features in batches of any size, but for the last,
            which takes one row of int8 values and has no float operation.
        calibration: For the two int8 kinds, a few hundred typical rows in their raw units, as an
            array or a data frame. Only the range of each layer's values is kept.
        c_array: Whether to write the file as a C header too, at `<path>.h`.
        overwrite: Whether to replace files that exist.

    Raises:
        ExportError: If TFLite can't run the encoder, or its codes are too far from the model's.

    >>> import tempfile
    >>> x = np.random.default_rng(0).normal(1000, 50, (200, 6))
    >>> model = aezoo.Autoencoder(code_dim=8, hidden_units=(16,), seed=0)
    >>> model.compile()
    >>> _ = model.fit(x, epochs=5, verbose=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_tflite(model, f"{folder}/encoder.tflite", "int8-only", x).operations
    ('FULLY_CONNECTED',)
    """
    kind = find_kind(quantize)
    check_exportable(model)
    path = Path(path)
    header_path = Path(f"{path}.h") if c_array else None
    for target in filter(None, (path, description_path(path), header_path)):
        if target.is_dir():
            raise IsADirectoryError(
                f"{target} is a folder. Name a file, such as {target / 'encoder.tflite'}."
            )
        if not overwrite:
            check_free(target)
    scaled, rows = (
        prepare_calibration(model, calibration)
        if kind.calibrated
        else (None, synthetic_rows(model, _SYNTHETIC_ROWS))
    )
    with portable(model.encoder_network):
        graph = convert(model, kind, scaled)
        facts = describe_export(model)
        facts |= {"quantize": kind.name, **describe_ends(graph), "operations": operations(graph)}
        if kind.integer_only:
            facts["input_scaling"] = describe_scaling(model.scaling)
            if model.unscaling is not None:
                facts["output_scaling"] = _describe_unscaling(model.unscaling.targets)
        content = serialize(graph, f"aezoo code space {facts['code_space']}")
        error, latency = check_file(content, facts, model, rows)

    files = {path: content, description_path(path): f"{json.dumps(facts)}\n".encode()}
    if header_path:
        files[header_path] = c_header(path.stem, content, facts).encode()
    _publish(files, overwrite)
    return TFLiteExport(
        path=path,
        size=len(content),
        error=error,
        latency=latency,
        code_space=facts["code_space"],
        quantize=kind.name,
        operations=tuple(facts["operations"]),
        description_path=description_path(path),
        header_path=header_path,
    )


def _describe_unscaling(targets: Any) -> dict[str, list[float]]:
    """A prediction is `output · gain + offset`."""
    gain = keras.ops.divide_no_nan(1.0, targets.gain)
    return {"gain": gain.numpy().tolist(), "offset": targets.offset.numpy().tolist()}


def _publish(files: dict[Path, bytes], overwrite: bool) -> None:
    """No file appears until all are written, and the first appears last."""
    with ExitStack() as drafts:
        for path, content in files.items():
            try:
                drafts.enter_context(new_file(path, overwrite)).write_bytes(content)
            except OSError as error:
                if error.errno is None:  # one of our own, which names its cure
                    raise
                raise OSError(
                    error.errno,
                    f"Could not write the {len(content):,} bytes of {path}: {error.strerror}. "
                    "Nothing was exported. Choose a folder that you can write to, on a disk with "
                    "free space.",
                ) from error
