"""Opening the files of a run folder, with one wording for those that are damaged."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras


def _damaged(path: Path, error: Exception) -> ValueError:
    cause = str(error).partition("\n")[0][:200]
    return ValueError(f"{path} is damaged or unreadable ({cause}). Restore it, or train again.")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _damaged(path, error) from error


def read_model(path: Path) -> Any:
    try:
        # Keras would read past a bad checksum and load wrong weights.
        with zipfile.ZipFile(path) as archive:
            if (member := archive.testzip()) is not None:
                raise zipfile.BadZipFile(f"bad checksum in {member}")
        return keras.saving.load_model(path)
    except Exception as error:
        raise _damaged(path, error) from error
