"""Autoencoders for Keras whose codes separate the classes.

Importing the package registers its models, layers, losses and shifts with Keras, so that
`keras.saving.load_model` can open them.
"""

from importlib.metadata import version

from aezoo import layers, losses, optimizers, presets, shifts, tables
from aezoo.fitting.passes import DivergenceError
from aezoo.models import RBM, Autoencoder, Classifier, DiscriminantAutoencoder, Patches

__version__ = version("aezoo")

__all__ = [
    "RBM",
    "Autoencoder",
    "Classifier",
    "DiscriminantAutoencoder",
    "DivergenceError",
    "Patches",
    "layers",
    "losses",
    "optimizers",
    "presets",
    "shifts",
    "tables",
]
