"""The zoo's models."""

from aezoo.models.autoencoder import Autoencoder
from aezoo.models.discriminant_autoencoder import DiscriminantAutoencoder

__all__ = ["Autoencoder", "DiscriminantAutoencoder"]
