"""What the workers of a `tf.distribute` strategy tell each other, through its own collectives."""

import io
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf


class Workers:
    """Every worker must make the same calls in the same order.

    Attributes:
        count: How many processes train.
        index: This one's place among them. The chief's is 0.
    """

    def __init__(self, strategy: Any) -> None:
        self.strategy = strategy
        self.local_replicas = len(strategy.extended.worker_devices)
        self.count = strategy.num_replicas_in_sync // self.local_replicas
        places = strategy.experimental_distribute_values_from_function(
            lambda context: context.replica_id_in_sync_group
        )
        self.index = int(strategy.experimental_local_results(places)[0]) // self.local_replicas

    @staticmethod
    @cache
    def of(strategy: Any) -> "Workers":
        return Workers(strategy)

    def _joined(self, values: np.ndarray) -> np.ndarray:
        """All workers' vectors, end to end."""
        if self.count == 1:
            return values
        first = self.index * self.local_replicas
        parts = self.strategy.experimental_distribute_values_from_function(
            lambda at: tf.constant(values if at.replica_id_in_sync_group == first else values[:0])
        )
        with self.strategy.scope():
            return self.strategy.gather(parts, axis=0).numpy()

    def numbers(self, values: Any) -> np.ndarray:
        """`(workers, n)`: each one's `n` integers."""
        return self._joined(np.asarray(values, "int64").ravel()).reshape(self.count, -1)

    def arrays(self, arrays: Mapping[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
        """Each worker's arrays, of any number, shape and type. Nothing is pickled."""
        if self.count == 1:
            return [dict(arrays)]
        packed = _pack(arrays)
        sizes = self.numbers(len(packed))[:, 0]
        words = np.frombuffer(packed + bytes(-len(packed) % 8), "int64")
        parts = np.split(self._joined(words), np.cumsum(-(-sizes // 8))[:-1])
        return [_unpack(part.view("uint8")[:size]) for part, size in zip(parts, sizes, strict=True)]

    def chiefs(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self.arrays({} if self.index else arrays)[0]

    def agree(self, fact: Any) -> bool:
        """Whether all workers hold the same JSON-able `fact`."""
        found = self.arrays({"fact": np.array(json.dumps(fact))})
        return len({str(each["fact"]) for each in found}) == 1


def _pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    objects = {name: values for name, values in arrays.items() if values.dtype == object}
    plain: dict[str, Any] = {k: values for k, values in arrays.items() if k not in objects}
    buffer = io.BytesIO()
    listed = {name: values.tolist() for name, values in objects.items()}
    np.savez(buffer, objects=json.dumps(listed, default=_plain), **plain)
    return buffer.getvalue()


def _plain(value: Any) -> Any:
    """What JSON can't hold is a NumPy scalar, or else one of pandas's marks for "missing"."""
    return value.item() if isinstance(value, np.generic) else None


def _unpack(packed: np.ndarray) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(packed.data)) as stored:
        arrays = dict(stored)
    objects = json.loads(arrays.pop("objects").item())
    return arrays | {name: np.array(values, object) for name, values in objects.items()}
