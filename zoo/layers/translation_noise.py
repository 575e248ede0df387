"""Random shifts of whole images."""

from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_count
from aezoo.layers.noise import Noise


@keras.saving.register_keras_serializable("aezoo")
class TranslationNoise(Noise):
    """In training, moves each image by up to `pixels` whole pixels along each axis.

    The edge is repeated into the gap. Inputs are `(n, height, width)` or
    `(n, height, width, channels)`.
    """

    def __init__(self, pixels: int, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed=seed, **kwargs)
        self.pixels = check_count("pixels", pixels, minimum=0)
        self.input_spec = keras.InputSpec(min_ndim=3, max_ndim=4)

    def corrupt(self, inputs: Any) -> Any:
        count, (height, width, *channels) = ops.shape(inputs)[0], inputs.shape[1:]
        moves = keras.random.randint(
            (2, count, 1), -self.pixels, self.pixels + 1, seed=self.seed_generator
        )
        rows = ops.clip(ops.arange(height) + moves[0], 0, height - 1)
        rows += height * ops.arange(count, dtype="int32")[:, None]
        columns = ops.clip(ops.arange(width) + moves[1], 0, width - 1)
        sources = rows[:, :, None] * width + columns[:, None, :]
        return ops.take(ops.reshape(inputs, (-1, *channels)), sources, axis=0)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pixels": self.pixels}
