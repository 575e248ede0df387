"""The shifted targets of one `fit`, and their refresh."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from aezoo.fitting.beliefs import Beliefs, as_beliefs
from aezoo.fitting.compiling import compiled
from aezoo.labels import UNLABELED
from aezoo.shifts import Samples, Shift

REFRESH_MODES = ("codes", "reconstructions", "thesis")

_BLOCK_VALUES = 2**22
_TRACED_VALUES = 2**20
"""From this many values in the reference sample, tracing the encoder saves more than it costs."""

View = Callable[[np.ndarray, np.ndarray], Samples]


class Targets:
    """Computes targets from a batch and a bounded state, which a refresh replaces.

    Attributes:
        version: Changes whenever targets computed earlier go out of date.
        problematic_only: Whether only the problematic rows are to be trained on.
        count_problematic: Whether to find the problematic rows even if nothing else needs them.
        doubt: The share of labels that the refreshes so far estimate to be wrong.
    """

    def __init__(self, shift: Shift, clean: np.ndarray, labels: np.ndarray, seed: int) -> None:
        """`clean` and `labels` are the scaled rows and class indices of the reference sample."""
        self.shift, self.seed = shift, seed
        self.version = 0
        self.count_problematic = False
        self.doubt = 0.0
        self._clean, self._labels = clean, labels
        self._replace(_as_they_are)

    def _replace(
        self, view: View | None, refreshes: int = 0, problematic_only: bool = False
    ) -> None:
        self._view, self._refreshes, self.problematic_only = view, refreshes, problematic_only
        self._state = None
        self._beliefs: Beliefs | None = None
        self._sample: Samples | None = None
        self._found = self._seen = 0
        self.version += 1

    def unshift(self) -> None:
        """Makes the targets the inputs themselves, until the next refresh."""
        self._replace(None)

    def refresh(
        self, model: Any, mode: str, refreshes: int, problematic_only: bool, infer_labels: bool
    ) -> None:
        """Finds everything anew in the output of `model`, as its weights are now."""
        trace = self._clean.size >= _TRACED_VALUES and not model.run_eagerly
        self._replace(_through(model, mode, trace), refreshes, problematic_only)
        if infer_labels:
            codes, classes = self._viewed_sample().positions, len(model.classes_)
            self._beliefs = Beliefs.of(codes, self._labels, classes, self.doubt, self.seed)
            self.doubt = self._beliefs.doubt if self._beliefs else 0.0

    def _viewed_sample(self) -> Samples:
        if self._sample is None:
            self._sample = (self._view or _as_they_are)(self._clean, self._labels)
        return self._sample

    @property
    def problematic_share(self) -> float:
        """The share of problematic rows among the labeled ones shifted since the last refresh."""
        return self._found / max(self._seen, 1)

    def __call__(self, clean: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """For some rows: their "target", whether they are "problematic", and their beliefs."""
        columns = {"target": clean, "problematic": np.zeros(len(clean), bool), **as_beliefs(labels)}
        known = self._labels != UNLABELED
        if not known.any() or (self._view is None and not self.count_problematic):
            return columns
        sample = self._viewed_sample()
        if self._state is None:
            reference = sample if known.all() else sample.take(known)
            self._state = self.shift.prepare(reference, self._refreshes, self.seed)

        if self._view is not None:
            columns["target"] = clean.copy()
        view, classes = self._view or _as_they_are, np.unique(self._labels[known])
        step = max(256, _BLOCK_VALUES // clean[0].size)
        for start in range(0, len(clean), step):
            part = slice(start, start + step)
            samples = sample.take(part) if clean is self._clean else view(clean[part], labels[part])
            self._fill({name: values[part] for name, values in columns.items()}, samples, classes)
        return columns

    def _fill(self, columns: dict[str, np.ndarray], samples: Samples, classes: np.ndarray) -> None:
        """Writes into `columns`, for the samples of `classes`."""
        if self._beliefs is not None:
            for name, values in self._beliefs(samples.positions, samples.labels).items():
                columns[name][:] = values
            labels = np.where(columns["chances"][:, 0] > 0.5, columns["likely"][:, 0], UNLABELED)
            samples = replace(samples, labels=labels)
        rows = np.flatnonzero(np.isin(samples.labels, classes))
        if not len(rows):
            return
        samples = samples if len(rows) == len(samples) else samples.take(rows)
        if self._view is not None:
            moved = samples.values + self.shift.offsets(samples, self._state)
            columns["target"][rows] = moved.reshape(-1, *columns["target"].shape[1:])
        if self.count_problematic or self.problematic_only:
            columns["problematic"][rows] = self.shift.problematic(samples, self._state)
        self._found += int(columns["problematic"].sum())
        self._seen += len(rows)


def _as_they_are(clean: np.ndarray, labels: np.ndarray) -> Samples:
    values = clean.reshape(len(clean), -1)
    return Samples(values, values, labels)


def _through(model: Any, mode: str, trace: bool) -> View:
    """Sees rows through a frozen copy of the weights, so that a stream's late batches are placed
    in the same space as the reference sample."""
    frozen = [(weight, keras.ops.copy(weight.value)) for weight in model.weights]

    def run(network: Any, inputs: Any) -> Any:
        with keras.StatelessScope(frozen):
            return network(inputs, training=False)

    def encode(clean: Any) -> Any:
        return run(model.encoder_network, clean)

    encoder = compiled(encode, model.scaled_shape) if trace else encode

    def place(clean: Any) -> Any:
        codes = encoder(clean)
        return codes if mode == "codes" else run(model.decoder_network, codes)

    def view(clean: np.ndarray, labels: np.ndarray) -> Samples:
        positions = model.in_batches(place, clean).astype("float32").reshape(len(clean), -1)
        values = positions if mode == "thesis" else clean.reshape(len(clean), -1)
        return Samples(values, positions, labels)

    return view
