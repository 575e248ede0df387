"""The base of layers that corrupt their input during training."""

from typing import Any

import keras


class Noise(keras.layers.Layer):
    """Passes its input through, except in training, where it returns `corrupt(inputs)`."""

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.supports_masking = True

    def corrupt(self, inputs: Any) -> Any:
        """Returns a corrupted copy of a batch, drawn from `self.seed_generator`."""
        raise NotImplementedError

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        return self.corrupt(keras.ops.cast(inputs, self.compute_dtype))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "seed": self.seed}
