"""How data becomes trained, measured weights.

Names are imported on first use, so that a callback does not bring in TensorFlow or Matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aezoo.training.data import Data, read_data
    from aezoo.training.diagnostics import check_coverage, learning_curve
    from aezoo.training.evaluation import compare, evaluate, nearest_rows
    from aezoo.training.feature_extractor import FeatureExtractor
    from aezoo.training.main_job import train
    from aezoo.training.outputs import code_table, write_codes
    from aezoo.training.pretraining import (
        pretrain_bidirectional,
        pretrain_dbn,
        pretrain_deepening,
        pretrain_forward,
        pretrain_greedy,
    )
    from aezoo.training.refresh_targets import RefreshTargets
    from aezoo.training.restarts import best_of_restarts
    from aezoo.training.run_folder import Run, load_run
    from aezoo.training.second_order import (
        fit_bayesian_regularization,
        fit_levenberg_marquardt,
        fit_scaled_conjugate_gradient,
    )
    from aezoo.training.sizing import grow, keep_zeros, prune, resize, search_sizes, tune
    from aezoo.training.splits import split, split_in_time
    from aezoo.training.stopping import StopWhen

_MODULES = {
    "data": ("Data", "read_data"),
    "diagnostics": ("check_coverage", "learning_curve"),
    "evaluation": ("compare", "evaluate", "nearest_rows"),
    "feature_extractor": ("FeatureExtractor",),
    "main_job": ("train",),
    "outputs": ("code_table", "write_codes"),
    "pretraining": (
        "pretrain_bidirectional",
        "pretrain_dbn",
        "pretrain_deepening",
        "pretrain_forward",
        "pretrain_greedy",
    ),
    "refresh_targets": ("RefreshTargets",),
    "restarts": ("best_of_restarts",),
    "run_folder": ("Run", "load_run"),
    "second_order": (
        "fit_bayesian_regularization",
        "fit_levenberg_marquardt",
        "fit_scaled_conjugate_gradient",
    ),
    "sizing": ("grow", "keep_zeros", "prune", "resize", "search_sizes", "tune"),
    "splits": ("split", "split_in_time"),
    "stopping": ("StopWhen",),
}

__all__ = [
    "Data",
    "FeatureExtractor",
    "RefreshTargets",
    "Run",
    "StopWhen",
    "best_of_restarts",
    "check_coverage",
    "code_table",
    "compare",
    "evaluate",
    "fit_bayesian_regularization",
    "fit_levenberg_marquardt",
    "fit_scaled_conjugate_gradient",
    "grow",
    "keep_zeros",
    "learning_curve",
    "load_run",
    "nearest_rows",
    "pretrain_bidirectional",
    "pretrain_dbn",
    "pretrain_deepening",
    "pretrain_forward",
    "pretrain_greedy",
    "prune",
    "read_data",
    "resize",
    "search_sizes",
    "split",
    "split_in_time",
    "train",
    "tune",
    "write_codes",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
