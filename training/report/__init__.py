"""The report of a run, and its plots as functions that return Matplotlib figures."""

from aezoo.training.report.class_plots import plot_codes, plot_confusion, plot_shift
from aezoo.training.report.curves import plot_history
from aezoo.training.report.filters import plot_filters
from aezoo.training.report.page import write_report
from aezoo.training.report.row_plots import plot_reconstructions, plot_rows

__all__ = [
    "plot_codes",
    "plot_confusion",
    "plot_filters",
    "plot_history",
    "plot_reconstructions",
    "plot_rows",
    "plot_shift",
    "write_report",
]
