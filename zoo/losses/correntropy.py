"""The maximum correntropy criterion (Yin, Tang and Zhang, 2016)."""

from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_number

_SIGMA_PER_DEVIATION = 1.0


def correntropy(y_true: Any, y_pred: Any, sigma: Any) -> Any:
    """The mean over the last axis of `2σ² (1 − exp(−e² / 2σ²))`, with `e = y_true − y_pred`.

    This is the paper's `−exp(−e² / 2σ²)`, moved and scaled to equal `e²` for small errors, so
    that the weights of other terms mean the same as beside squared error.
    """
    width, errors = 2 * sigma * sigma, ops.convert_to_tensor(y_true - y_pred)
    errors = ops.cast(
        errors, keras.backend.result_type(errors.dtype, "float32")
    )  # squares overflow
    return -width * ops.mean(ops.expm1(-ops.square(errors) / width), axis=-1)


@keras.saving.register_keras_serializable("aezoo")
class Correntropy(keras.losses.Loss):
    """A reconstruction loss under which errors far above `sigma` stop pulling.

    Args:
        sigma: The kernel's width. By default it is the deviation of the batch's targets. While
            the errors are larger than that, the gradient uses their own size, since a kernel
            narrower than the errors gives no gradient and training collapses. The value never
            does, so losses stay comparable from epoch to epoch.

    >>> round(float(Correntropy(sigma=0.5)(np.zeros((1, 1)), np.full((1, 1), 100))), 3)
    0.5
    """

    def __init__(self, sigma: float | None = None, name: str = "correntropy", **kwargs: Any):
        super().__init__(name=name, **kwargs)
        if sigma is not None and check_number("sigma", sigma) == 0:
            raise ValueError("`sigma` must be above 0, or None to take it from the data.")
        self.sigma = sigma

    def call(self, y_true: Any, y_pred: Any) -> Any:
        if len(y_true.shape) == len(y_pred.shape) - 1:
            y_true = ops.expand_dims(y_true, -1)
        if self.sigma is not None:
            return correntropy(y_true, y_pred, self.sigma)
        deviation = ops.std(y_true)
        # Targets that are all equal have no deviation; any fixed width keeps the value meaningful.
        sigma = ops.stop_gradient(ops.where(deviation > 0, _SIGMA_PER_DEVIATION * deviation, 1.0))
        error = ops.stop_gradient(ops.sqrt(ops.mean(ops.square(y_true - y_pred))))
        steering = correntropy(y_true, y_pred, ops.maximum(sigma, error))
        value = correntropy(y_true, y_pred, sigma)
        return ops.stop_gradient(value) + (steering - ops.stop_gradient(steering))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "sigma": self.sigma}
