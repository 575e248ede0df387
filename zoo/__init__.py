"""Autoencoders for Keras whose codes separate the classes.

Importing the package registers its models, layers, losses and shifts with Keras, so that
`keras.saving.load_model` can open them.
"""

from importlib.metadata import version

from aezoo import layers, losses, optimizers, presets, shifts, tables
from aezoo.fitting.passes import DivergenceError
from aezoo.models import (
    MLP,
    NARX,
    RBF,
    RBM,
    SOM,
    Autoencoder,
    Classifier,
    DiscriminantAutoencoder,
    Patches,
    TimeDelay,
)

__version__ = version("aezoo")

__all__ = [
    "MLP",
    "NARX",
    "RBF",
    "RBM",
    "SOM",
    "Autoencoder",
    "Classifier",
    "DiscriminantAutoencoder",
    "DivergenceError",
    "Patches",
    "TimeDelay",
    "layers",
    "losses",
    "optimizers",
    "presets",
    "shifts",
    "tables",
]
