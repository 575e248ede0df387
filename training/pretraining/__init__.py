"""Starting weights for deep dense networks. Each function sets a model's weights in place."""

from aezoo.training.pretraining.bidirectional import pretrain_bidirectional, pretrain_forward
from aezoo.training.pretraining.stacked import pretrain_dbn, pretrain_deepening, pretrain_greedy

__all__ = [
    "pretrain_bidirectional",
    "pretrain_dbn",
    "pretrain_deepening",
    "pretrain_forward",
    "pretrain_greedy",
]
