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
    log: Annotated[
        list[str] | None,
        typer.Option(help="Take this column's logarithm; auto for skewed ones. May be repeated."),
    ] = None,
    pca: Annotated[
        str | None,
        typer.Option(help="Keep so many principal components, or a share of variance like 0.95."),
    ] = None,
    remove_outliers: Annotated[
        bool,
        typer.Option("--remove-outliers", help="Don't train on rows far from their class."),
    ] = False,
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
    components = _number(pca)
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
            log="auto" if log == ["auto"] else log,
            pca=components,
            remove_outliers=remove_outliers,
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
