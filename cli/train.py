"""`aezoo train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from aezoo_cli import app
from aezoo_cli.app import out as console


@contextmanager
def _hint_at_resuming() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        app.err.print("Interrupted. Add --resume to the same command to go on.")
        raise


def train(
    data: app.DataArgument,
    out: Annotated[Path, typer.Option(help="The run folder to make. It must not exist.")],
    label: app.Label = None,
    labels: app.Labels = None,
    code_dim: app.CodeDim = None,
    drop: app.Drop = None,
    keep: app.Keep = None,
    group: app.Group = None,
    no_group: app.NoGroup = False,
    input_kind: app.InputKind = "auto",
    log: app.Log = None,
    pca: app.Pca = None,
    remove_outliers: app.RemoveOutliers = False,
    preset: Annotated[
        str | None, typer.Option(help="A name from `aezoo presets`, a settings file or a run.")
    ] = None,
    effort: Annotated[
        str, typer.Option(help="fast, standard or best: time against quality.")
    ] = "standard",
    epochs: Annotated[int | None, typer.Option(min=1, help="By default from the data.")] = None,
    seed: app.Seed = 0,
    from_run: Annotated[
        Path | None, typer.Option("--from", help="Go on from this run, and keep its codes valid.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from where this command was interrupted.")
    ] = False,
) -> None:
    """Train an encoder, measure it, and export it to a run folder."""
    preparation = app.preparation(log, pca, remove_outliers)
    app.start()
    import aezoo.training
    from aezoo.training.cluster import Cluster
    from aezoo_cli.progress import ProgressBar

    with ProgressBar() as bar, _hint_at_resuming():
        run = aezoo.training.train(
            data,
            out,
            code_dim,
            label=label,
            labels=labels,
            drop=drop or (),
            keep=keep or (),
            group=group,
            no_group=no_group,
            input_kind=input_kind,
            **preparation,
            preset=preset,
            effort=effort,
            epochs=epochs,
            seed=seed,
            from_run=from_run,
            resume=resume,
            progress=bar,
            tell=console.print,
        )
    if not Cluster().is_chief:
        return
    metrics = run.metrics
    console.print(f"Training took {metrics['training_seconds']:.1f} s.")
    if "knn" in metrics["test"]:
        console.print(f"5-NN accuracy of the codes: {metrics['test']['knn']['value']:.2%}.")
    console.print(metrics["figures_of"])
    if "compatibility" in metrics:
        console.print(metrics["compatibility"]["verdict"])
    console.print(f"Wrote {out}. Open {out / 'report.html'} to see how good the codes are.")
