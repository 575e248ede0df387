"""The networks of the convolutional sparse autoencoder (Yin, Tang and Zhang, 2016)."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import keras
from keras import layers

from aezoo.arguments import check_count
from aezoo.layers import Conv2D, Conv2DTranspose


@keras.saving.register_keras_serializable("aezoo")
@dataclass
class Patches:
    """One small autoencoder that all patches of an image share. The code is their codes, joined.

    The defaults are the paper's: patches that do not overlap, no pooling, and as many kernels as
    a patch has values. Images that the patches don't fill are padded with zeros.

    Args:
        size: The side of a patch.
        stride: The distance between patches. By default `size`.
        pool: Keep each kernel's largest response in each `pool × pool` block of patches. With a
            `stride` below `size`, this makes the code tolerate small moves of the image.
        kernels: The size of one patch's code.
    """

    size: int = 7
    stride: int | None = None
    pool: int = 1
    kernels: int | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None or name in ("size", "pool"):
                setattr(self, name, check_count(name, value))
        if (self.stride or 0) > self.size:
            raise ValueError(
                f"A `stride` above the patches' `size` would skip pixels. Received: "
                f"size={self.size}, stride={self.stride}"
            )

    def networks(
        self, shape: tuple[int, ...], code_activation: Any, output_activation: Any, seed: int
    ) -> tuple[keras.Sequential, keras.Sequential]:
        """The encoder, which gives a grid of codes, and the decoder, for images of `shape`."""
        sides, channels = shape[:2], math.prod(shape[2:])
        if self.size > min(sides):
            raise ValueError(
                f"Patches of {self.size} pixels don't fit in images of {sides[0]} × {sides[1]}."
            )
        stride = self.stride or self.size
        # One cell of the grid sees `reach` pixels, and the next cell lies `step` further on.
        reach, step = self.size + (self.pool - 1) * stride, self.pool * stride
        excess = [max(reach - side, (reach - side) % step) for side in sides]
        margins = [(extra // 2, extra - extra // 2) for extra in excess]
        starts = [keras.initializers.GlorotUniform((seed + i) % 2**31) for i in (0, 1)]
        kernels = self.kernels or self.size**2 * channels
        encoder = [
            layers.Reshape((*sides, channels)),
            *[layers.ZeroPadding2D(margins)] * any(excess),
            Conv2D(
                kernels,
                self.size,
                stride,
                pool=self.pool,
                activation=code_activation,
                kernel_initializer=starts[0],
            ),
        ]
        decoder = [
            Conv2DTranspose(channels, reach, step, kernel_initializer=starts[1]),
            *[layers.Cropping2D(margins)] * any(excess),
            layers.Activation(output_activation),
        ]
        return keras.Sequential(encoder), keras.Sequential(decoder)

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)
