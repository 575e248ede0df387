"""The application, the options that commands share, and how errors reach the user."""

import gc
import logging
import os
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

app = typer.Typer(
    help="Train small encoders whose codes separate the classes, and export them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

# Column names, labels and paths are printed, so nothing may be read as markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A folder made by `aezoo train`.")]
DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A table, an .npz or .npy file, a folder of images, or tfds:NAME."
    ),
]
Label = Annotated[str | None, typer.Option(help="The label column, by name or position.")]
Labels = Annotated[Path | None, typer.Option(help="A file with one label per row of DATA.")]
Group = Annotated[str | None, typer.Option(help="Rows that share this column stay together.")]
NoGroup = Annotated[bool, typer.Option("--no-group", help="Treat all rows as independent.")]
Drop = Annotated[list[str] | None, typer.Option(help="Leave this column out. May be repeated.")]
Keep = Annotated[list[str] | None, typer.Option(help="Keep this column in. May be repeated.")]
CodeDim = Annotated[int | None, typer.Option(min=1, help="The size of the code; 32 by default.")]
InputKind = Annotated[str, typer.Option(help="table, image or sequence; by default by shape.")]
Log = Annotated[
    list[str] | None,
    typer.Option(help="Take this column's logarithm; auto for skewed ones. May be repeated."),
]
Pca = Annotated[
    str | None,
    typer.Option(help="Keep so many principal components, or a share of variance like 0.95."),
]
RemoveOutliers = Annotated[
    bool, typer.Option("--remove-outliers", help="Don't train on rows far from their class.")
]
Seed = Annotated[int, typer.Option(min=0, help="One seed gives the same result twice.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def preparation(log: list[str] | None, pca: str | None, remove_outliers: bool) -> dict[str, Any]:
    """The three options as arguments of `train`."""
    columns = "auto" if log == ["auto"] else log
    return {"log": columns, "pca": _number(pca), "remove_outliers": remove_outliers}


def _number(text: str | None) -> int | float | None:
    """A count stays an `int`, since 1 is one component and 1.0 would be all the variance."""
    if text is None:
        return None
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is neither a number of components, such as 20, nor a share of the variance, "
            "such as 0.95 or 95%.",
            param_hint="--pca",
        ) from None


@cache
def start() -> None:
    """Imports aezoo, which takes seconds. Each command calls this first.

    TensorFlow's C++ code writes notices straight to descriptor 2, whatever its log level, so from
    here on only Python's `sys.stderr` reaches the terminal. AEZOO_DEBUG=1 shows everything.
    """
    if not os.environ.get("AEZOO_DEBUG"):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
        if sys.stderr is sys.__stderr__:
            sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # What the import makes lives until exit, and collecting among it costs about a second.
    gc.disable()
    import aezoo  # noqa: F401

    gc.freeze()
    gc.enable()
