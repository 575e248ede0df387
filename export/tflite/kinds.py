"""The kinds of TFLite file."""

from typing import NamedTuple

from aezoo.arguments import check_choice


class Kind(NamedTuple):
    """`tolerance` is the relative error of the codes above which an export is refused."""

    name: str
    tolerance: float
    calibrated: bool = False
    integer_only: bool = False


KINDS = {
    kind.name: kind
    for kind in (
        Kind("float32", 1e-4),
        Kind("float16", 1e-2),
        Kind("dynamic-range", 0.1),
        Kind("int8", 0.1, calibrated=True),
        Kind("int8-only", 0.1, calibrated=True, integer_only=True),
    )
}

_ALIASES = {None: "float32", "dynamic": "dynamic-range"}


def find_kind(quantize: str | None) -> Kind:
    name = check_choice("quantize", quantize, [*KINDS, *_ALIASES])
    return KINDS[_ALIASES.get(name, name)]
