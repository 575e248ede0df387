"""Steps that all replicas take together, whatever each has left to read."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from aezoo.fitting.feeds import Block, Columns
from aezoo.fitting.passes import Pass, Run
from aezoo.fitting.plain import as_batch
from aezoo.fitting.tuned import is_customized, quickened
from aezoo.fitting.workers import Workers


class LockstepPass(Pass):
    """Before each run, the workers agree on its length, and on whether to stop.

    A worker whose rows have run out takes the remaining steps with none, and counts them in
    `idle_steps`.
    """

    def __init__(
        self, model: Any, runner: Any, callbacks: Any, phase: str, workers: Workers, own: bool
    ) -> None:
        super().__init__(model, runner, callbacks, phase)
        self._workers, self._own = workers, own
        self._latest: Block | None = None
        self.idle_steps = 0

    def _runs(self, blocks: Iterable[Block]) -> Iterator[Run]:
        blocks = (block for block in blocks if block.steps)
        block, start = next(blocks, None), 0
        self.idle_steps = 0
        while True:
            self._latest = block or self._latest
            wish = 0 if block is None else min(self._run_steps, block.steps - start)
            facts = self._workers.numbers([wish, self._stopped, self._latest is None])
            wishes, stopped, unfed = facts.T
            if stopped.any():
                self._stopped = True
            if stopped.any() or not wishes.any():
                return
            if unfed.any() or self._latest is None:
                raise ValueError("A worker has no rows to train on. Give each of them some.")
            steps = int(wishes[wishes > 0].min())
            bounds = block.bounds[start:][: steps + 1] if block else np.zeros(steps + 1, int)
            self.idle_steps += steps * (block is None)
            yield steps, self._arguments(self._latest, bounds)
            start += steps
            if block is not None and start == block.steps:
                block, start = next(blocks, None), 0

    def _arguments(
        self, block: Block, bounds: np.ndarray
    ) -> tuple[Columns, np.ndarray, np.ndarray]:
        """The columns of this worker's rows, how many each of its replicas takes at each step,
        and how many all replicas take."""
        workers, local = self._workers, self._workers.local_replicas
        sizes = totals = np.diff(bounds)
        first, takers = workers.index * local, workers.count * local
        if self._own:
            first, takers, totals = 0, local, workers.numbers(sizes).sum(axis=0)
        cuts = bounds[:-1, None] + sizes[:, None] * np.arange(first, first + local + 1) // takers
        places = np.concatenate([np.arange(*ends) for ends in cuts[:, [0, -1]]])
        # One row more, for the replicas that have none, since an empty batch has no mean.
        rows = block.order[np.append(places, 0)]
        columns = {name: values[rows] for name, values in block.table.columns().items()}
        return columns, np.diff(cuts), totals


class ReplicaRunner:
    """Runs the model's `train_step` or `test_step` on each local replica, in one loop."""

    def __init__(self, model: Any, phase: str, workers: Workers) -> None:
        self._model, self._phase, self._workers = model, phase, workers
        self._loops: dict[tuple[str, ...], Any] = {}

    def __call__(self, columns: Columns, sizes: np.ndarray, totals: np.ndarray) -> dict[str, float]:
        starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
        shares = sizes * self._workers.strategy.num_replicas_in_sync / totals[:, None]
        arguments = columns, starts, starts + np.maximum(sizes, 1), shares.astype("float32")
        names = tuple(sorted(columns))
        if names not in self._loops:
            self._loops[names] = self._trace(arguments)
        logs = self._loops[names](*tf.nest.map_structure(tf.constant, arguments))
        return {name: value.numpy().tolist() for name, value in logs.items()}

    def release(self) -> None:
        """Holds no data."""

    def _trace(self, arguments: tuple) -> Any:
        model, strategy = self._model, self._workers.strategy
        step = getattr(model, f"{self._phase}_step")
        first = self._workers.index * self._workers.local_replicas

        if model._compile_metrics is not None and not model._compile_metrics.built:
            # Their variables are made at the first step, which can't be within a traced loop.
            row = {name: tf.constant(values[:1]) for name, values in arguments[0].items()}
            strategy.run(model.test_step, (as_batch(row),))
            model.reset_metrics()

        def on_replica(columns: dict[str, Any], start: Any, stop: Any, share: Any) -> None:
            before = [tf.identity(variable) for variable in model.metrics_variables]
            batch = {name: values[start:stop] for name, values in columns.items()}
            step(as_batch({**batch, "share": share}))
            for variable, value in zip(model.metrics_variables, before, strict=True):
                variable.assign(tf.where(share > 0, variable, value))

        def loop(columns: dict[str, Any], *plans: Any) -> dict[str, Any]:
            def body(index: Any) -> list[Any]:
                own = strategy.experimental_distribute_values_from_function(
                    lambda at: [plan[index, at.replica_id_in_sync_group - first] for plan in plans]
                )
                strategy.run(on_replica, (columns, *own))
                return [index + 1]

            tf.while_loop(lambda index: index < tf.shape(plans[0])[0], body, [0], None, 1)
            return model.get_metrics_result()

        specs = tf.nest.map_structure(
            lambda a: tf.TensorSpec((None, *a.shape[1:]), a.dtype), arguments
        )
        customized = is_customized(model)
        if not customized:
            on_replica = tf.autograph.experimental.do_not_convert(on_replica)
        with quickened(model), strategy.scope():
            return tf.function(loop, autograph=customized).get_concrete_function(*specs)
