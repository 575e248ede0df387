"""Layers whose units are points in the input space."""

from typing import Any

import keras
from keras import ops

from aezoo.arguments import check_count


def squared_distances(rows: Any, centers: Any) -> Any:
    """`‖row − center‖²` for each pair, as `(rows, centers)`."""
    origin = ops.stop_gradient(ops.mean(centers, axis=0))  # large terms would cancel
    rows, centers = rows - origin, centers - origin
    across = ops.matmul(rows, -2 * ops.transpose(centers)) + ops.sum(ops.square(centers), axis=1)
    return ops.relu(across + ops.sum(rows * rows, axis=1, keepdims=True))


@keras.saving.register_keras_serializable("aezoo")
class SquaredDistances(keras.layers.Layer):
    """The squared Euclidean distance from each row to each of `units` learned `centers`."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.units = check_count("units", units)

    def build(self, input_shape: Any) -> None:
        self.centers = self.add_weight((self.units, input_shape[-1]), "uniform", name="centers")

    def call(self, inputs: Any) -> Any:
        return squared_distances(inputs, self.centers)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


@keras.saving.register_keras_serializable("aezoo")
class MapUnits(SquaredDistances):
    """A map's units, and the `radius` that training has shrunk their neighborhood to."""

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.radius = self.add_weight((), keras.initializers.Constant(1e9), name="radius")


@keras.saving.register_keras_serializable("aezoo")
class RadialBasis(SquaredDistances):
    """`exp(−‖x − center‖² / 2σ²)` for each unit, with `log σ` learned as `log_widths`."""

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.log_widths = self.add_weight((self.units,), "zeros", name="log_widths")

    def call(self, inputs: Any) -> Any:
        return ops.exp(super().call(inputs) * (-0.5 * ops.exp(-2 * self.log_widths)))
