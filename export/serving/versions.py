"""A Serving folder: which versions it holds, and how one more appears in it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aezoo.export.proof import ExportError
from aezoo.files import PathLike, staged

DESCRIPTION = Path("assets.extra", "aezoo.json")


def check_base(base: PathLike) -> Path:
    """`base` as a path, if versions can be added to it."""
    if re.match(r"\w{2,}://", os.fspath(base)):
        raise ValueError(
            f"{base} is not a local folder, so a version can't appear in it atomically. "
            "Export to a local folder, and upload the version from there."
        )
    base = Path(base)
    if not (existing := _nearest_existing(base)).is_dir():
        raise NotADirectoryError(
            f"{existing} is not a folder, so no version can be written in {base}. "
            "Choose another path, or remove it first."
        )
    if (base / "saved_model.pb").exists():
        raise ValueError(
            f"{base} is a SavedModel itself. Give the folder that holds the numbered versions."
        )
    return base


def next_version(base: Path, code_space: str | None) -> Path:
    """The folder after the newest version, which must be of `code_space` unless that is None."""
    # Serving takes every entry whose name reads as an integer, 007 included.
    entries = base.iterdir() if base.is_dir() else ()
    versions = {int(e.name): e for e in entries if re.fullmatch(r"\s*\+?[0-9]+\s*", e.name)}
    if versions and code_space is not None:
        _check_code_space(versions[max(versions)], code_space)
    return base / str(max(versions, default=0) + 1)


@contextmanager
def draft_for(base: Path) -> Iterator[Path]:
    """A hidden place on the disk of `base`. No folder is made for it, so none is left behind."""
    with staged(_nearest_existing(base) / "version") as draft:
        yield draft


def publish(draft: Path, base: Path, code_space: str | None) -> Path:
    """Renames `draft` to the next version.

    No lock is needed: a rename onto a version that another exporter has just added fails, and
    the code space is then compared with that version's.
    """
    base.mkdir(parents=True, exist_ok=True)
    while True:
        version = next_version(base, code_space)
        try:
            return draft.rename(version)
        except OSError:
            if not os.path.lexists(version):
                raise


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.lexists(folder))


def _check_code_space(newest: Path, code_space: str) -> None:
    try:
        served = json.loads((newest / DESCRIPTION).read_bytes())["code_space"]
    except (OSError, ValueError, KeyError, TypeError):
        served = "an unknown one"
    if served != code_space:
        raise ExportError(
            f"This model has the code space {code_space}, but {newest} has {served}. Serving would "
            "move to the new version by itself, and its codes could not be compared with stored "
            "ones. Retrain with `aezoo train --from` to keep the space, or export to another "
            "folder; or pass new_code_space=True (--new-code-space) and encode the stored rows "
            "again."
        )
