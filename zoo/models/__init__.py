"""The zoo's models."""

from aezoo.models.autoencoder import Autoencoder
from aezoo.models.classifier import Classifier
from aezoo.models.discriminant_autoencoder import DiscriminantAutoencoder
from aezoo.models.patches import Patches
from aezoo.models.rbm import RBM

__all__ = ["RBM", "Autoencoder", "Classifier", "DiscriminantAutoencoder", "Patches"]
