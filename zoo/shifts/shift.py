"""The base of all shifts, and their sums."""

import inspect
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from sklearn.metrics import pairwise_distances

from aezoo.arguments import check_choice, check_count, check_number
from aezoo.labels import find_classes, to_indices
from aezoo.shifts.reference import Reference
from aezoo.shifts.rules import RULES, Settings
from aezoo.shifts.samples import Samples


class Shift:
    """Moves each labeled point by `strength · direction`. Calling it gives the moved points.

    To write one, subclass it, define `direction`, and register the class with
    `keras.saving.register_keras_serializable`. Shifts add up: `ToNeighbors() + AwayFromRivals()`.

    Args:
        strength: From 0 to 1.
        only_problematic: Whether to leave the samples that are not problematic where they are.
        rule: What makes a sample problematic: a name in `RULES`. Each shift has the thesis's
            rule for it as its default.
        threshold: The distance for the rules that need one. By default, the mean of that
            distance over the sample's class.
        k: How many neighbors or rivals count.
        centers: How many centers each class has; "auto" is one per 50 samples, up to 3.
        metric: Any metric of `sklearn.metrics.pairwise_distances`.
    """

    default_rule = "any_rival"

    def __init__(
        self,
        strength: float = 0.5,
        *,
        only_problematic: bool = False,
        rule: str | None = None,
        threshold: float | None = None,
        k: int = 5,
        centers: int | str = 1,
        metric: Any = "euclidean",
    ) -> None:
        self.strength = check_number("strength", strength, maximum=1)
        self.only_problematic = only_problematic
        self.rule = check_choice("rule", rule or self.default_rule, RULES)
        self.threshold = None if threshold is None else check_number("threshold", threshold)
        self.k = check_count("k", k)
        self.centers = centers if centers == "auto" else check_count("centers", centers)
        self.metric = metric
        if isinstance(metric, str):  # scikit-learn names the known metrics if this one is not
            pairwise_distances(np.array([[1, 0], [0, 1], [0, 0]], bool), metric=metric)

    def direction(self, samples: Samples, reference: Reference) -> np.ndarray:
        """`(n, d)`: how each sample's values move at full strength."""
        raise NotImplementedError

    def prepare(self, samples: Samples, refreshes: int = 0, seed: int = 0) -> Any:
        """The state that `offsets` and `problematic` work from until the next refresh."""
        return Reference.of(samples, self.metric, refreshes, seed)

    def problematic(self, samples: Samples, state: Any) -> np.ndarray:
        """`(n,)`: which samples the rule finds problematic."""
        return RULES[self.rule](samples, state, Settings(self.k, self.centers, self.threshold))

    def offsets(self, samples: Samples, state: Any) -> np.ndarray:
        """`(n, d)`: what is added to each sample's values."""
        offsets = self.strength * self.direction(samples, state)
        if self.only_problematic:
            offsets[~self.problematic(samples, state)] = 0
        return offsets

    def __call__(self, points: Any, labels: Any) -> np.ndarray:
        """The moved points, in the shape of `points`. Unlabeled points stay where they are."""
        moved = np.array(points, dtype=np.result_type(np.asarray(points), "float32"), order="C")
        indices = to_indices(labels, find_classes(labels))
        if len(indices) != len(moved):
            raise ValueError(f"There are {len(moved)} points but {len(indices)} labels.")
        flat, labeled = moved.reshape(len(moved), -1), indices >= 0
        if labeled.any():
            samples = Samples(flat, flat, indices).take(labeled)
            flat[labeled] += self.offsets(samples, self.prepare(samples))
        return moved

    def __add__(self, other: "Shift") -> "Combined":
        return Combined([self, other])

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_config().items())
        return f"{type(self).__name__}({arguments})"

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, read from the attributes of the same names."""
        config: dict[str, Any] = {}
        for owner in type(self).__mro__[:-1]:
            if "__init__" not in vars(owner):
                continue
            _, *named = inspect.signature(vars(owner)["__init__"]).parameters.values()
            config |= {p.name: getattr(self, p.name) for p in named if p.kind != p.VAR_KEYWORD}
            if all(p.kind != p.VAR_KEYWORD for p in named):
                break
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{key: keras.saving.deserialize_keras_object(v) for key, v in config.items()})


@keras.saving.register_keras_serializable("aezoo")
class Combined(Shift):
    """The sum of several shifts. A sample is problematic if it is for any of them."""

    def __init__(self, shifts: Sequence[Shift]) -> None:
        if not shifts or not all(isinstance(shift, Shift) for shift in shifts):
            raise ValueError(f"`shifts` must be a list of shifts. Received: {shifts=}")
        self.shifts = list(shifts)

    def prepare(self, samples: Samples, refreshes: int = 0, seed: int = 0) -> Any:
        states = [shift.prepare(samples, refreshes, seed) for shift in self.shifts]
        return [own.sharing(states) if isinstance(own, Reference) else own for own in states]

    def problematic(self, samples: Samples, state: Any) -> np.ndarray:
        pairs = zip(self.shifts, state, strict=True)
        return np.any([shift.problematic(samples, own) for shift, own in pairs], axis=0)

    def offsets(self, samples: Samples, state: Any) -> np.ndarray:
        pairs = zip(self.shifts, state, strict=True)
        return sum((shift.offsets(samples, own) for shift, own in pairs), np.zeros((), "f4"))
