"""Encoder and decoder networks, in scaled units, made from a few sizes."""

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers

from aezoo.layers import BatchNorm, Conv2D, TiedConvTranspose, TiedDense

SMALLEST_SIDE = {"image": 8, "sequence": 16}
"""A convolution halves each side that is longer than this."""

_POOLINGS = {"image": layers.GlobalAveragePooling2D, "sequence": layers.GlobalAveragePooling1D}


@dataclass
class Blueprint:
    """The networks for rows of `shape`. `encoder` must be called before `decoder` to tie them."""

    kind: str
    shape: tuple[int, ...]
    filters: tuple[int, ...]
    kernel_sizes: tuple[int, ...]
    hidden_units: tuple[int, ...]
    decoder_units: tuple[int, ...] | None
    normalize: bool
    activation: Any
    seed: int
    global_pooling: bool = False
    first_stride: int = 2
    dense_decoder_values: int = 4096
    """Rows of up to this many values get a dense decoder, which is faster than convolutions."""

    def __post_init__(self) -> None:
        self._seeds = np.random.default_rng(self.seed)
        self._convolutions: list[Any] = []
        self._denses: list[Any] = []

    def _weights(self, activation: Any) -> dict[str, Any]:
        initializer = keras.initializers.GlorotUniform(int(self._seeds.integers(2**31)))
        return {"activation": activation, "kernel_initializer": initializer}

    def _hidden(self, kind: Any, *arguments: Any) -> list[Any]:
        """A hidden layer of the encoder, and what follows it."""
        # A first convolution reads scaled inputs, and its output is the dearest to normalize.
        if not self.normalize or (self.filters and not self._convolutions):
            return [kind(*arguments, **self._weights(self.activation))]
        return [kind(*arguments, use_bias=False, **self._weights(None)), BatchNorm(self.activation)]

    def encoder(self, code_dim: int, code_activation: Any) -> keras.Sequential:
        stack = []
        if self.filters:
            rank = 2 if self.kind == "image" else 1
            sides = self.shape[:rank]
            stack.append(layers.Reshape((*sides, math.prod(self.shape[rank:]))))
            for filters, size in zip(self.filters, self.kernel_sizes, strict=True):
                stride = 2 if self._convolutions else self.first_stride
                strides = tuple(stride if side > SMALLEST_SIDE[self.kind] else 1 for side in sides)
                convolution = Conv2D if rank == 2 else layers.Conv1D
                made = self._hidden(convolution, filters, size, strides, "same")
                self._convolutions.append(made[0])
                stack += made
                sides = tuple(-(-side // step) for side, step in zip(sides, strides, strict=True))
        if self.global_pooling:
            stack.append(_POOLINGS[self.kind]())
        elif len(self.shape) > 1 or self.filters:
            stack.append(layers.Flatten())
        for units in self.hidden_units:
            made = self._hidden(layers.Dense, units)
            self._denses.append(made[0])
            stack += made
        self._denses.append(layers.Dense(code_dim, **self._weights(code_activation)))
        return keras.Sequential([keras.Input(self.shape), *stack, self._denses[-1]], name="encoder")

    def decoder(self, code_dim: int, output_activation: Any, tied: bool) -> keras.Sequential:
        size = math.prod(self.shape)
        mirrored = self._convolutions if tied or size > self.dense_decoder_values else []
        grid = mirrored[-1].output.shape[1:] if mirrored else (size,)
        hidden = self.hidden_units[::-1] if self.decoder_units is None else self.decoder_units
        units = [*hidden, math.prod(grid)]
        activations = [self.activation] * (len(units) + len(mirrored) - 1) + [output_activation]
        stack = [
            TiedDense(self._denses[-1 - index], activations[index])
            if tied
            else layers.Dense(count, **self._weights(activations[index]))
            for index, count in enumerate(units)
        ]
        if mirrored:
            stack.append(layers.Reshape(grid))
        for convolution, activation in zip(
            reversed(mirrored), activations[len(units) :], strict=True
        ):
            stack += self._undo(convolution, activation, tied)
        if mirrored or len(self.shape) > 1:
            stack.append(layers.Reshape(self.shape))
        return keras.Sequential([keras.Input((code_dim,)), *stack], name="decoder")

    def _undo(self, convolution: Any, activation: Any, tied: bool) -> list[Any]:
        """The layers that lead from a convolution's output back to the shape of its input."""
        *sides, channels = convolution.input.shape[1:]
        flat = convolution.rank == 1
        if tied:
            transposed = TiedConvTranspose(convolution, activation)
        else:
            transposed = (layers.Conv1DTranspose if flat else layers.Conv2DTranspose)(
                channels,
                convolution.kernel_size,
                convolution.strides,
                "same",
                **self._weights(activation),
            )
        # An odd side comes back one too long. Dropping the first line gives the exact transpose.
        excess = [(-side % step, 0) for side, step in zip(sides, convolution.strides, strict=True)]
        if not np.any(excess):
            return [transposed]
        return [transposed, layers.Cropping1D(excess[0]) if flat else layers.Cropping2D(excess)]


def fit_encoder(encoder: Any, shape: tuple[int, ...]) -> tuple[keras.Sequential, tuple[int, ...]]:
    """A user's encoder with its code flattened, and the shape that the code had."""
    network = keras.Sequential([keras.Input(shape), encoder, layers.Flatten()], name="encoder")
    return network, tuple(network.layers[-1].input.shape[1:])


def fit_decoder(
    decoder: Any, code_shape: tuple[int, ...], shape: tuple[int, ...]
) -> keras.Sequential:
    """A user's decoder, from a flat code to rows of `shape`."""
    start = [keras.Input((math.prod(code_shape),)), layers.Reshape(code_shape)]
    network = keras.Sequential([*start, decoder], name="decoder")
    made = tuple(network.output_shape[1:])
    if math.prod(made) != math.prod(shape):
        raise ValueError(f"The decoder must give rows of shape {shape}, but it gives {made}.")
    network.add(layers.Reshape(shape))
    return network


def copy_weights(source: Any, target: Any) -> None:
    """`set_weights` alone leaves a `Normalization` layer computing with its old statistics."""
    target.set_weights(source.get_weights())
    for layer in target._flatten_layers():
        if isinstance(layer, layers.Normalization):
            layer.finalize_state()


def final_activation(network: Any) -> Any:
    """The activation of the last layer in a user's network that has one."""
    for layer in reversed(getattr(network, "layers", [])):
        if (activation := final_activation(layer)) is not None:
            return activation
    return getattr(network, "activation", None)
