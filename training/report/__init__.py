"""The report of a run, and all plots as functions that return Matplotlib figures."""

from aezoo.training.report.class_plots import plot_codes, plot_confusion, plot_shift
from aezoo.training.report.curves import plot_error_curves, plot_history
from aezoo.training.report.data_plots import plot_coverage, plot_learning_curve
from aezoo.training.report.error_plots import (
    plot_autocorrelation,
    plot_error_histogram,
    plot_regression,
)
from aezoo.training.report.filters import plot_filters
from aezoo.training.report.page import write_report
from aezoo.training.report.roc_plot import plot_roc
from aezoo.training.report.row_plots import plot_reconstructions, plot_rows
from aezoo.training.report.u_matrix import plot_u_matrix

__all__ = [
    "plot_autocorrelation",
    "plot_codes",
    "plot_confusion",
    "plot_coverage",
    "plot_error_curves",
    "plot_error_histogram",
    "plot_filters",
    "plot_history",
    "plot_learning_curve",
    "plot_reconstructions",
    "plot_regression",
    "plot_roc",
    "plot_rows",
    "plot_shift",
    "plot_u_matrix",
    "write_report",
]
