"""The optimizer that the zoo's models use unless they are given another."""

import math
from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_number


@keras.saving.register_keras_serializable("aezoo")
class CosineAdam(keras.optimizers.Adam):
    """Adam with a linear warm-up and a cosine decay over the epochs of each `fit`.

    `learning_rate` is the peak, and stays settable, so Keras's learning-rate callbacks work on
    top of the schedule. Outside the `fit` of a zoo model the rate is constant.

    Args:
        learning_rate: The peak rate.
        warmup: The share of training over which the rate rises to the peak.
        kernel_decay: Decoupled weight decay of kernels, as in AdamW. It follows the schedule.
    """

    def __init__(
        self,
        learning_rate: float = 3e-3,
        warmup: float = 0.1,
        kernel_decay: float = 0.05,
        name: str = "cosine_adam",
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, name=name, **kwargs)
        self.warmup = check_number("warmup", warmup, maximum=0.9)
        self.kernel_decay = check_number("kernel_decay", kernel_decay)
        # The share of training done at one iteration, and the share that each further one adds.
        self._pace = self.add_variable((2,), keras.initializers.Constant([warmup, 0]), name="pace")
        self._origin = self.add_variable((), dtype=self.iterations.dtype, name="origin")

    def plan(self, epoch: int, epochs: int, steps: int) -> None:
        """Spreads this epoch's part of the schedule over its `steps` batches."""
        share = (self.gradient_accumulation_steps or 1) / (epochs * max(steps, 1))
        self._pace.assign([epoch / epochs + share / 2, share])
        self._origin.assign(ops.copy(self.iterations.value))  # JAX must not share the buffer

    def hold(self) -> None:
        """Returns to the constant peak rate."""
        self._pace.assign([self.warmup, 0.0])

    def schedule(self) -> Any:
        """The factor, from 0 to 1, on the learning rate of the next step."""
        steps = ops.cast(ops.subtract(self.iterations, self._origin), "float32")
        done = ops.minimum(self._pace[0] + self._pace[1] * steps, 1.0)
        falling = 0.5 + 0.5 * ops.cos(math.pi * (done - self.warmup) / (1 - self.warmup))
        return ops.where(done < self.warmup, done / max(self.warmup, 1e-9), falling)

    def _backend_update_step(self, grads: Any, variables: Any, learning_rate: Any) -> None:
        rate = learning_rate * self.schedule()
        if self.kernel_decay:
            kept = 1 - rate * self.kernel_decay
            for variable in variables:
                if variable.name == "kernel":
                    self.assign(variable, variable * kept)
        super()._backend_update_step(grads, variables, rate)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "warmup": self.warmup, "kernel_decay": self.kernel_decay}
