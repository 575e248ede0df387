"""The entry point."""

import os
import sys

from aezoo_cli import compare, demo, encode, evaluate, export, presets, train, tune
from aezoo_cli.app import app, err

for command in (
    train.train,
    encode.encode,
    evaluate.evaluate,
    compare.compare,
    tune.tune,
    export.export,
    presets.presets,
    demo.demo,
):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="aezoo")
    except (ValueError, OSError, RuntimeError) as error:
        if os.environ.get("AEZOO_DEBUG"):
            raise
        err.print(f"Error: {error}")
        sys.exit(1)


if __name__ == "__main__":
    main()
