"""Layers that the zoo's models are made of. Each also works in any other Keras model."""

from aezoo.layers.batch_norm import BatchNorm
from aezoo.layers.bernoulli_sampling import BernoulliSampling
from aezoo.layers.convolution import Conv2D, Conv2DTranspose
from aezoo.layers.distances import RadialBasis, SquaredDistances
from aezoo.layers.gaussian_noise import AdditiveGaussianNoise, MultiplicativeGaussianNoise
from aezoo.layers.impulse_noise import MaskingNoise, SaltAndPepperNoise
from aezoo.layers.kl_sparsity import KLSparsity
from aezoo.layers.noise import Noise
from aezoo.layers.principal_components import PCAScaling
from aezoo.layers.prototypes import Prototypes
from aezoo.layers.scaling import NoScaling, Scaling
from aezoo.layers.table_scaling import TableScaling
from aezoo.layers.tied import TiedConvTranspose, TiedDense
from aezoo.layers.time_shift_noise import TimeShiftNoise
from aezoo.layers.translation_noise import TranslationNoise
from aezoo.layers.unscaling import Unscaling
from aezoo.layers.windows import DetrendedScaling, Taps
from aezoo.layers.within_class_noise import WithinClassNoise

__all__ = [
    "AdditiveGaussianNoise",
    "BatchNorm",
    "BernoulliSampling",
    "Conv2D",
    "Conv2DTranspose",
    "DetrendedScaling",
    "KLSparsity",
    "MaskingNoise",
    "MultiplicativeGaussianNoise",
    "NoScaling",
    "Noise",
    "PCAScaling",
    "Prototypes",
    "RadialBasis",
    "SaltAndPepperNoise",
    "Scaling",
    "SquaredDistances",
    "TableScaling",
    "Taps",
    "TiedConvTranspose",
    "TiedDense",
    "TimeShiftNoise",
    "TranslationNoise",
    "Unscaling",
    "WithinClassNoise",
]
