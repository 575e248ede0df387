"""Random moves of whole images."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_count, check_number
from aezoo.layers.noise import Noise


@keras.saving.register_keras_serializable("aezoo")
class TranslationNoise(Noise):
    """In training, moves each image by up to `pixels` whole pixels along each axis.

    The edge is repeated into the gap. Inputs are `(n, height, width)` or
    `(n, height, width, channels)`.

    Args:
        warp: Also turns each image about its center by up to about this many radians, and shears
            and stretches it by a like amount. Each pixel takes the value nearest to its source.
        flip: Also mirrors half of the images left to right.
    """

    def __init__(
        self,
        pixels: int,
        seed: int | None = None,
        *,
        warp: float = 0.0,
        flip: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed=seed, **kwargs)
        self.pixels = check_count("pixels", pixels, minimum=0)
        self.warp = check_number("warp", warp, maximum=1)
        self.flip = flip
        self.input_spec = keras.InputSpec(min_ndim=3, max_ndim=4)

    def corrupt(self, inputs: Any) -> Any:
        count, (height, width, *channels) = ops.shape(inputs)[0], inputs.shape[1:]
        moves = keras.random.randint(
            (2, count, 1), -self.pixels, self.pixels + 1, seed=self.seed_generator
        )
        rows, columns = (ops.arange(height) + moves[0])[:, :, None], ops.arange(width) + moves[1]
        if self.flip:
            mirrored = keras.random.uniform((count, 1), seed=self.seed_generator) < 0.5
            columns = ops.where(mirrored, width - 1 - columns, columns)
        columns = columns[:, None, :]
        if self.warp:
            down, across = self._strays(count, height, width)
            rows, columns = rows + down, columns + across
        first = height * ops.arange(count, dtype="int32")[:, None, None]
        sources = (ops.clip(rows, 0, height - 1) + first) * width + ops.clip(columns, 0, width - 1)
        return ops.take(ops.reshape(inputs, (-1, *channels)), sources, axis=0)

    def _strays(self, count: Any, height: int, width: int) -> list[Any]:
        """How far each pixel's source lies from it, along each axis."""
        draws = keras.random.uniform(
            (count, 5), -self.warp, self.warp, "float32", self.seed_generator
        )
        y, x = (np.indices((height, width)).T - [(height - 1) / 2, (width - 1) / 2]).T.reshape(
            2, -1
        )
        # The turn, then a stretch and a shear for each axis.
        effects = [x, 0.7 * y, 0.5 * x, 0 * x, 0 * x], [-y, 0 * x, 0 * x, 0.7 * x, 0.5 * y]
        strays = (ops.round(ops.matmul(draws, np.array(each, "float32"))) for each in effects)
        return [ops.reshape(ops.cast(each, "int32"), (-1, height, width)) for each in strays]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pixels": self.pixels, "warp": self.warp, "flip": self.flip}
