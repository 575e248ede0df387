"""Noise that replaces a share of the elements: masking, and salt and pepper."""

import math
from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_number
from aezoo.layers.noise import Noise


def draw_at_least(inputs: Any, shares: list[float], seed: Any) -> list[Any]:
    """Draws one uniform `u` per element of `inputs`, and returns `u ≥ share` for each share.

    Random bits are the dearest part of a small training step. A byte per element needs a
    quarter of a float's, and is used where it renders every share to within 2% of its size.
    """
    levels = [round(share * 256) for share in shares]
    bytes_do = None not in inputs.shape[1:] and all(
        level < 256 and abs(level / 256 - share) <= 0.02 * min(share, 1 - share)
        for level, share in zip(levels, shares, strict=True)
    )
    if not bytes_do:
        uniform = keras.random.uniform(ops.shape(inputs), dtype="float32", seed=seed)
        return [uniform >= share for share in shares]
    size = math.prod(inputs.shape[1:])
    shape = (ops.shape(inputs)[0], math.ceil(size / 4))
    words = keras.random.randint(shape, -(2**31), 2**31 - 1, dtype="int32", seed=seed)
    draws = ops.view(words, "uint8")[:, :size]
    draws = ops.reshape(draws, (-1, *inputs.shape[1:]))
    return [draws >= level for level in levels]


@keras.saving.register_keras_serializable("aezoo")
class MaskingNoise(Noise):
    """In training, sets each element to 0 with probability `rate`.

    Unlike `Dropout`, it does not rescale the elements that it keeps.

    >>> noisy = MaskingNoise(0.5, seed=0)(np.ones((1, 64)), training=True)
    >>> np.unique(noisy).tolist()
    [0.0, 1.0]
    """

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed=seed, **kwargs)
        self.rate = check_number("rate", rate, maximum=1)

    def corrupt(self, inputs: Any) -> Any:
        (kept,) = draw_at_least(inputs, [self.rate], self.seed_generator)
        return inputs * ops.cast(kept, inputs.dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}


@keras.saving.register_keras_serializable("aezoo")
class SaltAndPepperNoise(Noise):
    """In training, sets each element to `low` or `high`, each with probability `rate / 2`."""

    def __init__(
        self,
        rate: float,
        low: float = 0.0,
        high: float = 1.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed=seed, **kwargs)
        self.rate = check_number("rate", rate, maximum=1)
        self.low = float(low)
        self.high = float(high)

    def corrupt(self, inputs: Any) -> Any:
        salt, kept = draw_at_least(inputs, [self.rate / 2, self.rate], self.seed_generator)
        impulse = self.low + (self.high - self.low) * ops.cast(salt, inputs.dtype)
        return ops.where(kept, inputs, impulse)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate, "low": self.low, "high": self.high}
