"""The points of 5-NN accuracy that the two int8 kinds lose against Keras, set by set.

Rounding flips close votes both ways, so each set is calibrated on several draws of rows. The run
fails if a set's mean loss is over both 0.3 points and the paired standard error of one draw.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from datasets import NAMES, load
from export_models import add_model_options, as_features, calibration_rows, hits, trained

from aezoo.export import TFLiteEncoder, export_tflite

ALLOWED_POINTS = 0.3
COLUMNS = (
    "Set",
    "Keras, %",
    "int8, mean",
    "Worst draw",
    "Draws over the limit",
    "int8-only, first draw",
    "float32, kB",
    "int8, kB",
)


def measure(name: str, options: argparse.Namespace, path: Path) -> bool:
    """Prints a set's row, and returns whether its mean loss is within the limit."""
    data = load(name, options.data)
    model = trained(name, data, options)
    data = as_features(model, data)
    reference = hits(model.encode, data)

    def compare(kind: str, draw: int) -> tuple[float, float, int]:
        export = export_tflite(model, path, kind, calibration_rows(data, draw), overwrite=True)
        changes = 100.0 * hits(TFLiteEncoder.load(export).encode, data) - 100.0 * reference
        return changes.mean(), changes.std(ddof=1) / np.sqrt(len(changes)), export.size

    changes, errors, sizes = np.array([compare("int8", draw) for draw in range(options.draws)]).T
    cells = (
        name,
        f"{100 * reference.mean():.2f}",
        f"{changes.mean():+.2f} ± {errors.mean():.2f}",
        f"{changes.min():+.2f}",
        f"{over_limit(changes, errors).sum()} of {options.draws}",
        f"{compare('int8-only', 0)[0]:+.2f}",
        f"{export_tflite(model, path, overwrite=True).size / 1000:.1f}",
        f"{sizes[0] / 1000:.1f}",
    )
    print(f"| {' | '.join(cells)} |", flush=True)
    return not over_limit(changes.mean(), errors.mean())


def over_limit(change: Any, error: Any) -> Any:
    # One lost row is exactly one standard error, so rounding must not decide.
    return -change > np.maximum(ALLOWED_POINTS, error) + 1e-9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=NAMES, help=f"Of: {', '.join(NAMES)}.")
    parser.add_argument("--draws", type=int, default=5)
    add_model_options(parser)
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n" + "| --- " * len(COLUMNS) + "|")
    with tempfile.TemporaryDirectory() as folder:
        holds = [measure(name, options, Path(folder) / "encoder.tflite") for name in options.sets]
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
