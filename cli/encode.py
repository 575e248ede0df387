"""`aezoo encode`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aezoo_cli import app
from aezoo_cli.app import out as console


def encode(
    run: app.RunArgument,
    data: app.DataArgument,
    out: Annotated[Path, typer.Option(help="A .npy, .csv or .parquet file to write.")],
    id_column: Annotated[
        str | None, typer.Option(help="Carry this column into the output.")
    ] = None,
    classify: Annotated[bool, typer.Option("--class", help="Add the predicted class.")] = False,
    novelty: Annotated[
        bool, typer.Option("--novelty", help="Add a novelty score and an out-of-range flag.")
    ] = False,
    nearest: Annotated[
        str | None, typer.Option(metavar="DATA", help="Add the nearest rows of this data.")
    ] = None,
    k: Annotated[int, typer.Option(min=1, help="How many nearest rows.")] = 5,
    part: Annotated[
        Literal["all", "train", "test"], typer.Option(help="For data with a test part of its own.")
    ] = "all",
    overwrite: app.Overwrite = False,
) -> None:
    """Write the code of every row, in the input's order."""
    bare = out.suffix.lower() == ".npy"
    if out.suffix.lower() not in (".npy", ".csv", ".parquet"):
        raise ValueError(f"--out must end in .npy, .csv or .parquet. Received: {out}")
    if bare and (id_column or classify or novelty or nearest):
        raise ValueError(
            "A .npy file holds the codes alone. Write .csv or .parquet to add columns."
        )
    app.start()
    from aezoo.files import check_free
    from aezoo.training import load_run, write_codes
    from aezoo.training.outputs import select_part

    if not overwrite:
        check_free(out)
    trained = load_run(run)
    rows = select_part(trained.read(data, id_column=id_column, lazily=True), part)
    reference = None if nearest is None else trained.read(nearest, id_column=id_column, lazily=True)
    for note in rows.notes:
        console.print(note)
    write_codes(
        out,
        trained.model,
        rows,
        classify=classify,
        novelty=novelty,
        reference=reference,
        k=k,
        overwrite=overwrite,
    )
    console.print(f"Wrote {len(rows):,} codes of size {trained.model.code_dim} to {out}.")
