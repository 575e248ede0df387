"""Output that appears whole or not at all, and never over something else by accident."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_free(path: PathLike) -> None:
    """Raises `FileExistsError` if `path` is taken, so that callers can fail before long work."""
    if os.path.lexists(path):
        raise FileExistsError(
            f"{os.fspath(path)} already exists, and was left as it is. "
            "Choose another path, or remove it first."
        )


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a hidden, temporary path named like `path`, from which a rename to it is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        yield Path(folder) / path.name


@contextmanager
def new_file(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yields a path to write a file or folder at, which becomes `path` if the block succeeds."""
    path = Path(path)
    if not overwrite:
        check_free(path)
    with staged(path) as draft:
        yield draft
        if not overwrite:
            check_free(path)
        draft.replace(path)
