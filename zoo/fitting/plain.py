"""The plain path: one batch at a time through Keras's own step, on any backend."""

from typing import Any

import keras

from aezoo.fitting.feeds import Block


def as_batch(columns: dict[str, Any]) -> tuple[dict[str, Any], None, Any]:
    """Columns as the `(x, y, sample_weight)` that Keras's steps unpack."""
    inputs = {name: values for name, values in columns.items() if name != "weight"}
    return inputs, None, columns.get("weight")


class PlainRunner:
    """Runs batches of a block through `train_on_batch` or `test_on_batch`."""

    def __init__(self, model: Any, training: bool) -> None:
        self._model = model
        self._step = keras.Model.train_on_batch if training else keras.Model.test_on_batch

    def __call__(self, block: Block, start: int, stop: int) -> dict[str, float]:
        columns = block.table.columns()
        # Keras would reset the metrics before each batch; they have to span the epoch.
        self._model.keep_metrics = True
        try:
            for step in range(start, stop):
                rows = block.order[block.bounds[step] : block.bounds[step + 1]]
                batch = as_batch({name: values[rows] for name, values in columns.items()})
                logs = self._step(self._model, *batch, return_dict=True)
        finally:
            self._model.keep_metrics = False
        return logs

    def release(self) -> None:
        """Holds no data."""
