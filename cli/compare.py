"""`aezoo compare`."""

from typing import Annotated

import typer

from aezoo_cli import app
from aezoo_cli.app import err, out
from aezoo_cli.evaluate import AsJson, LeaveOneOut, print_json, print_table


def compare(
    data: app.DataArgument,
    label: app.Label = None,
    labels: app.Labels = None,
    code_dim: app.CodeDim = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Rows to test on; by default some are held out."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate, fitting each method this often.")
    ] = None,
    leave_one_out: LeaveOneOut = False,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="raw, pca, lda, autoencoder, classifier or aezoo; by default all. May be repeated."
        ),
    ] = None,
    drop: app.Drop = None,
    keep: app.Keep = None,
    group: app.Group = None,
    no_group: app.NoGroup = False,
    input_kind: app.InputKind = "auto",
    epochs: Annotated[int | None, typer.Option(min=1, help="By default from the data.")] = None,
    seed: app.Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Set aezoo beside raw features, PCA, LDA, a plain autoencoder and a classifier."""
    app.start()
    from aezoo.training import evaluation
    from aezoo.training.evaluation import METHODS, interval_text, value_text

    found = evaluation.compare(
        data,
        code_dim,
        test=test,
        methods=method or METHODS,
        folds=folds,
        leave_one_out=leave_one_out,
        label=label,
        labels=labels,
        drop=drop or (),
        keep=keep or (),
        group=group,
        no_group=no_group,
        input_kind=input_kind,
        epochs=epochs,
        seed=seed,
        tell=err.print,
    )
    if as_json:
        print_json(found)
        return
    others = {"balanced_accuracy": "Balanced", "precision_at_1": "P@1", "map_at_r": "MAP@R"}
    rows = [
        (
            METHODS[name],
            str(found.sizes[name]),
            value_text("knn", scores["knn"]["value"]),
            interval_text("knn", scores["knn"]),
            *(value_text(key, scores[key]["value"]) if key in scores else "" for key in others),
            f"{found.seconds[name]:.1f} s",
        )
        for name, scores in found.scores.items()
    ]
    print_table(("Method", "Size", "5-NN", "95% interval", *others.values(), "Fit"), rows)
    out.print(f"\n{found.verdict}")
