"""Converting, checking and publishing a TFLite file."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aezoo.export.description import describe_export
from aezoo.export.proof import Export, check_exportable, synthetic_rows
from aezoo.export.tflite.calibration import prepare_calibration
from aezoo.export.tflite.check import check_file
from aezoo.export.tflite.conversion import convert
from aezoo.export.tflite.graph import describe_ends, operations, serialize
from aezoo.export.tflite.input_scaling import describe_scaling
from aezoo.export.tflite.kinds import find_kind
from aezoo.export.tflite.runtime import description_path
from aezoo.files import PathLike, check_free, staged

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
    """Writes the encoder as a TFLite file, once LiteRT has run it and agreed with Keras."""
    kind = find_kind(quantize)
    check_exportable(model)
    path = Path(path)
    if not overwrite:
        check_free(path)
    scaled, rows = (
        prepare_calibration(model, calibration)
        if kind.calibrated
        else (None, synthetic_rows(model, _SYNTHETIC_ROWS))
    )
    graph = convert(model, kind, scaled)
    facts = describe_export(model)
    facts |= {"quantize": kind.name, **describe_ends(graph), "operations": operations(graph)}
    if kind.integer_only:
        facts["input_scaling"] = describe_scaling(model.scaling)
    content = serialize(graph, f"aezoo code space {facts['code_space']}")
    with staged(path) as draft:
        draft.write_bytes(content)
        description_path(draft).write_text(json.dumps(facts), "utf-8")
        error, latency = check_file(draft, model, rows)
        description_path(draft).replace(description_path(path))
        draft.replace(path)
    return TFLiteExport(
        path,
        len(content),
        error,
        latency,
        facts["code_space"],
        kind.name,
        tuple(facts["operations"]),
        description_path(path),
        None,
    )
