"""The points of 5-NN accuracy that the two int8 kinds lose against Keras, set by set.

It fails if one loses more than 0.3 points and more than one paired standard error.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from datasets import NAMES, load
from export_models import add_model_options, as_features, calibration_rows, hits, trained

from aezoo.export import TFLiteEncoder, export_tflite

ALLOWED_POINTS = 0.3


def measure(name: str, options: argparse.Namespace, path: Path) -> bool:
    """Prints a set's row, and returns whether both kinds hold."""
    data = load(name, options.data)
    model = trained(name, data, options)
    data = as_features(model, data)
    reference = hits(model.encode, data)
    cells, holds = [name, f"{100 * reference.mean():.2f}"], True
    sizes = [export_tflite(model, path, overwrite=True).size]
    for kind in ("int8", "int8-only"):
        export = export_tflite(model, path, kind, calibration_rows(data), overwrite=True)
        changes = 100.0 * hits(TFLiteEncoder.load(export).encode, data) - 100.0 * reference
        change, error = changes.mean(), changes.std(ddof=1) / np.sqrt(len(changes))
        missed = -change > max(ALLOWED_POINTS, error) + 1e-9
        cells.append(f"{change:+.2f} ± {error:.2f}" + " (missed)" * int(missed))
        sizes.append(export.size)
        holds &= not missed
    cells += [f"{size / 1000:.1f}" for size in sizes[:2]]
    print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=NAMES, help=f"Of: {', '.join(NAMES)}.")
    add_model_options(parser)
    options = parser.parse_args()
    print("| Set | Keras, % | int8 | int8-only | float32, kB | int8, kB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        holds = [measure(name, options, Path(folder) / "encoder.tflite") for name in options.sets]
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
