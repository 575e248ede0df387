"""What the main job settles and checks before it trains: the parts, the columns, the outliers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aezoo.fitting.disk import Array, chunks
from aezoo.inputs import as_features, check_shape, check_values, resolve_kind
from aezoo.models.preparing import check_table
from aezoo.tables import Schema, describe, infer_schema, to_features
from aezoo.tables.disk_frame import Frame
from aezoo.training.data import Data
from aezoo.training.data.copies import also_in
from aezoo.training.outliers import find_outliers
from aezoo.training.preparation_record import describe_outliers, outlier_record
from aezoo.training.splits import split

_HELD_OUT_SHARE = 0.15
_MOST_VALIDATION_ROWS = 2_000
_MOST_TEST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Parts:
    """A checked data set. `test` is `whole.test` if there is one, else rows of `whole`.

    Attributes:
        usable: The rows of `whole` that may be learned from, which outliers may not. They stay in
            `validation` and `test`.
        outliers: Their counts, if they were sought.
        notes: What was understood.
        caveat: What a reader of figures on `test` must know, if anything.
    """

    whole: Data
    usable: Data
    training: Data
    validation: Data
    test: Data
    schema: Schema | None
    notes: list[str]
    caveat: str
    outliers: dict[str, int] | None


def prepare(
    whole: Data,
    seed: int,
    input_kind: str,
    drop: Sequence[str],
    keep: Sequence[str],
    previous: Any,
    preparation: Mapping[str, Any] | None = None,
    remove_outliers: bool = False,
) -> Parts:
    """The columns are those of the `previous` model, or else come from the training rows.

    Args:
        preparation: The model's `log` and `pca`, if it is to have any.
    """
    shares = [
        min(_HELD_OUT_SHARE, most / len(whole)) for most in (_MOST_VALIDATION_ROWS, _MOST_TEST_ROWS)
    ]
    strata = np.zeros(len(whole), int) if whole.y is None else whole.y
    rows = split(strata, whole.groups, shares[0], shares[1] if whole.test is None else 0.0, seed)
    training, validation, test = map(whole.take, rows)

    schema = None if previous is None else previous.schema
    if isinstance(whole.x, Frame) and previous is None:
        schema = infer_schema(training.x, training.y, drop=drop, keep=keep)
    elif drop or keep:
        raise ValueError(f"{whole.source} has no named columns to drop or keep.")
    features, kind = _checked(whole, schema, input_kind)
    check_table(kind, preparation or {})
    log = (preparation or {}).get("log")
    notes = [*whole.notes, *(describe(schema) if schema else [_read_as(kind, features[0])])]
    if whole.on_disk:
        notes.append("The data is large, so it stays on disk and is read anew in each epoch.")

    caveat = ""
    if whole.test is None:
        last = f"{len(test):,} for testing"
        if test.ids is None and not isinstance(test.x, Frame):
            test.ids = np.array([f"x[{row}]" for row in rows.test])  # for the hardest samples
    else:
        test, caveat = _without_training_rows(whole.test, also_in(features[1], features[0]))
        last = f"{len(test):,} are the data's own test part"
    notes.append(
        f"{len(training):,} rows are for training, {len(validation):,} for validation and {last}."
    )
    usable, record = whole, None
    if remove_outliers:
        outliers = find_outliers(
            features[0], whole.y, rows.train, kind=kind, schema=schema, log=log, seed=seed
        )
        record = outlier_record(outliers, rows.train)
        notes += describe_outliers(record)
        if outliers.any():
            usable, training = whole.take(~outliers), training.take(~outliers[rows.train])
    return Parts(whole, usable, training, validation, test, schema, notes, caveat, record)


def _checked(whole: Data, schema: Schema | None, input_kind: str) -> tuple[list[Array], str]:
    """The features of the data and of its test part, and their kind."""
    parts = [part.x for part in (whole, whole.test) if part is not None]
    features = [
        to_features(x, schema) if schema and isinstance(x, Frame) else as_features(x) for x in parts
    ]
    first = features[0]
    kind = resolve_kind(input_kind, first.shape[1:], first.dtype)
    for index, name in enumerate(("x", "x_test")[: len(features)]):
        features[index] = check_shape(features[index], first.shape[1:], name)
        check_values(features[index], kind, name)
    if not _varies(first):
        raise ValueError(
            f"{whole.source} has no two rows that differ, so there is nothing to learn."
        )
    return features, kind


def _varies(x: Array) -> bool:
    low = high = x[0]
    for chunk in chunks(x):
        low, high = np.fmin(low, np.fmin.reduce(chunk)), np.fmax(high, np.fmax.reduce(chunk))
        if (high > low).any():
            return True
    return False


def _read_as(kind: str, x: Array) -> str:
    size = " × ".join(map(str, x.shape[1:]))
    return {
        "table": f"The rows are read as a table of {size} numbers a row.",
        "image": f"The rows are read as images of {size}.",
        "sequence": f"The rows are read as sequences of {size} (time × channels).",
    }[kind]


def _without_training_rows(test: Data, copied: np.ndarray) -> tuple[Data, str]:
    """A published test part stays whole, for comparison, unless it is mostly training rows."""
    if not copied.any():
        return test, ""
    fact = f"{copied.sum():,} of the {len(test):,} test rows are copies of training rows"
    if copied.mean() > 0.25:
        return test.take(~copied), f"{fact}, and were left out."
    return test, f"{fact}, which flatters the figures."
