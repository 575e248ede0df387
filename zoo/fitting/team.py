"""Who trains a model. Without a `tf.distribute` strategy, that is this process alone."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import keras

from aezoo.fitting.passes import Pass
from aezoo.fitting.plain import PlainRunner
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import Rows, Stream


class Portion(NamedTuple):
    """The data that this process reads, and the size of its batches.

    Attributes:
        own: Whether other workers read other rows. If not, all read the same batches, and each
            trains on a slice of them.
    """

    prepared: Prepared
    batch_size: int
    own: bool = False


class Team:
    """The steps of `fit` that differ when several replicas train together."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def of(model: Any) -> "Team":
        if getattr(model, "_distribute_strategy", None) is None:
            return Team(model)
        from aezoo.fitting.distributed import DistributedTeam  # imports TensorFlow

        return DistributedTeam(model)

    def scope(self) -> AbstractContextManager:
        """Where the model's variables are to be made."""
        return nullcontext()

    def alone(self, function: Callable, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` outside any scope, where making a variable involves no other worker."""
        return function(*args, **kwargs)

    def agree_on_seed(self) -> None:
        """Gives every worker's model one `random_seed`."""

    def portion(
        self, source: Rows | Stream, steps: int | None, training: bool, batch_size: int
    ) -> Portion:
        return Portion(Prepared(self.model, source, steps, training), batch_size)

    def callbacks(self, callbacks: Any, verbose: Any) -> tuple[Any, Any]:
        """Those of the callbacks that this process is to run, and how verbose it is to be."""
        return callbacks, verbose

    def make_pass(self, phase: str, callbacks: Any, portion: Portion) -> Pass:
        return Pass(self.model, self._runner(phase), callbacks, phase)

    def _runner(self, phase: str) -> Any:
        model = self.model
        if own := model.own_runner(phase):
            return own
        if not model.is_tunable(phase) or keras.backend.backend() != "tensorflow":
            return PlainRunner(model, phase == "train")
        from aezoo.fitting.tuned import TunedRunner  # imports TensorFlow

        return vars(model._runners).setdefault(phase, TunedRunner(model, phase == "train"))

    def start_together(self, epoch: int) -> int:
        """The first epoch, once every replica has the state that the chief's callbacks restored."""
        return epoch

    def seed(self, state: Any, seed: int) -> None:
        """Sets the state of a seed generator, so that each replica draws other numbers."""
        state.assign([seed, 0])

    def most(self, number: int) -> int:
        """The greatest of the workers' numbers."""
        return number

    def average_statistics(self, trained: Any) -> None:
        """Makes the replicas agree on the weights that no gradient moves, after a pass."""
