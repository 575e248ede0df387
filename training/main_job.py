"""The main job: data in, a run folder out."""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from aezoo import DivergenceError, __version__
from aezoo.arguments import check_choice, check_count
from aezoo.files import PathLike, clear_the_way, new_file
from aezoo.fitting.anchor import Anchor
from aezoo.presets import load_preset
from aezoo.training import retraining
from aezoo.training.checkpoint import Checkpoint
from aezoo.training.data import fingerprint, read_data
from aezoo.training.evaluation import score
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.plan import EFFORTS
from aezoo.training.preparation import Parts, prepare
from aezoo.training.recipe import as_followed
from aezoo.training.report import write_report
from aezoo.training.run_folder import Run, load_run, write_run
from aezoo.training.understanding import understand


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
    preset: Any = None,
    effort: str = "standard",
    epochs: int | None = None,
    seed: int = 0,
    from_run: PathLike | None = None,
    resume: bool = False,
    callbacks: Sequence[Any] = (),
    progress: Any = None,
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
        callbacks: Keras callbacks for the main `fit`.
        progress: A Keras callback for a preset's earlier stages and the continuation as well.
        tell: Receives lines on what was understood and what is being done.

    The other arguments are `FeatureExtractor`'s.
    """
    out, seed = Path(out), check_count("seed", seed, minimum=0)
    settings = load_preset(preset)
    clear_the_way(out)
    earlier = None if from_run is None else load_run(from_run)
    previous = None if earlier is None else earlier.model
    inherited = {} if earlier is None else load_preset(earlier.path.resolve())
    needed = keep
    if previous is not None:
        retraining.check_unchanged(previous, code_dim, input_kind, bool(preset or drop or keep))
        # The network is the earlier run's, and of its training only the loss carries on.
        input_kind, settings = previous.kind, {"loss": inherited.get("loss")}
        needed = [column.name for column in previous.schema.columns] if previous.schema else []
    elif input_kind == "auto":
        input_kind = settings.get("model", {}).get("input_kind", "auto")
    data = (read_data if earlier is None else earlier.read)(data, label=label, labels=labels)
    whole = understand(data, group=group, no_group=no_group, keep=needed)
    parts = prepare(whole, seed, input_kind, drop, keep, previous)
    if previous is not None:
        parts.notes.append(retraining.what_is_kept(previous))
    for line in parts.notes:
        tell(line)

    extractor = FeatureExtractor(
        code_dim if code_dim is None else check_count("code_dim", code_dim),
        epochs=epochs if epochs is None else check_count("epochs", epochs),
        input_kind=input_kind,
        preset=settings,
        effort=check_choice("effort", effort, EFFORTS),
        random_state=seed,
    )
    known = earlier.manifest["data"]["fingerprints"] if earlier else []
    own = fingerprint(data)
    identity = _identity(extractor, parts, own, previous)
    checkpoint = Checkpoint(out.with_name(f".{out.name}.checkpoint.npz"), identity, resume)
    if resume:
        done = checkpoint.epochs_done
        tell(f"Resuming after epoch {done}." if done else "There is no checkpoint; starting anew.")

    watchers = [] if progress is None else [progress]
    began = time.perf_counter()
    try:
        checkpoint = _fit(extractor, parts, previous, checkpoint, callbacks, watchers)
    except DivergenceError:
        checkpoint.discard()
        raise
    seconds = time.perf_counter() - began
    model = extractor.model_
    refreshes = extractor.refreshes_
    extractor.history_ = checkpoint.history  # with the epochs from before an interruption
    if doubt := checkpoint.history.get("doubt", [0])[-1]:
        line = (
            f"About {doubt:.0%} of the labels disagree with their neighbors, and counted for less."
        )
        parts.notes.append(line)
        tell(line)

    def take_in_held_out_rows() -> float:
        if len(parts.training) == len(whole):
            return 0.0
        tell("Learning from the held-out rows too.")
        start = time.perf_counter()
        extractor.continue_fit(whole.x, whole.y, watchers)
        return time.perf_counter() - start

    with new_file(out) as folder:
        folder.mkdir()
        if whole.test is not None:
            seconds += take_in_held_out_rows()
        tell("Measuring the codes.")
        reference = parts.training if whole.test is None else whole
        learned = bool(known) and (own if data.test is None else fingerprint(data.test)) in known
        test = parts.test.take(slice(0)) if learned else parts.test
        metrics: dict[str, Any] = {
            "figures_of": _figures_of(parts, previous is not None, learned),
            "test": score(model, reference, test, quick=True, seed=seed) if len(test) else {},
        }
        if previous is not None:
            mixing = retraining.compatibility(previous, model, reference, parts.test)
        write_report(
            folder / "report.html",
            model,
            reference=reference,
            held_out=test,
            scores=metrics["test"],
            history=checkpoint.history,
            refreshed_at=refreshes,
            figures_of=metrics["figures_of"],
            notes=parts.notes,
        )
        if whole.test is None:
            seconds += take_in_held_out_rows()
        if previous is not None:
            model.anchor = None
            metrics["compatibility"] = retraining.settle(
                previous, model, reference, parts.test, mixing
            )

        tell("Exporting, and checking the exports.")
        metrics |= {"training_seconds": seconds, "history": checkpoint.history}
        if extractor.trials_:
            metrics["trials"] = extractor.trials_
        used = {
            "code_dim": model.code_dim,
            "preset": Path(preset).name if isinstance(preset, str | Path) else None,
            "effort": effort,
            "refreshes": refreshes,
            **extractor.plan_._asdict(),
            "model": model.get_config(),
            "recipe": as_followed(
                inherited | extractor.settings_,
                model,
                extractor.plan_,
            ),
        }
        source = {"name": Path(whole.source).name, "rows": len(whole)}
        manifest = {
            "settings": used,
            "seed": seed,
            "data": {**source, "fingerprints": [own, *known]},
        }
        write_run(folder, model, manifest, metrics)
    checkpoint.discard()
    return Run(out, model, manifest, metrics)


def _fit(
    extractor: FeatureExtractor,
    parts: Parts,
    previous: Any,
    checkpoint: Checkpoint,
    callbacks: Sequence[Any],
    watchers: list,
) -> Checkpoint:
    """Trains once; from an earlier model, with ever firmer anchors until old and new codes mix."""
    training, validation = parts.training, parts.validation
    for attempt, weight in enumerate(retraining.ANCHOR_WEIGHTS):
        start = None
        if previous is not None:
            start = retraining.successor(previous, training, extractor.random_state)
            start.anchor = Anchor.of(previous, training.x, weight)
        if attempt:
            checkpoint = Checkpoint(checkpoint.path, checkpoint.identity, resume=False)
        extractor.fit(
            training.x,
            training.y,
            validation_data=(validation.x, validation.y) if len(validation) else None,
            schema=parts.schema,
            start=start,
            callbacks=[checkpoint, *callbacks, *watchers],
            stage_callbacks=watchers,
        )
        if previous is None or retraining.is_firm(previous, start, training, validation):
            break
    return checkpoint


def _identity(extractor: FeatureExtractor, parts: Parts, data: str, previous: Any) -> dict:
    """What must be the same for a checkpoint to be resumed."""
    training = parts.training
    rows = pd.DataFrame({"y": training.y, "groups": training.groups}, index=range(len(training)))
    return {
        **extractor.get_params(),
        "aezoo": __version__,
        "data": data,
        "labels and split": hashlib.sha256(rows.to_csv().encode()).hexdigest(),
        "columns": parts.schema and parts.schema.get_config(),
        "from_run": None if previous is None else previous.code_space(),
    }


def _figures_of(parts: Parts, retrained: bool, learned: bool) -> str:
    count = len(parts.test)
    if learned:
        return "The earlier run learned from all these rows, so none can test the codes."
    if not count:
        return f"No row could be held out, so nothing was measured. {parts.caveat}".strip()
    if parts.whole.test is not None:
        line = f"The figures are the saved encoder's, on {count:,} of the data's own test rows."
        return f"{line} {parts.caveat}".strip()
    line = (
        f"The figures are from {count:,} held-out rows, and belong to the encoder as it was before "
        "a short continuation. The saved encoder has learned from those rows too."
    )
    warning = (
        "If the data includes rows that the earlier run learned from, the figures are too good: "
        "evaluate on new rows. "
    )
    return warning * retrained + line
