"""Random moves of whole sequences in time."""

from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_count
from aezoo.layers.noise import Noise


@keras.saving.register_keras_serializable("aezoo")
class TimeShiftNoise(Noise):
    """In training, moves each row `(time, ...)` by up to `steps` time steps, earlier or later.

    All channels move together, and the first or last step is repeated into the gap.
    """

    def __init__(self, steps: int, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed=seed, **kwargs)
        self.steps = check_count("steps", steps, minimum=0)
        self.input_spec = keras.InputSpec(min_ndim=2)

    def corrupt(self, inputs: Any) -> Any:
        count, (length, *channels) = ops.shape(inputs)[0], inputs.shape[1:]
        moves = keras.random.randint(
            (count, 1), -self.steps, self.steps + 1, seed=self.seed_generator
        )
        sources = ops.clip(ops.arange(length) + moves, 0, length - 1)
        sources += length * ops.arange(count, dtype="int32")[:, None]
        return ops.take(ops.reshape(inputs, (-1, *channels)), sources, axis=0)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "steps": self.steps}
