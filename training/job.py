"""One call of `train`: what it has settled, and the steps that change the model's weights."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from aezoo import DivergenceError, __version__
from aezoo.fitting.anchor import Anchor
from aezoo.training import retraining
from aezoo.training.checkpoint import Checkpoint
from aezoo.training.cluster import Cluster
from aezoo.training.data.dataset import SEARCHED_ROWS
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.findings import findings
from aezoo.training.preparation import Parts
from aezoo.training.preparation_record import describe_model
from aezoo.training.run_folder import Run


@dataclass(eq=False)
class Job:
    """The data and the extractor of a run.

    Attributes:
        earlier: The run that this one goes on from, if any.
        fingerprint: Of the data; with an earlier run, `test_fingerprint` is that of its test part.
        watchers: Keras callbacks for every `fit`.
        seconds: How long training has taken so far.
    """

    parts: Parts
    extractor: FeatureExtractor
    earlier: Run | None
    fingerprint: str
    test_fingerprint: str
    watchers: list[Any]
    tell: Callable[[str], Any]
    cluster: Cluster
    seconds: float = field(default=0.0, init=False)

    @property
    def previous(self) -> Any:
        return None if self.earlier is None else self.earlier.model

    def checkpoint(self, out: Path, resume: bool) -> Checkpoint:
        path = out.with_name(f".{out.name}.checkpoint.npz")
        identity = self._identity()
        checkpoint = Checkpoint(path, identity, resume and self.cluster.is_chief)
        if differing := self.cluster.differing(identity):
            raise ValueError(
                f"The workers differ in: {', '.join(differing)}. Give each the same data and "
                "options."
            )
        if resume and self.cluster.is_chief:
            done = checkpoint.epochs_done
            self.tell(
                f"Resuming after epoch {done}."
                if done
                else "There is no checkpoint; starting anew."
            )
        return checkpoint

    def fit(self, checkpoint: Checkpoint, callbacks: Sequence[Any]) -> None:
        """Trains on the training part."""
        began = time.perf_counter()
        try:
            with self.cluster.scope():
                history = self.cluster.from_chief(self._attempts(checkpoint, callbacks).history)
        except DivergenceError:
            if self.cluster.is_chief:
                checkpoint.discard()
            raise
        self.seconds += time.perf_counter() - began
        self.extractor.history_ = history  # with the epochs from before an interruption
        model = self.extractor.model_
        for line in (*describe_model(model), *findings(model, history)):
            self.parts.notes.append(line)
            self.tell(line)

    def take_in_held_out_rows(self) -> None:
        usable = self.parts.usable
        if len(self.parts.training) < len(usable):
            self.tell("Learning from the held-out rows too.")
            began = time.perf_counter()
            self.extractor.continue_fit(usable.x, usable.y, self.watchers)
            self.seconds += time.perf_counter() - began

    def _attempts(self, checkpoint: Checkpoint, callbacks: Sequence[Any]) -> Checkpoint:
        """Trains once; from an earlier model, with ever firmer anchors until the codes mix."""
        training, validation, previous = self.parts.training, self.parts.validation, self.previous
        for attempt, weight in enumerate(retraining.ANCHOR_WEIGHTS):
            start = None
            if previous is not None:
                start = retraining.successor(previous, training, self.extractor.random_state)
                start.anchor = Anchor.of(previous, training.sample(SEARCHED_ROWS).x, weight)
            if attempt:
                checkpoint = Checkpoint(checkpoint.path, checkpoint.identity, resume=False)
            self.extractor.fit(
                training.x,
                training.y,
                validation_data=(validation.x, validation.y) if len(validation) else None,
                schema=self.parts.schema,
                start=start,
                callbacks=[checkpoint, *callbacks, *self.watchers],
                stage_callbacks=self.watchers,
            )
            if previous is None or retraining.is_firm(previous, start, training, validation):
                break
        return checkpoint

    def _identity(self) -> dict[str, Any]:
        """What must be the same for a checkpoint to be resumed."""
        training, schema, digest = self.parts.training, self.parts.schema, hashlib.sha256()
        for values in (training.y, training.groups):
            if values is not None:
                indices, distinct = pd.factorize(values)
                digest.update(indices.data)
                digest.update(repr(distinct.tolist()).encode())
        return {
            **self.extractor.get_params(),
            "remove_outliers": self.parts.outliers is not None,  # `prepare` has done it
            "aezoo": __version__,
            "data": self.fingerprint,
            "labels and split": digest.hexdigest(),
            "columns": schema and schema.get_config(),
            "from_run": None if self.previous is None else self.previous.code_space(),
        }
