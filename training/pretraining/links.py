"""A model read as a chain of dense layers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from aezoo.layers import BatchNorm, Noise, TiedDense

Weights = tuple[np.ndarray, np.ndarray]
"""A kernel and a bias."""

_PASSING = (
    layers.InputLayer,
    layers.Identity,
    layers.Flatten,
    layers.Reshape,
    layers.Dropout,
    layers.GaussianNoise,
    layers.GaussianDropout,
    layers.AlphaDropout,
    Noise,
    layers.ActivityRegularization,
)
_PREPARING = (layers.Rescaling, layers.Normalization)
_ACTIVATING = (layers.Activation, layers.Softmax, layers.ReLU, layers.LeakyReLU, layers.ELU)

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Link:
    """What a dense layer computes. `layer` is `None` for one that only pretraining uses."""

    units: int
    activation: Callable = keras.activations.linear
    use_bias: bool = True
    layer: Any = None

    def apply(self, weights: Weights, values: np.ndarray) -> np.ndarray:
        kernel, bias = weights
        parts = np.array_split(values, math.ceil(len(values) / _ROWS_AT_ONCE))
        activated = (self.activation(ops.convert_to_tensor(p @ kernel + bias)) for p in parts)
        return np.concatenate([ops.convert_to_numpy(part) for part in activated])

    def read(self) -> Weights:
        tied = isinstance(self.layer, TiedDense)
        kernel = self.layer.tied_to.kernel.numpy().T if tied else self.layer.kernel.numpy()
        bias = self.layer.bias.numpy() if self.use_bias else np.zeros(self.units)
        return kernel.astype("float32"), bias.astype("float32")

    def write(self, weights: Weights) -> None:
        """A tied layer has its kernel from its owner."""
        if not isinstance(self.layer, TiedDense):
            self.layer.kernel.assign(weights[0])
        if self.use_bias:
            self.layer.bias.assign(weights[1])


def leaves(network: Any) -> Iterator[Any]:
    """The layers of a model and of the models within it, in order."""
    if not isinstance(network, keras.Model):
        yield network
        return
    for layer in network.layers:
        yield from leaves(layer)


def find_links(chain: Sequence[Any], tied: bool = False) -> tuple[list[Any], list[Link]]:
    """The layers that prepare the input, and the dense layers with their activations.

    Args:
        tied: Whether `TiedDense` layers are welcome.
    """
    preparing: list[Any] = []
    links: list[Link] = []
    for layer in chain:
        named = f"layer '{layer.name}' ({type(layer).__name__})"
        if type(layer) is layers.Dense or (tied and isinstance(layer, TiedDense)):
            if not layer.trainable or getattr(layer, "lora_enabled", False):
                raise ValueError(f"Pretraining sets all weights, but those of {named} are frozen.")
            units = layer.units if type(layer) is layers.Dense else layer.tied_to.kernel.shape[0]
            links.append(Link(units, layer.activation, layer.use_bias, layer))
        elif not links and isinstance(layer, _PREPARING + _PASSING):
            preparing.append(layer)
        elif links and isinstance(layer, _ACTIVATING):
            links[-1] = replace(links[-1], activation=_after(links[-1].activation, layer))
        elif isinstance(layer, BatchNorm):
            raise ValueError(
                f"Pretraining needs a stack of `Dense` layers, but {named} is none. Give the "
                "model `hidden_units`, and leave out `normalize`."
            )
        elif not isinstance(layer, _PASSING):
            raise ValueError(
                f"Pretraining needs a stack of `Dense` layers, but {named} is none. Activations, "
                "dropout, noise and reshaping may stand between them, and `Rescaling` or "
                "`Normalization` before them."
            )
    if not links:
        raise ValueError("Pretraining needs a stack of `Dense` layers, but the model has none.")
    return preparing, links


def _after(activation: Callable, layer: Any) -> Callable:
    """Keras's own function where there is one, since the choice of a loss goes by it."""
    own = keras.activations.softmax if isinstance(layer, layers.Softmax) else layer.call
    own = getattr(layer, "activation", own)
    return own if activation is keras.activations.linear else lambda x: own(activation(x))
