"""A run folder: what `train` leaves, and how it is read back."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from aezoo.export import export_saved_model, export_tflite
from aezoo.files import PathLike
from aezoo.presets.loading import load_preset, settings_of_run
from aezoo.stored import read_json, read_model
from aezoo.training.data import Data
from aezoo.training.outputs import select_part
from aezoo.training.understanding import read_for

FORMAT_VERSION = 1

_LIBRARIES = ("aezoo", "keras", "tensorflow", "numpy", "scikit-learn", "ai-edge-litert")


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model, with the `manifest.json` and `metrics.json` of its folder."""

    path: Path
    model: Any
    manifest: dict[str, Any]
    metrics: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """The preset that trains such a model again."""
        return load_preset(settings_of_run(self.manifest))

    def read(self, source: Any, **options: Any) -> Data:
        """`read_data`, with columns, images and labels lined up with the model's."""
        return read_for(self.model, source, **options)

    def encode(self, source: Any) -> np.ndarray:
        """The codes of all rows of a file, folder, frame or array; a test part's come last."""
        return self.model.encode(select_part(self.read(source, lazily=True)).x)


def write_run(folder: Path, model: Any, manifest: dict[str, Any], metrics: dict[str, Any]) -> None:
    """Writes the model, its checked exports and the JSON files, adding to both dictionaries."""
    exports = {
        "saved_model": export_saved_model(model, folder / "saved_model"),
        "tflite": export_tflite(model, folder / "encoder.tflite"),
    }
    model.save(folder / "model.keras")
    metrics["exports"] = {
        name: {"bytes": export.size, "error": export.error, "latency": export.latency}
        for name, export in exports.items()
    }
    manifest |= {
        "format_version": FORMAT_VERSION,
        "input": {
            "kind": model.kind,
            "shape": list(model.feature_shape),
            "schema": model.schema and model.schema.get_config(),
        },
        "classes": None if model.classes_ is None else model.classes_.tolist(),
        "code_space": model.code_space(),
        "versions": {name: version(name) for name in _LIBRARIES},
    }
    for name, content in (("manifest", manifest), ("metrics", metrics)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=2) + "\n", "utf-8")


def load_run(path: PathLike) -> Run:
    """Opens a folder made by `train`. Nothing in it is unpickled."""
    path = Path(path)
    if not (path / "manifest.json").is_file():
        cause = "has no manifest.json" if path.exists() else "does not exist"
        raise FileNotFoundError(f"{path} {cause}. Pass a folder made by `aezoo train`.")
    manifest = read_json(path / "manifest.json")
    found = manifest.get("format_version")
    if not isinstance(found, int):
        raise ValueError(f"{path / 'manifest.json'} is damaged: it has no format version.")
    if found > FORMAT_VERSION:
        raise ValueError(
            f"{path} is in format {found}, but this version of aezoo reads formats up to "
            f"{FORMAT_VERSION}. Upgrade aezoo."
        )
    return Run(path, read_model(path / "model.keras"), manifest, read_json(path / "metrics.json"))
