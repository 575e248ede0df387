"""`aezoo demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from aezoo_cli import app
from aezoo_cli.app import out as console

CODE_DIM = 8


def demo(
    out: Annotated[Path | None, typer.Option(help="Keep the run in this folder.")] = None,
) -> None:
    """Run the main job on scikit-learn's bundled digits, beside PCA and LDA."""
    app.start()
    from sklearn.datasets import load_digits

    from aezoo.training import Data, compare, train
    from aezoo.training.splits import holdout
    from aezoo_cli.progress import ProgressBar

    images = load_digits()
    digits = Data(images.images, images.target, source="digits")
    held = holdout(digits.y, 0.3)
    data = digits.take(~held)
    data.test = digits.take(held)
    with tempfile.TemporaryDirectory() as scratch, ProgressBar() as bar:
        folder = out or Path(scratch) / "run"
        run = train(data, folder, CODE_DIM, progress=bar, tell=console.print)
        console.print("Made " + ", ".join(sorted(path.name for path in folder.iterdir())) + ".")
    linear = compare(data, CODE_DIM, methods=["pca", "lda"]).scores
    scores = {"PCA": linear["pca"], "LDA": linear["lda"], "aezoo": run.metrics["test"]}
    console.print(
        f"\n5-NN accuracy on {held.sum()} held-out digits, with codes of size {CODE_DIM}:"
    )
    for name, figures in scores.items():
        console.print(f"  {name:<6}{figures['knn']['value']:7.1%}")
