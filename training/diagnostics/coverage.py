"""Whether the parts of a split span the same inputs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from aezoo.inputs import as_features, check_values, resolve_kind
from aezoo.tables import infer_schema, to_features
from aezoo.training.data import Data
from aezoo.training.diagnostics.columns import column_names
from aezoo.training.diagnostics.parts import named_parts
from aezoo.training.evaluation.wording import counted

_FALSE_ALARMS = 0.01
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Coverage:
    """What `check_coverage` found.

    Attributes:
        table: A row for each `part` and `column`. `low` and `high` are the part's range.
            `uncovered` is the share of training rows outside that range, and `outside` the share
            of the part's rows outside the training range. `flagged` is whether either is over 5%,
            and more than a random split would leave.
        verdict: The same in words.
    """

    table: pd.DataFrame
    verdict: str

    @property
    def ok(self) -> bool:
        """Whether nothing is flagged."""
        return not self.table["flagged"].any()


class _Input(NamedTuple):
    """Each row's least and greatest value of one input. They differ in images and sequences."""

    name: str
    least: np.ndarray
    greatest: np.ndarray
    categorical: bool = False

    def ends(self, rows: np.ndarray) -> tuple[float, float]:
        return float(np.fmin.reduce(self.least[rows])), float(np.fmax.reduce(self.greatest[rows]))

    def beyond(self, rows: np.ndarray, others: np.ndarray) -> tuple[float, float]:
        """The share of `rows` outside the range of `others`, and the chance of that by luck."""
        least, greatest = self.least[rows], self.greatest[rows]
        if self.categorical:
            out = ~np.isnan(least) & ~np.isin(least, self.least[others])
            run = np.unique(least[out], return_counts=True)[1].max(initial=0)
            ways = len(np.unique(self.least))
        else:
            low, high = self.ends(others)
            below = ~np.isnan(least) if np.isnan(low) else least < low
            above = greatest > high
            out, run, ways = below | above, max(below.sum(), above.sum()), 2
        return float(out.mean()), ways * chance_of_run(int(run), len(rows), len(others))


def chance_of_run(run: int, rows: int, others: int) -> float:
    """That `run` given rows all land among the `rows` of a random split, and none among `others`:
    `C(rows, run) / C(rows + others, run)`."""
    sizes = np.array([rows, rows + others])
    within, overall = gammaln(sizes + 1) - gammaln(sizes + 1 - run)
    return float(np.exp(within - overall))


def check_coverage(x: Any, parts: Any) -> Coverage:
    """Compares the range of each input in the first part, the training rows, with each other part.

    A part that is narrower tests only some of what the network learned. One that is wider makes it
    extrapolate. A small part is always somewhat narrower, so the check allows for chance: of
    random splits of independent rows, at most 1 in 100 is flagged.

    Args:
        x: All the rows: a table, whose missing values are ignored and whose categories are
            compared as sets; or images or sequences, which are compared by channel.
        parts: A `Split`, or a dictionary from names to row numbers, masks or slices.

    >>> x = np.arange(100)
    >>> check_coverage(x, {"training": x % 5 > 0, "test": x % 5 == 0}).ok
    True
    >>> check_coverage(x, {"training": x < 80, "test": x >= 80}).ok
    False
    """
    inputs = _inputs(x)
    named = named_parts(parts, len(inputs[0].least))
    if len(named) < 2:
        raise ValueError(
            f"`parts` must hold the training rows and at least one other part, but only "
            f"{next(iter(named))!r} has rows."
        )
    training = next(iter(named.values()))
    level = _FALSE_ALARMS / (2 * len(inputs) * (len(named) - 1))
    records = []
    for part, rows in named.items():
        for each in inputs:
            found = each.beyond(training, rows), each.beyond(rows, training)
            flagged = any(share > _NOTABLE_SHARE and chance < level for share, chance in found)
            ends = (np.nan, np.nan) if each.categorical else each.ends(rows)
            records.append((part, each.name, *ends, found[0][0], found[1][0], flagged))
    names = ["part", "column", "low", "high", "uncovered", "outside", "flagged"]
    table = pd.DataFrame(records, columns=names)
    return Coverage(table, _verdict(table))


def _inputs(x: Any) -> list[_Input]:
    x = Data(x).in_memory("Checking the coverage").x
    if isinstance(x, pd.DataFrame):
        schema = infer_schema(x)
        return [
            _Input(column.name, values, values, column.kind == "category")
            for column, values in zip(schema.columns, to_features(x, schema).T, strict=True)
        ]
    array = np.asarray(as_features(np.asarray(x)[:, None] if np.ndim(x) == 1 else x))
    kind = resolve_kind("auto", array.shape[1:], array.dtype)
    check_values(array, kind)
    channels = 1 if kind == "image" and array.ndim == 3 else array.shape[-1]
    array = array.reshape(len(array), -1, channels)
    names = column_names(x, channels, "column" if kind == "table" else "channel")
    least, greatest = (ends.T.astype("float64") for ends in (array.min(axis=1), array.max(axis=1)))
    return list(map(_Input, names, least, greatest))


def _verdict(table: pd.DataFrame) -> str:
    sentences = []
    for part, rows in table[table["flagged"]].groupby("part", sort=False):
        worst = rows.loc[(rows["uncovered"] + rows["outside"]).idxmax()]
        sentences.append(
            f"The {part} part differs from the training range in {counted(len(rows), 'input')}. "
            f"In {worst['column']!r}, it leaves {worst['uncovered']:.0%} of the training rows "
            f"uncovered, and {worst['outside']:.0%} of its own rows lie outside their range."
        )
    return " ".join(sentences) or "Each part covers the training range as a random split would."
