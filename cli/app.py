"""The application, the options that commands share, and how errors reach the user."""

import gc
import logging
import os
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Annotated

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
Seed = Annotated[int, typer.Option(min=0, help="One seed gives the same result twice.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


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
