"""Silence for the converter and the interpreter, which log from C++ and have no switch for it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR = 2
_LOCK = threading.RLock()
"""Two threads that swapped the descriptor at once could leave it closed for good."""


@contextmanager
def quiet() -> Iterator[None]:
    """Drops what the process writes to standard error. Failures still arrive as exceptions."""
    with _LOCK, Path(os.devnull).open("wb") as sink:
        sys.stderr.flush()
        original = os.dup(_STDERR)
        os.dup2(sink.fileno(), _STDERR)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, _STDERR)
            os.close(original)
