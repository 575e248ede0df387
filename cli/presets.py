"""`aezoo presets`."""

import json
from typing import Annotated

import typer

from aezoo_cli import app
from aezoo_cli.app import out as console


def presets(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[PRESET]", help="Print this preset's or run's settings as JSON."),
    ] = None,
) -> None:
    """List the named settings for `train --preset`, each with its source."""
    app.start()
    from aezoo.presets import load_preset, preset_names

    if name is not None:
        console.print(json.dumps(load_preset(name), indent=2))
        return
    for each in preset_names():
        settings = load_preset(each)
        console.print(each, style="bold")
        console.print(f"  {settings['description']}\n  Source: {settings['source']}.")
        if settings.get("ours"):
            console.print(f"  Values that it leaves to us: {', '.join(settings['ours'])}.")
