"""Shifts: pure functions that move labeled points to where they are easier to classify."""

from aezoo.shifts.reference import Reference
from aezoo.shifts.rules import RULES
from aezoo.shifts.samples import Samples
from aezoo.shifts.shift import Combined, Shift
from aezoo.shifts.to_centers import ToCenter, ToMergedCluster
from aezoo.shifts.to_neighbors import AwayFromRivals, ToBetterNeighbor, ToNeighbors

__all__ = [
    "RULES",
    "AwayFromRivals",
    "Combined",
    "Reference",
    "Samples",
    "Shift",
    "ToBetterNeighbor",
    "ToCenter",
    "ToMergedCluster",
    "ToNeighbors",
]
