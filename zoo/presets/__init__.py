"""Named settings, as JSON files in this folder.

A preset may hold `model` (arguments of the model), `epochs`, `batch_size` and `learning_rate`,
beside a `description`. What it leaves out is picked from the data.
"""

import json
from importlib.resources import files
from typing import Any

from aezoo.arguments import check_choice


def preset_names() -> list[str]:
    names = (entry.name for entry in files(__name__).iterdir())
    return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))


def load_preset(name: str | None) -> dict[str, Any]:
    """The settings of a preset. `None` has none."""
    if name is None:
        return {}
    check_choice("preset", name, preset_names())
    return json.loads(files(__name__).joinpath(f"{name}.json").read_text("utf-8"))
