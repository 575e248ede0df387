"""Finding the size of a network by growing, pruning and a genetic search, on validation rows."""

from aezoo.training.sizing.genetic import search_sizes
from aezoo.training.sizing.growing import grow
from aezoo.training.sizing.masks import keep_zeros
from aezoo.training.sizing.pruning import prune
from aezoo.training.sizing.sizes import Sizes
from aezoo.training.sizing.surgery import resize
from aezoo.training.sizing.trials import Sizing, Trial
from aezoo.training.sizing.tuning import Tuning, tune

__all__ = [
    "Sizes",
    "Sizing",
    "Trial",
    "Tuning",
    "grow",
    "keep_zeros",
    "prune",
    "resize",
    "search_sizes",
    "tune",
]
