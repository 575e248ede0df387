"""Finding a preset, and checking its keys."""

import json
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import keras

from aezoo.arguments import check_choice, check_count, check_number

_SCHEDULE = {"epochs": int, "batch_size": int, "learning_rate": float}
_KEYS: dict[str, Any] = {
    "description": str,
    "source": str,
    "ours": list,
    "class": str,
    "model": dict,
    "loss": object,
    "optimizer": object,
    **_SCHEDULE,
    "refresh": {
        **dict.fromkeys(["every", "at", "unshifted_epochs"], object),
        **dict.fromkeys(["problematic_only", "infer_labels"], bool),
        "mode": str,
        "doubt": float,
    },
    "pretraining": {"method": str, "stages": object, "fine_tune": bool, **_SCHEDULE},
    "classifier": {
        "hidden_units": list,
        "activation": str,
        "freeze": bool,
        "noisy": bool,
        "loss": object,
        "optimizer": object,
        **_SCHEDULE,
    },
}
_JSON_NAMES = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
_MOST_BYTES = 2**24


def preset_names() -> list[str]:
    names = (entry.name for entry in files(__package__).iterdir())
    return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))


def run_of(preset: Any) -> Path | None:
    """The run folder that `preset` names, if it names one. A preset's own name comes first."""
    if preset is None or isinstance(preset, Mapping) or preset in preset_names():
        return None
    return Path(preset) if Path(preset).is_dir() else None


def load_preset(preset: Any) -> dict[str, Any]:
    """The checked settings of a preset's name, a JSON file, a run folder or a dictionary.

    `None` has none. What the settings leave out is picked from the data.
    """
    if preset is None or isinstance(preset, Mapping):
        text = json.dumps(dict(preset or {}), default=keras.saving.serialize_keras_object)
        return _checked(json.loads(text), _KEYS)
    if preset in preset_names():
        return json.loads(files(__package__).joinpath(f"{preset}.json").read_bytes())
    run = run_of(preset)
    path = run / "manifest.json" if run else Path(preset)
    if not path.is_file():
        raise ValueError(
            f"The preset {str(preset)!r} is no settings file, no run folder, and none of "
            f"{', '.join(preset_names())}."
        )
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is over {_MOST_BYTES // 2**20} MB")
        settings = json.loads(path.read_bytes(), object_pairs_hook=_once_each)
        return _checked(settings_of_run(settings) if run else settings, _KEYS)
    except (ValueError, KeyError, RecursionError) as error:
        raise ValueError(f"{path} can't be read as settings in JSON: {error}") from error


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = Counter(name for name, _ in pairs)
    if len(names) < len(pairs):
        raise ValueError(f"`{names.most_common(1)[0][0]}` is given twice")
    return dict(pairs)


def settings_of_run(manifest: dict[str, Any]) -> dict[str, Any]:
    settings = manifest["settings"]
    if "recipe" in settings:
        return settings["recipe"]
    # Format 1 had one kind of training, and recorded only the model and the plan.
    model = {k: v for k, v in settings["model"].items() if k not in ("name", "seed")}
    return {"model": model, **{name: settings[name] for name in _SCHEDULE if name in settings}}


def _checked(settings: Any, keys: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if not isinstance(settings, dict):
        raise ValueError(f"`{prefix[:-1] or 'The settings'}` must be an object of named values.")
    for key, value in settings.items():
        kind, name = keys[check_choice(f"{prefix}key", key, keys)], prefix + key
        if isinstance(kind, dict):
            _checked(value, kind, f"{name}.")
        elif kind is int:
            check_count(name, value)
        elif kind is float:
            check_number(name, value)
        elif not isinstance(value, (list, tuple) if kind is list else kind):
            raise ValueError(f"`{name}` must be {_JSON_NAMES[kind]}. Received: {name}={value!r}")
    optimizer = settings.get("optimizer")
    if isinstance(optimizer, dict) and "'learning_rate'" in repr(optimizer):
        raise ValueError(f"Put `learning_rate` beside `{prefix}optimizer`, not inside it.")
    return settings
