"""The shifted targets of one `fit`, and their refresh."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from aezoo.shifts import Samples, Shift

REFRESH_MODES = ("codes", "reconstructions", "thesis")

_BLOCK_VALUES = 2**22

View = Callable[[np.ndarray, np.ndarray], Samples]


class Targets:
    """Computes targets from a batch and a bounded state, which a refresh replaces.

    Attributes:
        version: Changes whenever targets computed earlier go out of date.
        problematic_only: Whether only the problematic rows are to be trained on.
        count_problematic: Whether to find the problematic rows even if nothing else needs them.
    """

    def __init__(self, shift: Shift, clean: np.ndarray, labels: np.ndarray, seed: int) -> None:
        """`clean` and `labels` are the scaled rows and class indices of the reference sample."""
        self.shift, self.seed = shift, seed
        self.version = 0
        self.count_problematic = False
        self._clean, self._labels = clean, labels
        self._replace(_as_they_are)

    def _replace(
        self, view: View | None, refreshes: int = 0, problematic_only: bool = False
    ) -> None:
        self._view, self._refreshes, self.problematic_only = view, refreshes, problematic_only
        self._state = None
        self._found = self._seen = 0
        self.version += 1

    def unshift(self) -> None:
        """Makes the targets the inputs themselves, until the next refresh."""
        self._replace(None)

    def refresh(self, model: Any, mode: str, refreshes: int, problematic_only: bool) -> None:
        """Finds everything anew in the output of `model`, as its weights are now."""
        self._replace(_through(model, mode), refreshes, problematic_only)

    @property
    def problematic_share(self) -> float:
        """The share of problematic rows among the labeled ones shifted since the last refresh."""
        return self._found / max(self._seen, 1)

    def __call__(self, clean: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets of some rows, and which of them are problematic."""
        problematic = np.zeros(len(clean), bool)
        view = self._view or _as_they_are
        if self._view is None and not self.count_problematic:
            return clean, problematic
        if self._state is None:
            known = self._labels >= 0
            if not known.any():
                return clean, problematic
            self._samples = view(
                self._clean if known.all() else self._clean[known], self._labels[known]
            )
            self._state = self.shift.prepare(self._samples, self._refreshes, self.seed)

        labeled = np.flatnonzero(np.isin(labels, self._samples.labels))
        reuse = clean is self._clean and len(labeled) == len(self._samples)
        targets = clean if self._view is None else clean.copy()
        step = max(256, _BLOCK_VALUES // clean[0].size)
        for start in range(0, len(labeled), step):
            part = slice(start, start + step)
            rows = labeled[part]
            samples = self._samples.take(part) if reuse else view(clean[rows], labels[rows])
            if self._view is not None:
                moved = samples.values + self.shift.offsets(samples, self._state)
                targets[rows] = moved.reshape(-1, *clean.shape[1:])
            if self.count_problematic or self.problematic_only:
                problematic[rows] = self.shift.problematic(samples, self._state)
        self._found += int(problematic.sum())
        self._seen += len(labeled)
        return targets, problematic


def _as_they_are(clean: np.ndarray, labels: np.ndarray) -> Samples:
    values = clean.reshape(len(clean), -1)
    return Samples(values, values, labels)


def _through(model: Any, mode: str) -> View:
    """Sees rows through a frozen copy of the weights, so that a stream's late batches are placed
    in the same space as the reference sample."""
    frozen = [(weight, keras.ops.copy(weight.value)) for weight in model.weights]

    def place(clean: Any) -> Any:
        with keras.StatelessScope(frozen):
            codes = model.encoder_network(clean, training=False)
            return codes if mode == "codes" else model.decoder_network(codes, training=False)

    def view(clean: np.ndarray, labels: np.ndarray) -> Samples:
        positions = model.in_batches(place, clean).astype("float32").reshape(len(clean), -1)
        values = positions if mode == "thesis" else clean.reshape(len(clean), -1)
        return Samples(values, positions, labels)

    return view
