"""Losses, as pure functions and as Keras losses for any model."""

from aezoo.losses.correntropy import Correntropy, correntropy
from aezoo.losses.per_row import PerRow
from aezoo.losses.prototype import PrototypeLoss, belief_loss, prototype_loss
from aezoo.losses.shifted_target import ShiftedTarget
from aezoo.losses.sparsity import kl_sparsity

__all__ = [
    "Correntropy",
    "PerRow",
    "PrototypeLoss",
    "ShiftedTarget",
    "belief_loss",
    "correntropy",
    "kl_sparsity",
    "prototype_loss",
]
