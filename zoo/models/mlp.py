"""The multilayer perceptron, for fitting and for classifying."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_sizes
from aezoo.fitting.sources import Rows
from aezoo.models.predicting_model import PredictingModel

_UNITS = (4, 40)
_TARGETS_PER_WEIGHT = 3


@keras.saving.register_keras_serializable("aezoo")
class MLP(PredictingModel):
    """Dense layers from inputs to numbers or classes, both in their own units.

    The output is linear, or sigmoid for classes that are not written as one number. Weights start
    within ±0.5, and nearer to 0 in layers of over 12 inputs, whose units would start saturated.

    Args:
        hidden_units: The widths of the hidden layers. By default one layer, with a weight for
            every three training targets, and from 4 to 40 units.
        activation: Of the hidden layers. The default, `x / (1 + |x|)`, is shaped like tanh, and
            strays less between and beyond the training rows.
        **kwargs: Those of `PredictingModel`, such as `coding="one-hot"` to classify.

    >>> from aezoo.training import fit_levenberg_marquardt
    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> model = MLP([8], "tanh", seed=0)
    >>> _ = fit_levenberg_marquardt(model, x, 100 * np.sin(x[:, 0]), verbose=0)
    >>> model.predict([[np.pi / 2]], verbose=0).round().tolist()
    [100.0]
    """

    def __init__(
        self,
        hidden_units: Sequence[int] | str = "auto",
        activation: Any = "softsign",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        automatic = isinstance(hidden_units, str) and hidden_units == "auto"
        self.hidden_units = "auto" if automatic else check_sizes("hidden_units", hidden_units)
        self.activation = keras.activations.get(activation)

    def choose(self, inputs: int, outputs: int, rows: Rows) -> dict[str, Any]:
        if self.hidden_units != "auto":
            return {"hidden_units": list(self.hidden_units)}
        units = len(rows) * outputs // (_TARGETS_PER_WEIGHT * (inputs + 1 + outputs))
        return {"hidden_units": [int(np.clip(units, *_UNITS))]}

    def make_layers(self, inputs: int) -> list[Any]:
        hidden = self._layout.chosen["hidden_units"]
        last = None if self.coding in (None, "scalar") else "sigmoid"
        seeds = np.random.default_rng(self.random_seed)

        def layer(units: int, activation: Any, width: int) -> Any:
            limit = min(0.5, math.sqrt(3 / width))
            kernel, bias = (
                keras.initializers.RandomUniform(-limit, limit, seed)
                for seed in seeds.integers(2**31, size=2).tolist()
            )
            return self.dense(units, activation, kernel, bias_initializer=bias)

        activations = [*[self.activation] * len(hidden), last]
        return list(map(layer, [*hidden, self.code_dim], activations, [inputs, *hidden]))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden_units": keras.saving.serialize_keras_object(self.hidden_units),
            "activation": keras.activations.serialize(self.activation),
        }
