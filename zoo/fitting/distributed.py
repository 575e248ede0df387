"""`fit` under `MirroredStrategy` and `MultiWorkerMirroredStrategy`: who reads which rows, and how
the workers come to agree."""

import hashlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from aezoo.fitting.lockstep import LockstepPass, ReplicaRunner
from aezoo.fitting.passes import Pass
from aezoo.fitting.prepared import Prepared
from aezoo.fitting.sources import Rows, Stream
from aezoo.fitting.survey import Survey, fits_the_sample
from aezoo.fitting.team import Portion, Team
from aezoo.fitting.workers import Workers
from aezoo.tables.disk_frame import DiskFrame

_WRITERS = (
    keras.callbacks.BackupAndRestore,
    keras.callbacks.CSVLogger,
    keras.callbacks.ModelCheckpoint,
    keras.callbacks.TensorBoard,
)
_COMPARED_ROWS = 64


class DistributedTeam(Team):
    """The replicas of the strategy in whose scope the model was made."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.strategy = model.distribute_strategy
        self.workers = Workers.of(self.strategy)
        self.is_chief = self.workers.index == 0

    def scope(self) -> AbstractContextManager:
        return self.strategy.scope()

    def alone(self, function: Callable, *args: Any, **kwargs: Any) -> Any:
        with ThreadPoolExecutor(1) as unscoped:  # a scope belongs to the thread that entered it
            return unscoped.submit(function, *args, **kwargs).result()

    def agree_on_seed(self) -> None:
        self.model.random_seed = int(self.workers.numbers(self.model.random_seed)[0, 0])

    def portion(
        self, source: Rows | Stream, steps: int | None, training: bool, batch_size: int
    ) -> Portion:
        model, workers = self.model, self.workers
        if workers.count == 1:
            return super().portion(source, steps, training, batch_size)
        own = _is_sharded(source) if isinstance(source, Stream) else not self._alike(source)
        if training and not own and isinstance(source, Rows) and not fits_the_sample(source):
            model.learn_layout(source.x, source.labels)
            model.keep_layout()
            size = max(batch_size, workers.count)
            owners = np.arange(len(source)) % size * workers.count // size
            source, own = source.take(np.flatnonzero(owners == workers.index)), True
            batch_size = int(np.count_nonzero(owners[:size] == workers.index))
        elif own:
            batch_size = math.ceil(batch_size / workers.count)

        def agreed(survey: Survey) -> Survey:
            layout = [model.kind, model.feature_shape, model.schema and model.schema.get_config()]
            if not workers.agree(layout):
                raise ValueError(
                    "The workers' data differ in shape, or in the columns or categories that "
                    "they hold. Give every worker the whole table; each then takes its own rows."
                )
            # A stream that all read may still come in another order for each.
            needless = not training or (isinstance(source, Rows) and not own)
            return survey if needless else self._merged(survey, own or self.is_chief)

        return Portion(Prepared(model, source, steps, training, agreed), batch_size, own)

    def _alike(self, rows: Rows) -> bool:
        """Whether all workers were given the same rows, as far as some of them show."""
        some = rows.take(np.unique(np.linspace(0, len(rows) - 1, _COMPARED_ROWS, dtype=int)))
        x = some.x.load() if isinstance(some.x, DiskFrame) else some.x
        values = x.to_csv().encode() if isinstance(x, pd.DataFrame) else np.asarray(x).tobytes()
        digest = hashlib.sha256(values).hexdigest()
        return self.workers.agree([len(rows), digest])

    def _merged(self, survey: Survey, counts: bool) -> Survey:
        """One survey of the rows of all the workers whose own survey `counts`."""
        fields = {
            name: values for name, values in vars(survey.sample).items() if values is not None
        }
        sent = {**fields, "extremes": survey.extremes} if counts else {}
        found = list(filter(None, self.workers.arrays(sent)))
        ends = np.concatenate([each.pop("extremes") for each in found])
        merged = Survey.of([Rows(**each) for each in found], self.model.random_seed)
        return replace(merged, extremes=np.stack([np.fmin.reduce(ends), np.fmax.reduce(ends)]))

    def callbacks(self, callbacks: Any, verbose: Any) -> tuple[Any, Any]:
        if self.is_chief:
            return callbacks, verbose
        given = keras.tree.flatten(callbacks or [])
        return [c for c in given if not getattr(c, "chief_only", isinstance(c, _WRITERS))], 0

    def make_pass(self, phase: str, callbacks: Any, portion: Portion) -> Pass:
        model = self.model
        runner = vars(model._runners).setdefault(phase, ReplicaRunner(model, phase, self.workers))
        return LockstepPass(model, runner, callbacks, phase, self.workers, portion.own)

    def start_together(self, epoch: int) -> int:
        if self.workers.count > 1:
            variables = [*self.model.weights, *self.model.optimizer.variables]
            state = self.workers.chiefs({str(at): v.numpy() for at, v in enumerate(variables)})
            for at, variable in enumerate(variables):
                variable.assign(state[str(at)])
        return int(self.workers.numbers(epoch)[0, 0])

    def seed(self, state: Any, seed: int) -> None:
        first = self.workers.index * self.workers.local_replicas
        for replica, copy in enumerate(self._copies(state), first):
            copy.assign([seed + replica, 0])

    def _copies(self, variable: Any) -> tuple[Any, ...]:
        return self.strategy.experimental_local_results(variable.value)

    def most(self, number: int) -> int:
        return int(self.workers.numbers(number).max())

    def average_statistics(self, trained: Any) -> None:
        weights = [w for w in self.model.non_trainable_weights if "float" in w.dtype]
        copies = {str(at): np.stack(self._copies(weight)) for at, weight in enumerate(weights)}
        # What a worker has gathered without rows, and under older weights, is worth nothing.
        busy = trained.idle_steps <= 1
        found = list(filter(None, self.workers.arrays(copies if busy else {})))
        for at, weight in enumerate(weights):
            values = np.concatenate([each[str(at)] for each in found])
            weight.assign(values[0] + (values - values[0]).mean(axis=0))


def _is_sharded(stream: Stream) -> bool:
    """Whether the caller says, in `tf.data`'s own way, that each worker reads other rows."""
    if not isinstance(stream.dataset, tf.data.Dataset):
        return False
    policy = stream.dataset.options().experimental_distribute.auto_shard_policy
    return policy == tf.data.experimental.AutoShardPolicy.OFF
