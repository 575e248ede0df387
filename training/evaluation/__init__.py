"""How good the codes are, measured on rows that the encoder never learned from."""

from aezoo.training.evaluation.comparison import Comparison, compare
from aezoo.training.evaluation.evaluating import Evaluation, evaluate
from aezoo.training.evaluation.methods import METHODS
from aezoo.training.evaluation.neighbors import nearest_rows
from aezoo.training.evaluation.scoring import score
from aezoo.training.evaluation.wording import METRICS, interval_text, score_rows, value_text

__all__ = [
    "METHODS",
    "METRICS",
    "Comparison",
    "Evaluation",
    "compare",
    "evaluate",
    "interval_text",
    "nearest_rows",
    "score",
    "score_rows",
    "value_text",
]
