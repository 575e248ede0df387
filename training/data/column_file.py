"""The columns of a large table, in a temporary file."""

from array import array
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pyarrow as pa

from aezoo.fitting.disk import Scratch


class ColumnFile:
    """Takes columns in pieces, as rows are read, and gives each back whole."""

    def __init__(self) -> None:
        self._file = Scratch()
        self._schemas: dict[Hashable, pa.Schema] = {}
        self._places: dict[Hashable, array] = defaultdict(lambda: array("q"))

    def add(self, key: Hashable, piece: pa.Array) -> None:
        batch = pa.record_batch([piece], ["cells"])
        message = batch.serialize()
        self._schemas.setdefault(key, batch.schema)
        self._places[key].extend((self._file.write(message), len(message)))

    def __getitem__(self, key: Hashable) -> pa.ChunkedArray:
        places = self._places[key]
        messages = (
            pa.py_buffer(self._file.read(offset, (size,), "u1"))
            for offset, size in zip(places[::2], places[1::2], strict=True)
        )
        schema = self._schemas[key]
        return pa.chunked_array([pa.ipc.read_record_batch(each, schema)[0] for each in messages])

    def numbers(self, key: Hashable) -> np.ndarray:
        return self[key].to_numpy()
