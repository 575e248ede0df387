"""The processes that share one call of `train`."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from aezoo.fitting.workers import Workers

_ROLES = ("chief", "worker")
_LOST = (tf.errors.AbortedError, tf.errors.CancelledError, tf.errors.UnavailableError)


class Cluster:
    """The workers of the strategy in scope; else those that TF_CONFIG names; else this process.

    Make it before TensorFlow has computed anything, which is when workers must connect.
    """

    def __init__(self) -> None:
        if tf.distribute.has_strategy():
            strategy = tf.distribute.get_strategy()
        else:
            strategy = _named_strategy(os.environ.get("TF_CONFIG", ""))
        self._workers = None if strategy is None else Workers.of(strategy)
        self.is_chief = self._workers is None or self._workers.index == 0

    def scope(self) -> AbstractContextManager:
        """Where models are to be made and trained."""
        return nullcontext() if self._workers is None else self._workers.strategy.scope()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Names the cause when a worker is lost."""
        try:
            yield
        except _LOST as error:
            if self._workers is None or self._workers.count == 1:
                raise
            raise ConnectionError(
                "Another worker has stopped or can't be reached. Read its messages, and then "
                "start all the workers again, with --resume."
            ) from error

    def differing(self, facts: dict[str, Any]) -> list[str]:
        """The names of the JSON-able `facts` that are not the same for all workers."""
        workers = self._workers
        return [name for name, fact in facts.items() if workers and not workers.agree(fact)]

    def from_chief(self, facts: Any) -> Any:
        """The chief's JSON-able `facts`. The others wait here until it has them."""
        if self._workers is None:
            return facts
        sent = self._workers.chiefs({"facts": np.array(json.dumps(facts).encode())})
        return facts if self.is_chief else json.loads(sent["facts"].item())


@cache
def _named_strategy(config: str) -> Any:
    if not config.strip():
        return None
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        tasks, role, index = resolver.cluster_spec().as_dict(), resolver.task_type, resolver.task_id
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"TF_CONFIG can't be read: {error}. Correct it, or unset it.") from None
    if sum(len(tasks.get(each, ())) for each in _ROLES) <= 1:
        several = len(tf.config.get_visible_devices("GPU")) > 1
        return tf.distribute.MirroredStrategy() if several else None
    if role not in _ROLES or index is None or not 0 <= index < len(tasks.get(role, ())):
        raise ValueError(
            f"TF_CONFIG makes this process task {index} of the type {role!r}, but it must be one "
            "of the 'chief' or 'worker' tasks that its cluster lists."
        )
    return tf.distribute.MultiWorkerMirroredStrategy(resolver)
