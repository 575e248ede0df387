"""The zoo's models."""

from aezoo.models.autoencoder import Autoencoder
from aezoo.models.classifier import Classifier
from aezoo.models.discriminant_autoencoder import DiscriminantAutoencoder
from aezoo.models.mlp import MLP
from aezoo.models.narx import NARX
from aezoo.models.patches import Patches
from aezoo.models.rbf import RBF
from aezoo.models.rbm import RBM
from aezoo.models.som import SOM
from aezoo.models.time_delay import TimeDelay

__all__ = [
    "MLP",
    "NARX",
    "RBF",
    "RBM",
    "SOM",
    "Autoencoder",
    "Classifier",
    "DiscriminantAutoencoder",
    "Patches",
    "TimeDelay",
]
