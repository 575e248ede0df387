"""Output that appears whole or not at all, and never over something else by accident."""

import os
import shutil
import tempfile
import zlib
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


def _draft_prefix(path: Path) -> str:
    return f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"


def clear_the_way(path: Path) -> None:
    """Before long work: checks that `path` is free and can be written, and removes the drafts of
    it that a killed process left."""
    check_free(path)
    with staged(path):
        pass
    for draft in path.parent.glob(f"{_draft_prefix(path)}*"):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a hidden, temporary path named like `path`, from which a rename to it is atomic."""
    if blocking := [up for up in path.parents if up.exists() and not up.is_dir()]:
        raise NotADirectoryError(f"{path} can't be written, because {blocking[0]} is not a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_draft_prefix(path), dir=path.parent) as folder:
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
