"""The numbers that judge a trained network. `aezoo.training.report` draws them."""

from aezoo.training.diagnostics.correlation import Correlation, autocorrelation, cross_correlation
from aezoo.training.diagnostics.coverage import Coverage, check_coverage
from aezoo.training.diagnostics.learning import LearningCurve, learning_curve
from aezoo.training.diagnostics.regression import Line, regression_line
from aezoo.training.diagnostics.roc import Roc, roc_curves

__all__ = [
    "Correlation",
    "Coverage",
    "LearningCurve",
    "Line",
    "Roc",
    "autocorrelation",
    "check_coverage",
    "cross_correlation",
    "learning_curve",
    "regression_line",
    "roc_curves",
]
