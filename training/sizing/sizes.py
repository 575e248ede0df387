"""The widths of a network."""

from collections.abc import Callable
from typing import NamedTuple


class Sizes(NamedTuple):
    """The widths of the convolutions, of the hidden dense layers, and of the code or output."""

    filters: tuple[int, ...]
    hidden_units: tuple[int, ...]
    code_dim: int

    def changed(self, change: Callable[[int], int], code: bool = False) -> "Sizes":
        """With `change` applied to each hidden layer's width, and with `code` to the code's."""
        filters, units = (tuple(map(change, each)) for each in (self.filters, self.hidden_units))
        return Sizes(filters, units, change(self.code_dim) if code else self.code_dim)

    def scaled(self, factor: float, code: bool = False) -> "Sizes":
        """With those widths multiplied by `factor`. Every layer keeps at least one unit."""
        return self.changed(lambda width: max(1, round(factor * width)), code)

    def with_depth(self, depth: int) -> "Sizes":
        """With the first `depth` hidden dense layers. If they are too few, the last one repeats."""
        units = self.hidden_units
        return self._replace(hidden_units=(*units, *units[-1:] * depth)[:depth])

    @property
    def layers_text(self) -> str:
        """As in "32-64 filters, 256 units"."""
        kinds = {"filters": self.filters, "units": self.hidden_units}
        parts = [f"{'-'.join(map(str, each))} {name}" for name, each in kinds.items() if each]
        return ", ".join(parts) or "no hidden layer"
