"""Additive and multiplicative Gaussian noise, of any deviation."""

from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_number
from aezoo.layers.noise import Noise


class _GaussianNoise(Noise):
    def __init__(self, stddev: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed=seed, **kwargs)
        self.stddev = check_number("stddev", stddev)

    def draw(self, inputs: Any, mean: float) -> Any:
        return keras.random.normal(
            ops.shape(inputs), mean, self.stddev, self.compute_dtype, self.seed_generator
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "stddev": self.stddev}


@keras.saving.register_keras_serializable("aezoo")
class AdditiveGaussianNoise(_GaussianNoise):
    """In training, `x + ε` with `ε ~ N(0, stddev²)` for each element."""

    def corrupt(self, inputs: Any) -> Any:
        return inputs + self.draw(inputs, mean=0.0)


@keras.saving.register_keras_serializable("aezoo")
class MultiplicativeGaussianNoise(_GaussianNoise):
    """In training, `x · ε` with `ε ~ N(1, stddev²)` for each element."""

    def corrupt(self, inputs: Any) -> Any:
        return inputs * self.draw(inputs, mean=1.0)
