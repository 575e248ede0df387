"""`aezoo evaluate`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from aezoo_cli import app
from aezoo_cli.app import out

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
LeaveOneOut = Annotated[
    bool, typer.Option("--leave-one-out", help="Test one row, or one group, at a time.")
]


def evaluate(
    run: app.RunArgument,
    data: app.DataArgument,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="DATA", help="Labeled rows to test against; by default DATA is cross-validated."
        ),
    ] = None,
    label: app.Label = None,
    labels: app.Labels = None,
    reference_labels: Annotated[
        Path | None, typer.Option(help="A file with one label per row of the reference.")
    ] = None,
    group: app.Group = None,
    no_group: app.NoGroup = False,
    folds: Annotated[int, typer.Option(min=2, help="For cross-validation.")] = 5,
    leave_one_out: LeaveOneOut = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the linear classifier and the MLP.")
    ] = False,
    seed: app.Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure a run's codes on rows that it never learned from."""
    app.start()
    from aezoo.training import evaluation
    from aezoo.training.run_folder import load_run

    found = evaluation.evaluate(
        load_run(run),
        data,
        reference=reference,
        label=label,
        labels=labels,
        reference_labels=reference_labels,
        group=group,
        no_group=no_group,
        folds=folds,
        leave_one_out=leave_one_out,
        quick=quick,
        seed=seed,
    )
    if as_json:
        print_json(found)
        return
    for line in (found.description, *found.notes):
        out.print(line)
    print_table(("Metric", "Value", "95% interval", "On"), evaluation.score_rows(found.scores))


def print_json(result: Any) -> None:
    out.print(json.dumps(asdict(result), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns that, unlike Rich's, a narrow terminal or a pipe does not cut short."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    out.print()
    for first, *others in lines:
        out.print("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]))
