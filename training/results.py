"""What goes into a run folder: the figures and the report, and then the model."""

from pathlib import Path
from typing import Any

from aezoo.training import retraining
from aezoo.training.data import Data
from aezoo.training.evaluation import score
from aezoo.training.evaluation.scoring import QUICK
from aezoo.training.job import Job
from aezoo.training.preparation import Parts
from aezoo.training.preparation_record import model_record
from aezoo.training.recipe import as_followed
from aezoo.training.report import write_report
from aezoo.training.run_folder import write_run


def measure(job: Job, folder: Path) -> dict[str, Any]:
    """Scores the model as it is now, which has not seen the test rows, and writes the report."""
    job.tell("Measuring the codes.")
    parts, extractor, model = job.parts, job.extractor, job.extractor.model_
    reference = _reference(parts)
    learned = job.test_fingerprint in _earlier_fingerprints(job)
    test = parts.test.take(slice(0)) if learned else parts.test
    seed = extractor.random_state
    metrics: dict[str, Any] = {
        "figures_of": _figures_of(parts, job.previous is not None, learned),
        "test": score(model, reference, test, quick=True, seed=seed) if len(test) else {},
    }
    if job.previous is not None:
        metrics["compatibility"] = retraining.compatibility(
            job.previous, model, reference, parts.test
        )
    write_report(
        folder / "report.html",
        model,
        reference=reference,
        held_out=test,
        scores=metrics["test"],
        history=extractor.history_,
        refreshed_at=extractor.refreshes_,
        figures_of=metrics["figures_of"],
        notes=parts.notes,
    )
    return metrics


def write(job: Job, folder: Path, metrics: dict[str, Any], preset: Any) -> dict[str, Any]:
    """Writes the finished model and its exports, adds to `metrics`, and gives the manifest."""
    inherited = {} if job.earlier is None else job.earlier.settings
    parts, extractor, model = job.parts, job.extractor, job.extractor.model_
    if job.previous is not None:
        model.anchor = None
        metrics["compatibility"] = retraining.settle(
            job.previous, model, _reference(parts), parts.test, metrics["compatibility"]
        )
    job.tell("Exporting, and checking the exports.")
    metrics |= {"training_seconds": job.seconds, "history": extractor.history_}
    if parts.outliers is not None:
        metrics["outliers"] = parts.outliers
    if extractor.trials_:
        metrics["trials"] = extractor.trials_
    manifest = {
        "settings": {
            "code_dim": model.code_dim,
            "preset": Path(preset).name if isinstance(preset, str | Path) else None,
            "effort": extractor.effort,
            "refreshes": extractor.refreshes_,
            **extractor.plan_._asdict(),
            "model": model.get_config(),
            "recipe": as_followed(inherited | extractor.settings_, model, extractor.plan_),
        },
        "preparation": {**model_record(model), "outliers": parts.outliers},
        "seed": extractor.random_state,
        "data": {
            "name": Path(parts.whole.source).name,
            "rows": len(parts.whole),
            "fingerprints": [job.fingerprint, *_earlier_fingerprints(job)],
        },
    }
    write_run(folder, model, manifest, metrics)
    return manifest


def _reference(parts: Parts) -> Data:
    """The rows that the model has learned from when it is measured."""
    return parts.training if parts.whole.test is None else parts.usable


def _earlier_fingerprints(job: Job) -> list[str]:
    return [] if job.earlier is None else job.earlier.manifest["data"]["fingerprints"]


def _figures_of(parts: Parts, retrained: bool, learned: bool) -> str:
    count = min(len(parts.test), QUICK.test)
    if learned:
        return "The earlier run learned from all these rows, so none can test the codes."
    if not count:
        return f"No row could be held out, so nothing was measured. {parts.caveat}".strip()
    sampled = f" Their neighbors were sought in a sample of {QUICK.reference:,} training rows." * (
        len(_reference(parts)) > QUICK.reference
    )
    if parts.whole.test is not None:
        line = f"The figures are the saved encoder's, on {count:,} of the data's own test rows."
        return f"{line}{sampled} {parts.caveat}".strip()
    line = (
        f"The figures are from {count:,} held-out rows, and belong to the encoder as it was before "
        "a short continuation. The saved encoder has learned from those rows too."
    )
    warning = (
        "If the data includes rows that the earlier run learned from, the figures are too good: "
        "evaluate on new rows. "
    )
    if parts.outliers and parts.outliers["held_out"]:
        line = f"{line[:-1]}, but for their outliers."
    return warning * retrained + line + sampled
