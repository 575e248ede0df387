"""Binary states from their probabilities."""

from typing import Any

import keras
from keras import ops

from aezoo.layers.noise import Noise


@keras.saving.register_keras_serializable("aezoo")
class BernoulliSampling(Noise):
    """In training, each element becomes 1 with its value as the probability, and else 0."""

    def corrupt(self, inputs: Any) -> Any:
        uniform = keras.random.uniform(ops.shape(inputs), dtype="float32", seed=self.seed_generator)
        return ops.cast(uniform < ops.cast(inputs, "float32"), inputs.dtype)
