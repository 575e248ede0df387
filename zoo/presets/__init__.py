"""Named settings: the JSON files in this folder, a file of your own, or a run folder's."""

from aezoo.presets.loading import load_preset, preset_names

__all__ = ["load_preset", "preset_names"]
