"""A TFLite file as a C header, for devices with no file system."""

import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np


def c_header(stem: str, content: bytes, description: dict[str, Any]) -> str:
    """C99 and C++ source in which every name starts with a C form of `stem`."""
    name = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"c_float": _float, "c_string": _string, "c_list": _list}
    template = files("aezoo.export.tflite").joinpath("header.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        description,
        name=name if name[:1].isalpha() else f"encoder_{name}".rstrip("_"),
        content=content,
        feature_count=int(np.prod(description["feature_shape"])),
        input_count=int(np.prod(description["input"]["shape"][1:])),
    )


def _float(value: float) -> str:
    return f"{value:.8e}f"


def _string(text: Any) -> str:
    """A literal of UTF-8 bytes. Octal escapes, unlike hexadecimal ones, end after three digits."""
    escaped = re.sub(rb"[^\w .,:+()-]", lambda byte: b"\\%03o" % byte[0][0], str(text).encode())
    return f'"{escaped.decode()}"'


def _list(numbers: Iterable[Any]) -> str:
    lines = re.findall(r"\S.{0,93},", "".join(f"{number}, " for number in numbers))
    return textwrap.indent("\n".join(lines), "    ")
