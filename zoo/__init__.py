"""Autoencoders for Keras whose codes separate the classes.

Importing the package registers its models, layers, losses and shifts with Keras, so that
`keras.saving.load_model` can open them.
"""

from importlib.metadata import version

from aezoo import layers, losses, optimizers, shifts, tables
from aezoo.fitting.passes import DivergenceError
from aezoo.models import Autoencoder, DiscriminantAutoencoder

__version__ = version("aezoo")

__all__ = [
    "Autoencoder",
    "DiscriminantAutoencoder",
    "DivergenceError",
    "layers",
    "losses",
    "optimizers",
    "shifts",
    "tables",
]
