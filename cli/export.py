"""`aezoo export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from aezoo_cli import app


class Format(StrEnum):
    SAVED_MODEL = "saved-model"
    TFLITE = "tflite"


def _option(*names: str, panel: Format, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel=f"With --format {panel}", **settings)


def export(
    run: app.RunArgument,
    format: Annotated[Format, typer.Option(help="For TensorFlow Serving, or for edge devices.")],
    out: Annotated[Path, typer.Option(help="The folder of numbered versions, or the file.")],
    signature: Annotated[
        list[str] | None,
        _option(
            panel=Format.SAVED_MODEL,
            metavar="NAME",
            help="Also serve reconstruction, class or novelty. May be repeated.",
        ),
    ] = None,
    new_code_space: Annotated[
        bool,
        _option(
            "--new-code-space",
            panel=Format.SAVED_MODEL,
            help="Add the version although its codes don't compare with the newest one's.",
        ),
    ] = False,
    pixel_range: Annotated[
        tuple[float, float] | None,
        _option(
            panel=Format.SAVED_MODEL,
            metavar="BLACK WHITE",
            help="Black and white in the training data's units; by default from its range.",
        ),
    ] = None,
    quantize: Annotated[
        str | None,
        _option(
            panel=Format.TFLITE,
            metavar="KIND",
            help="float32 (the default), float16, dynamic-range, int8 or int8-only.",
        ),
    ] = None,
    calibration: Annotated[
        str | None,
        _option(panel=Format.TFLITE, metavar="DATA", help="Typical rows, which int8 needs."),
    ] = None,
    c_array: Annotated[
        bool, _option("--c-array", panel=Format.TFLITE, help="Also write the file as a C header.")
    ] = False,
    overwrite: app.Overwrite = False,
) -> None:
    """Export a run's encoder, checked against Keras in the runtime that will load it."""
    if format is Format.TFLITE:
        _refuse(format, signature=signature, new_code_space=new_code_space, pixel_range=pixel_range)
    else:
        _refuse(
            format, quantize=quantize, calibration=calibration, c_array=c_array, overwrite=overwrite
        )
    app.start()
    from aezoo.export import Export, export_saved_model, export_tflite
    from aezoo.training import load_run

    loaded = load_run(run)
    result: Export
    if format is Format.TFLITE:
        rows = None if calibration is None else loaded.read(calibration, lazily=True).x
        result = file = export_tflite(
            loaded.model, out, quantize, rows, c_array=c_array, overwrite=overwrite
        )
        details = {
            "Operations": ", ".join(file.operations),
            "Description": file.description_path,
            "C header": file.header_path,
        }
    else:
        result = version = export_saved_model(
            loaded.model,
            out,
            signatures=signature or (),
            new_code_space=new_code_space,
            pixel_range=pixel_range,
        )
        details = {"Signatures": ", ".join(version.signatures)}
    facts = {
        "Size": f"{result.size:,} bytes",
        "Error": f"{result.error:.2g}, relative to Keras's codes",
        "Latency": f"{result.latency * 1000:.3g} ms for one row",
        "Code space": result.code_space,
        **details,
    }
    app.out.print(f"Wrote {result.path}")
    for name, fact in facts.items():
        if fact is not None:
            app.out.print(f"  {name:<12} {fact}")


def _refuse(format: Format, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise typer.BadParameter(
                f"It does not apply to --format {format}. Leave it out.",
                param_hint=f"--{name.replace('_', '-')}",
            )
