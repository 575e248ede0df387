"""The callback that renews a discriminant autoencoder's targets during `fit`."""

from collections.abc import Sequence
from typing import Any

import keras

from aezoo.arguments import check_choice, check_count, check_number
from aezoo.fitting.targets import REFRESH_MODES


class RefreshTargets(keras.callbacks.Callback):
    """Finds centers, neighbors, rivals and problematic samples again in the model's own output.

    The very next step trains on the new targets. Each epoch's logs get `problematic`, the share
    of labeled rows that the shift's rule finds problematic.

    Args:
        every: Refresh whenever this many more epochs are done. A list is taken as `at`.
        at: Also refresh when each of these numbers of epochs is done.
        mode: Where to look, and what to move. "codes" and "reconstructions" look there and move
            the original samples, so targets can't drift. "thesis" looks among the
            reconstructions and moves those, as the thesis does; each refresh then copies a copy.
        unshifted_epochs: Train as a plain autoencoder this long, then refresh. `every` counts
            from there.
        problematic_only: After a refresh, train on the problematic samples alone. With
            `unshifted_epochs`, this is the thesis's second schedule.
        infer_labels: Whether a refresh among the codes also gives unlabeled rows the class that
            spreads to them from their neighbors, and softens labels that the neighbors
            contradict. It applies to models with a prototype loss. The logs then get `doubt`, the
            estimated share of wrong labels.
        doubt: A share of the labels that is known to be wrong, at the least.

    Attributes:
        refreshed_at: The numbers of epochs that were done at each refresh of the last `fit`.
    """

    adds_logs = True

    def __init__(
        self,
        every: int | Sequence[int] | None = None,
        at: Sequence[int] = (),
        mode: str = "codes",
        unshifted_epochs: int = 0,
        problematic_only: bool = False,
        infer_labels: bool = True,
        doubt: float = 0.0,
    ) -> None:
        super().__init__()
        if isinstance(every, Sequence):
            at = [*every, *at]
            every = None
        if every is None and not len(at) and not unshifted_epochs:
            raise ValueError("Say when to refresh: `every`, `at` or `unshifted_epochs`.")
        self.every = None if every is None else check_count("every", every)
        self.at = tuple(check_count("at", epoch, minimum=0) for epoch in at)
        self.mode = check_choice("mode", mode, REFRESH_MODES)
        self.unshifted_epochs = check_count("unshifted_epochs", unshifted_epochs, minimum=0)
        self.problematic_only, self.infer_labels = problematic_only, infer_labels
        self.doubt = check_number("doubt", doubt, maximum=0.5)
        self.refreshed_at: list[int] = []

    def epochs(self, total: int) -> list[int]:
        """The numbers of epochs done at each refresh, in a `fit` of `total` epochs."""
        start = self.unshifted_epochs
        regular = set(range(start, total, self.every) if self.every else [start]) - {0}
        return sorted(done for done in {*regular, *self.at} if start <= done < total)

    def on_train_begin(self, logs: Any = None) -> None:
        targets = getattr(self.model, "targets", None)
        if targets is None:
            raise ValueError(
                "`RefreshTargets` needs a `DiscriminantAutoencoder` with a shift, but "
                f"'{self.model.name}' has no targets to refresh."
            )
        targets.count_problematic, targets.doubt = True, self.doubt
        self._infers = (
            self.infer_labels and self.mode == "codes" and self.model.prototype_weight > 0
        )
        if self.unshifted_epochs:
            targets.unshift()
        self.refreshed_at, self._done = [], 0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        # Targets are not saved, so a `fit` that resumes past a refresh makes up for it at once.
        if (due := len(self.epochs(epoch + 1))) > self._done:
            self.model.targets.refresh(
                self.model, self.mode, due, self.problematic_only, self._infers
            )
            self.refreshed_at.append(epoch)
            self._done = due

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["problematic"] = self.model.targets.problematic_share
        if self._infers:
            logs["doubt"] = self.model.targets.doubt
