"""A temporary file without a name: no other user can open it, and not even a kill leaves it."""

import errno
import os
import tempfile
from typing import Any

import numpy as np

from aezoo.fitting.disk.stores import OpenFile

_ON_DISK = "/var/tmp"
"""/tmp is often held in memory."""


class Scratch(OpenFile):
    def __init__(self) -> None:
        chosen = os.environ.get("TMPDIR") or not os.access(_ON_DISK, os.W_OK)
        self._folder = tempfile.gettempdir() if chosen else _ON_DISK
        file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        super().__init__(file, "A temporary file")
        self.size = 0

    def write(self, values: Any, offset: int | None = None) -> int:
        """Writes an array or bytes at `offset`, or at the end, and says where."""
        if isinstance(values, np.ndarray):
            values = np.ascontiguousarray(values).reshape(-1).view("u1")
        left = memoryview(values)
        with self._lock:
            offset = self.size if offset is None else offset
            self.size = max(self.size, offset + len(left))
            self._file.seek(offset)
            try:
                while left:
                    left = left[self._file.write(left) :]
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                raise OSError(
                    f"There is no room in {self._folder} for a temporary copy of the data "
                    f"({error.strerror}). Free some space, or set TMPDIR to a folder on a larger "
                    "disk."
                ) from None
        return offset
