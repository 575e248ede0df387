"""A network as a chain of layers with kernels, each with the layers that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
from keras import layers

from aezoo.layers import BatchNorm, TiedConvTranspose, TiedDense
from aezoo.layers.batch_norm import _EPSILON

CONVOLUTIONS = (layers.Conv1D, layers.Conv2D)
_TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose)
_TIED = (TiedDense, TiedConvTranspose)
NORMS = (BatchNorm, layers.BatchNormalization)


@dataclass(eq=False)
class Link:
    """A layer with a kernel, and the layers between it and the next one.

    Attributes:
        units: How many units or filters it hands on. A reader may see each at many positions.
    """

    layer: Any
    followers: list[Any] = field(default_factory=list)
    units: int = 0

    @property
    def tied(self) -> bool:
        return isinstance(self.layer, _TIED)

    @property
    def _owner(self) -> Any:
        return self.layer.tied_to if self.tied else self.layer

    @property
    def convolves(self) -> bool:
        return isinstance(self.layer, CONVOLUTIONS)

    @property
    def kernel(self) -> np.ndarray:
        """`(..., inputs, outputs)`, however the layer keeps it."""
        return self._turned(self._owner.kernel.numpy())

    @kernel.setter
    def kernel(self, values: np.ndarray) -> None:
        self.layer.kernel.assign(self._turned(values))

    def _turned(self, kernel: np.ndarray) -> np.ndarray:
        return kernel.swapaxes(-1, -2) if isinstance(self.layer, _TIED + _TRANSPOSED) else kernel

    @property
    def _norm(self) -> Any:
        """The batch normalization that reads the layer's sums as they are, if one does."""
        linear = self.layer.activation is keras.activations.linear
        first = self.followers[0] if self.followers else None
        return first if linear and isinstance(first, NORMS) else None

    @property
    def gains(self) -> np.ndarray:
        """What that normalization multiplies each output by. The kernel's scale hides in this."""
        norm = self._norm
        if norm is None:
            return np.ones(self.layer.output.shape[-1])
        if isinstance(norm, BatchNorm):
            return norm.gain.numpy() / np.sqrt(norm.variance.numpy() + _EPSILON)
        gain = norm.gamma.numpy() if norm.scale else 1
        return gain / np.sqrt(norm.moving_variance.numpy() + norm.epsilon)

    @property
    def takes_constants(self) -> bool:
        return self.layer.use_bias or self._norm is not None

    def response_to(self, levels: np.ndarray) -> np.ndarray:
        """What input units that stay at these `levels` add to the sums, away from any border."""
        kernel = self.kernel
        added = levels @ kernel.reshape(-1, len(levels), kernel.shape[-1]).sum(axis=0)
        if isinstance(self.layer, (*_TRANSPOSED, TiedConvTranspose)):
            added /= np.prod(self._owner.strides)  # an output meets only some of the kernel
        return added

    def add_to_sums(self, constants: np.ndarray) -> None:
        """By the bias, or else by the mean that the normalization takes away."""
        if self.layer.use_bias:
            variable = self.layer.bias
        else:
            norm, constants = self._norm, -constants
            variable = norm.mean if isinstance(norm, BatchNorm) else norm.moving_mean
        variable.assign(variable.numpy() + constants)

    def __call__(self, values: Any) -> Any:
        for layer in (self.layer, *self.followers):
            values = layer(values)
        return values


def chain_of(stack: Sequence[Any]) -> tuple[list[Any], list[Link]]:
    """The layers before the first kernel, and the links from there on."""
    leading: list[Any] = []
    links: list[Link] = []
    for layer in stack:
        if not isinstance(layer, (layers.Dense, *CONVOLUTIONS, *_TRANSPOSED, *_TIED)):
            (links[-1].followers if links else leading).append(layer)
            continue
        if links:  # flattening makes the last axis longer, and reshaping to a grid shorter
            links[-1].units = min(links[-1].units, layer.input.shape[-1])
        links.append(Link(layer, units=layer.output.shape[-1]))
    return leading, links
