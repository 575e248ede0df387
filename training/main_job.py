"""The main job: data in, a run folder out."""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aezoo import DivergenceError, __version__
from aezoo.files import PathLike, check_free, new_file, staged
from aezoo.fitting.anchor import Anchor
from aezoo.inputs import as_features, check_shape, check_values, resolve_kind
from aezoo.tables import Schema, describe, infer_schema, to_features
from aezoo.training.checkpoint import Checkpoint
from aezoo.training.data import Data, fingerprint, read_data
from aezoo.training.evaluation import score
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.report import write_report
from aezoo.training.retraining import ANCHOR_WEIGHTS, compatibility, missing_classes, successor
from aezoo.training.run_folder import Run, load_run, write_run
from aezoo.training.splits import split
from aezoo.training.understanding import understand

_HELD_OUT_SHARE = 0.15
_MOST_VALIDATION_ROWS = 2_000
_MOST_TEST_ROWS = 10_000


def train(
    data: Any,
    out: PathLike,
    code_dim: int | None = None,
    *,
    label: str | int | None = None,
    labels: Any = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | int | None = None,
    no_group: bool = False,
    input_kind: str = "auto",
    preset: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    from_run: PathLike | None = None,
    resume: bool = False,
    callbacks: Sequence[Any] = (),
    tell: Callable[[str], Any] = lambda line: None,
) -> Run:
    """Trains an encoder, measures it on held-out rows, and writes the run folder `out`.

    Args:
        data: Anything that `read_data` reads, with `label` and `labels` as there.
        out: A folder that does not exist yet. It appears whole or not at all.
        drop: Columns to leave out; `keep` names columns not to.
        group: The column whose rows must stay on one side of each split. By default a repeating
            identifier, unless `no_group`.
        from_run: An earlier run to go on from, keeping its scaling and the space of its codes.
        resume: Go on from the checkpoint of an interrupted call with the same arguments.
        callbacks: Keras callbacks for each `fit`.
        tell: Receives lines on what was understood and what is being done.

    The other arguments are `FeatureExtractor`'s.
    """
    out = Path(out)
    check_free(out)
    earlier = None if from_run is None else load_run(from_run)
    if earlier is not None:
        _check_unchanged(earlier.model, code_dim, preset, [*drop, *keep])
        input_kind = earlier.model.kind
    data = (read_data if earlier is None else earlier.read)(data, label=label, labels=labels)
    needed = (
        [column.name for column in earlier.model.schema.columns]
        if earlier and earlier.model.schema
        else keep
    )
    whole = understand(data, group=group, no_group=no_group, keep=needed)
    training, validation, test = _divide(whole, seed)
    schema, notes = _inspect(whole, training, earlier, input_kind, drop, keep)
    own_test = "the data's own test part" if whole.test is not None else "testing"
    notes.append(
        f"{len(training):,} rows are for training, {len(validation):,} for validation and "
        f"{len(test):,} {'are' if whole.test is not None else 'for'} {own_test}."
    )
    for line in notes:
        tell(line)

    extractor = FeatureExtractor(
        code_dim, epochs=epochs, input_kind=input_kind, preset=preset, random_state=seed
    )
    seen = [fingerprint(data)]
    job = {
        **extractor.get_params(),
        "aezoo": __version__,
        "data": seen[0],
        "labels and split": _digest(training),
        "columns": schema and schema.get_config(),
        "from_run": earlier and earlier.model.code_space(),
    }
    with staged(out):  # fails now, not after training, if nothing can be written there
        checkpoint = Checkpoint(out.with_name(f".{out.name}.checkpoint.npz"), job, resume)
    if resume:
        done = checkpoint.epochs_done
        tell(f"Resuming after epoch {done}." if done else "There is no checkpoint; starting anew.")

    began = time.perf_counter()
    try:
        checkpoint = _fit(extractor, training, validation, schema, earlier, checkpoint, callbacks)
    except DivergenceError:
        checkpoint.discard()
        raise
    seconds = time.perf_counter() - began
    model = extractor.model_
    refreshes = extractor.plan_.refreshes if model.shift is not None else []

    def take_in_held_out_rows() -> float:
        if len(training) == len(whole):
            return 0.0
        tell("Learning from the held-out rows too.")
        start = time.perf_counter()
        extractor.continue_fit(whole.x, whole.y, callbacks)
        return time.perf_counter() - start

    with new_file(out) as folder:
        folder.mkdir()
        if whole.test is not None:
            seconds += take_in_held_out_rows()
        tell("Measuring the codes.")
        reference = training if whole.test is None else whole
        metrics: dict[str, Any] = {
            "figures_of": _figures_of(whole, test, earlier),
            "test": score(model, reference, test, quick=True, seed=seed) if len(test) else {},
        }
        if earlier is not None:
            metrics["compatibility"] = _judge(earlier.model, model, reference, test)
            notes.append(metrics["compatibility"]["verdict"])
            seen += earlier.manifest["data"]["fingerprints"]
        write_report(
            folder / "report.html",
            model,
            reference=reference,
            held_out=test,
            scores=metrics["test"],
            history=checkpoint.history,
            refreshed_at=refreshes,
            figures_of=metrics["figures_of"],
            notes=notes,
        )
        if whole.test is None:
            seconds += take_in_held_out_rows()
        model.anchor = None
        if earlier is not None and metrics["compatibility"]["compatible"]:
            model.claim_code_space(earlier.model.code_space())

        tell("Exporting, and checking the exports.")
        metrics |= {"training_seconds": seconds, "history": checkpoint.history}
        settings = {"code_dim": model.code_dim, "preset": preset, "refreshes": refreshes}
        manifest = {
            "settings": {**settings, **extractor.plan_._asdict(), "model": model.get_config()},
            "seed": seed,
            "data": {"name": Path(whole.source).name, "rows": len(whole), "fingerprints": seen},
        }
        write_run(folder, model, manifest, metrics)
    checkpoint.discard()
    return Run(out, model, manifest, metrics)


def _divide(whole: Data, seed: int) -> tuple[Data, Data, Data]:
    """The training, validation and test parts. The data's own test part is used if it has one."""
    rows = len(whole)
    validation, test = (
        min(_HELD_OUT_SHARE, most / max(rows, 1))
        for most in (_MOST_VALIDATION_ROWS, _MOST_TEST_ROWS)
    )
    strata = np.zeros(rows, int) if whole.y is None else whole.y
    parts = split(strata, whole.groups, validation, test if whole.test is None else 0.0, seed)
    tested = whole.take(parts.test) if whole.test is None else whole.test
    if whole.test is None and whole.ids is None and isinstance(whole.x, np.ndarray):
        tested.ids = np.array([f"x[{row}]" for row in parts.test])  # for the hardest samples
    return whole.take(parts.train), whole.take(parts.validation), tested


def _inspect(
    whole: Data,
    training: Data,
    earlier: Run | None,
    input_kind: str,
    drop: Sequence[str],
    keep: Sequence[str],
) -> tuple[Schema | None, list[str]]:
    """Settles the columns from the training rows, and checks every row before any long work."""
    parts = [part for part in (whole, whole.test) if part is not None]
    if isinstance(whole.x, pd.DataFrame) and (earlier is None or earlier.model.schema):
        schema = (
            earlier.model.schema
            if earlier
            else infer_schema(training.x, training.y, drop=drop, keep=keep)
        )
        for part in parts:
            to_features(part.x, schema)
        return schema, [*whole.notes, *describe(schema)]
    if drop or keep:
        raise ValueError(f"{whole.source} has no named columns to drop or keep.")
    x = as_features(whole.x)
    kind = resolve_kind(input_kind, x.shape[1:], x.dtype)
    for part, name in zip(parts, ("x", "x_test"), strict=False):
        check_values(check_shape(as_features(part.x), x.shape[1:], name), kind, name)
    size = " × ".join(map(str, x.shape[1:]))
    read_as = {
        "table": f"a table of {size} numbers a row",
        "image": f"images of {size}",
        "sequence": f"sequences of {size} (time × channels)",
    }
    return None, [*whole.notes, f"The rows are read as {read_as[kind]}."]


def _check_unchanged(model: Any, code_dim: int | None, preset: str | None, columns: list) -> None:
    if code_dim not in (None, model.code_dim) or preset or columns:
        raise ValueError(
            f"Training from an earlier run keeps its network, its columns and its code size of "
            f"{model.code_dim}. Leave out the code size, the preset and the columns to drop or keep."
        )


def _fit(
    extractor: FeatureExtractor,
    training: Data,
    validation: Data,
    schema: Schema | None,
    earlier: Run | None,
    checkpoint: Checkpoint,
    callbacks: Sequence[Any],
) -> Checkpoint:
    """Trains once; from an earlier run, with ever firmer anchors until old and new codes mix."""
    for attempt, weight in enumerate(ANCHOR_WEIGHTS):
        start = None
        if earlier is not None:
            start = successor(earlier.model, training, extractor.random_state)
            start.anchor = Anchor.of(earlier.model, training.x, weight)
        if attempt:
            checkpoint = Checkpoint(checkpoint.path, checkpoint.identity, resume=False)
        extractor.fit(
            training.x,
            training.y,
            validation_data=(validation.x, validation.y) if len(validation) else None,
            schema=schema,
            start=start,
            callbacks=[checkpoint, *callbacks],
        )
        if (
            earlier is None
            or compatibility(earlier.model, start, training, validation)["compatible"]
        ):
            break
    return checkpoint


def _judge(previous: Any, model: Any, stored: Data, test: Data) -> dict[str, Any]:
    found = compatibility(previous, model, stored, test)
    lines = []
    if len(test):
        lines.append(
            f"Against the earlier encoder's codes, 5-NN accuracy is {found['new_queries']:.2%} "
            f"with new queries and {found['old_queries']:.2%} with old ones."
        )
    if missing := missing_classes(previous, stored):
        found["compatible"] = False
        lines.append(
            f"The data has no rows of the earlier classes {missing[:10]}, whose codes may have moved."
        )
    kept = "Stored codes stay valid."
    lines.append(
        kept if found["compatible"] else "This is a new code space: encode stored rows again."
    )
    return {**found, "verdict": " ".join(lines)}


def _figures_of(whole: Data, test: Data, earlier: Run | None) -> str:
    if not len(test):
        return "There were too few rows to hold any out, so nothing was measured."
    if whole.test is not None:
        line = f"The figures are the saved encoder's, on the data's own {len(test):,} test rows."
    else:
        line = (
            f"The figures are from {len(test):,} held-out rows, and belong to the encoder as it "
            "was before a short continuation. The saved encoder has learned from those rows too."
        )
    return line + " The earlier run may have seen those rows, which would flatter them." * bool(
        earlier
    )


def _digest(training: Data) -> str:
    rows = pd.DataFrame({"y": training.y, "groups": training.groups}, index=range(len(training)))
    return hashlib.sha256(rows.to_csv().encode()).hexdigest()
