"""What the workers of a `tf.distribute` strategy tell each other, through its own collectives."""

import io
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

_SIZES = (2**8, 2**13, 2**17, 2**20)
_PIECE = _SIZES[-1]


class Workers:
    """Every worker must make the same calls in the same order.

    Attributes:
        count: How many processes train.
        index: This one's place among them. The chief's is 0.
    """

    def __init__(self, strategy: Any) -> None:
        self.strategy = strategy
        self._exchanges: dict[int, Any] = {}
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

    def numbers(self, values: Any) -> np.ndarray:
        """`(workers, n)`: each one's `n` integers."""
        values = np.asarray(values, "int64").ravel()
        if self.count == 1:
            return values[None]
        pieces = np.split(values, range(_PIECE, len(values), _PIECE))
        return np.concatenate(list(map(self._exchanged, pieces)), axis=1)

    def _exchanged(self, values: np.ndarray) -> np.ndarray:
        # A traced exchange has one size, and tracing is slow, so there are few sizes.
        size = next(size for size in _SIZES if size >= len(values))
        if size not in self._exchanges:
            function = tf.function(self._gather, autograph=False)
            with self.strategy.scope():
                spec = tf.TensorSpec((1, size), tf.int64)
                self._exchanges[size] = function.get_concrete_function(spec)
        row = tf.constant(np.pad(values, (0, size - len(values)))[None])
        return self._exchanges[size](row).numpy()[:: self.local_replicas, : len(values)]

    def _gather(self, row: Any) -> Any:
        rows = self.strategy.experimental_distribute_values_from_function(lambda _: row + 0)
        return self.strategy.gather(rows, axis=0)

    def arrays(self, arrays: Mapping[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
        """Each worker's arrays, of any number, shape and type. Nothing is pickled."""
        if self.count == 1:
            return [dict(arrays)]
        packed = _pack(arrays)
        sizes = self.numbers(len(packed))[:, 0]
        parts = self.numbers(np.frombuffer(packed.ljust(-(-sizes.max() // 8) * 8), "int64"))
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
    """A label that JSON can't hold, as one that means the same class."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, np.generic):
        return value.item()
    return None if pd.isna(value) else str(value)


def _unpack(packed: np.ndarray) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(packed.data)) as stored:
        arrays = dict(stored)
    objects = json.loads(arrays.pop("objects").item())
    return arrays | {name: np.array(values, object) for name, values in objects.items()}
