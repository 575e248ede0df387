"""What logarithms, PCA and outlier removal came to, as data and in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from aezoo.layers import PCAScaling, TableScaling
from aezoo.tables.names import listed
from aezoo.training.outliers import SMALLEST_CLASS


def column_names(model: Any, places: Any) -> list[str]:
    return [model.schema.columns[at].name if model.schema else f"x[:, {at}]" for at in places]


def model_record(model: Any) -> dict[str, Any]:
    """`log` is `None` unless it was asked for, and so is `pca`."""
    scaling, log, pca = model.scaling, None, None
    if isinstance(scaling, TableScaling) and scaling.log:
        log = column_names(model, scaling.log_columns)
    if isinstance(scaling, PCAScaling):
        pca = {
            "values": scaling.unit_count((None, *model.feature_shape)),
            "components": model.scaled_shape[0],
            "variance": scaling.kept_share,
        }
    return {"log": log, "pca": pca}


def describe_model(model: Any) -> Iterator[str]:
    log, pca = model_record(model).values()
    if log:
        yield f"Read as logarithms ({len(log)}): {listed(log)}."
    elif log is not None:
        yield "No column is skewed in a way that a logarithm would mend, so none was taken."
    if pca:
        yield (
            f"PCA takes the {pca['values']:,} values of a row to {pca['components']:,}, which hold "
            f"{pca['variance']:.1%} of their variance."
        )


def outlier_record(outliers: np.ndarray, training: np.ndarray) -> dict[str, int]:
    """The counts in a mask over all the rows, of which `training` were set aside to train."""
    removed = int(outliers[training].sum())
    return {
        "training_rows": len(training),
        "removed": removed,
        "held_out": int(outliers.sum()) - removed,
    }


def describe_outliers(record: dict[str, int]) -> Iterator[str]:
    yield (
        f"Outliers removed: {record['removed']:,} of the {record['training_rows']:,} training "
        f"rows. A class of under {SMALLEST_CLASS} rows loses none."
    )
    if record["held_out"]:
        yield (
            f"Outliers among the held-out rows: {record['held_out']:,}. They count in all figures, "
            "but are never learned from."
        )
