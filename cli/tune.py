"""`aezoo tune`."""

from pathlib import Path
from typing import Annotated

import typer

from aezoo_cli import app
from aezoo_cli.evaluate import print_table

_OUT = Path("tuning")


def tune(
    data: app.DataArgument,
    out: Annotated[Path, typer.Option(help="The folder to make; it must not exist.")] = _OUT,
    label: app.Label = None,
    labels: app.Labels = None,
    code_dim: Annotated[
        list[int] | None,
        typer.Option(min=1, help="A size of code to try; by default 2 to 32. May be repeated."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="search, prune or grow; by default all. May be repeated."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="The most networks that the search trains.")
    ] = None,
    drop: app.Drop = None,
    keep: app.Keep = None,
    group: app.Group = None,
    no_group: app.NoGroup = False,
    input_kind: app.InputKind = "auto",
    log: app.Log = None,
    pca: app.Pca = None,
    remove_outliers: app.RemoveOutliers = False,
    preset: Annotated[
        str | None, typer.Option(help="Settings to start from, as for `aezoo train`.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="By default from the data.")] = None,
    seed: app.Seed = 0,
) -> None:
    """Find the smallest code and network that are as good as the best, and write their preset."""
    preparation = app.preparation(log, pca, remove_outliers)
    app.start()
    from aezoo.training.sizing import tuning
    from aezoo_cli.progress import ProgressBar

    with ProgressBar() as bar:
        found = tuning.tune(
            data,
            out,
            code_dim or None,
            methods=method or tuning.METHODS,
            trials=trials or tuning.TRIALS,
            label=label,
            labels=labels,
            drop=drop or (),
            keep=keep or (),
            group=group,
            no_group=no_group,
            input_kind=input_kind,
            **preparation,
            preset=preset,
            epochs=epochs,
            seed=seed,
            progress=bar,
            tell=app.err.print,
        )
    remarks = {found.best: "best", found.chosen: "recommended"}
    rows = [
        (
            trial.sizes.layers_text,
            str(trial.sizes.code_dim),
            f"{trial.weights:,}",
            trial.method,
            found.error_text(trial.error),
            remarks.get(trial, ""),
        )
        for trial in sorted(found.trials, key=lambda trial: trial.size)
    ]
    print_table(("Layers", "Code", "Weights", "Trained", "Error", ""), rows)
    app.out.print(f"\n{found.verdict}")
    app.out.print(
        f"Wrote {out}. {out / 'sizes.png'} shows the error against the size. To train that "
        f"network, give `aezoo train` the same data options and --preset {out / 'preset.json'}"
    )
