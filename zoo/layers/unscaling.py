"""The way from a network's outputs to the units of its targets."""

from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.layers.scaling import NoScaling, Scaling
from aezoo.layers.windows import levels


@keras.saving.register_keras_serializable("aezoo")
class Unscaling(keras.layers.Layer):
    """Takes a network's scaled outputs and the raw features, and gives predictions.

    Args:
        value_range: What the targets are scaled to, as in `Scaling`.
        rescale: Whether they are scaled at all.
        detrend: Whether a target counts from the mean of its channel in the window. Those are the
            window's last channels.
    """

    def __init__(
        self,
        value_range: tuple[float, float] | None = None,
        rescale: bool = True,
        detrend: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.rescale, self.detrend = rescale, detrend
        self.targets = (Scaling if rescale else NoScaling)(value_range)

    def build(self, outputs_shape: Any, features_shape: Any = None) -> None:
        self.targets.build(outputs_shape)

    def _levels(self, features: Any) -> Any:
        return levels(features, self.targets.gain.shape[0]) if self.detrend else np.float32(0)

    def adapt(self, targets: np.ndarray, features: np.ndarray) -> None:
        self.targets.adapt(targets - ops.convert_to_numpy(self._levels(features)))

    def scale(self, targets: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The outputs that would predict these targets."""
        return ops.convert_to_numpy(
            self.targets.call(ops.subtract(targets, self._levels(features)))
        )

    def call(self, outputs: Any, features: Any = None) -> Any:
        values = self.targets.invert(outputs)
        return values + self._levels(features) if self.detrend else values

    def compute_output_shape(self, outputs_shape: Any, features_shape: Any = None) -> Any:
        return tuple(outputs_shape)

    def get_config(self) -> dict[str, Any]:
        config = {"value_range": self.targets.value_range, "rescale": self.rescale}
        return {**super().get_config(), **config, "detrend": self.detrend}
