"""The main job: data in, a run folder out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aezoo.arguments import check_choice, check_count
from aezoo.files import PathLike, clear_the_way, new_file
from aezoo.models.preparing import Log, checked_preparation
from aezoo.presets import load_preset
from aezoo.training import results, retraining
from aezoo.training.cluster import Cluster
from aezoo.training.data import fingerprint, read_data
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.job import Job
from aezoo.training.plan import EFFORTS
from aezoo.training.preparation import prepare
from aezoo.training.recipe import preparation_of, with_preparation
from aezoo.training.run_folder import Run, load_run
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
    log: Log = None,
    pca: int | float | None = None,
    remove_outliers: bool = False,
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
        data: Anything that `read_data` reads, with `label` and `labels` as there. Large data
            stays on disk.
        out: A folder that does not exist yet. It appears whole or not at all.
        drop: Columns to leave out; `keep` names columns not to.
        group: The column whose rows must stay on one side of each split. By default a repeating
            identifier, unless `no_group`.
        remove_outliers: Whether to leave out of training the rows that lie far from the others of
            their class. The validation and test rows are all measured.
        from_run: An earlier run to go on from, keeping its scaling, with any `log` and `pca`, and
            the space of its codes.
        resume: Go on from the checkpoint of an interrupted call with the same arguments.
        callbacks: Keras callbacks for the main `fit`.
        progress: A Keras callback for a preset's earlier stages and the continuation as well.
        tell: Receives lines on what was understood and what is being done.

    The other arguments are `FeatureExtractor`'s. In the scope of a `tf.distribute` strategy, or
    with TF_CONFIG set, every worker makes the same call, and only the chief writes.
    """
    out, seed = Path(out), check_count("seed", seed, minimum=0)
    settings = load_preset(preset)
    cluster = Cluster()
    if cluster.is_chief:
        clear_the_way(out)
    earlier = None if from_run is None else load_run(from_run)
    previous, needed = None, keep
    if earlier is not None:
        previous = earlier.model
        retraining.check_unchanged(previous, code_dim, input_kind, bool(preset or drop or keep))
        # The network is the earlier run's, and of its training only the loss carries on.
        input_kind, settings = previous.kind, {"loss": earlier.settings.get("loss")}
        needed = [column.name for column in previous.schema.columns] if previous.schema else []
    elif input_kind == "auto":
        input_kind = settings.get("model", {}).get("input_kind", "auto")
    check_choice("remove_outliers", remove_outliers, (True, False))
    preparation = preparation_of(with_preparation(settings, log, pca), previous)
    extractor = FeatureExtractor(
        code_dim if code_dim is None else check_count("code_dim", code_dim),
        epochs=epochs if epochs is None else check_count("epochs", epochs),
        input_kind=input_kind,
        **checked_preparation(log, pca) if previous is None else {},
        preset=settings,
        effort=check_choice("effort", effort, EFFORTS),
        random_state=seed,
    )

    read = read_data if earlier is None else earlier.read
    data = read(data, label=label, labels=labels, lazily=True)
    whole = understand(data, group=group, no_group=no_group, keep=needed)
    parts = prepare(whole, seed, input_kind, drop, keep, previous, preparation, remove_outliers)
    if earlier is not None:
        parts.notes.append(retraining.what_is_kept(previous))
        if earlier.metrics.get("outliers") and not remove_outliers:
            parts.notes.append(
                "The earlier run removed outliers, but this one learns from every row. Pass "
                "--remove-outliers to remove them again."
            )
    for line in parts.notes:
        tell(line)
    own = fingerprint(data)
    tested = own if data.test is None or earlier is None else fingerprint(data.test)
    watchers = [] if progress is None else [progress]
    job = Job(parts, extractor, earlier, own, tested, watchers, tell, cluster)

    with cluster.connected():
        checkpoint = job.checkpoint(out, resume)
        job.fit(checkpoint, callbacks)
        written = None
        if cluster.is_chief:
            written = _finish(job, out, preset)
            checkpoint.discard()
        else:
            job.take_in_held_out_rows()
            tell("The chief measures the codes and writes the run folder.")
        return Run(out, extractor.model_, *cluster.from_chief(written))


def _finish(job: Job, out: Path, preset: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Writes the folder, and gives its manifest and metrics. Rows that were held out to test the
    codes are learned from only once they have done so."""
    own_test = job.parts.whole.test is not None
    with new_file(out) as folder:
        folder.mkdir()
        if own_test:
            job.take_in_held_out_rows()
        metrics = results.measure(job, folder)
        if not own_test:
            job.take_in_held_out_rows()
        manifest = results.write(job, folder, metrics, preset)
    return manifest, metrics
