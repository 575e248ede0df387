"""Runs a peer on its defaults, with the labels, in a Python of its own.

ivis needs TensorFlow 2.14, so give it an environment:

    python3.11 -m venv .venv-peers
    .venv-peers/bin/pip install "tensorflow==2.14.*" "numpy<2" ivis umap-learn
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

PACKAGES = {
    **dict.fromkeys(["pca", "lda", "nca"], "scikit-learn"),
    **dict.fromkeys(["umap", "parametric_umap"], "umap-learn"),
    "ivis": "ivis",
}
NCA_ROWS = 2000
"""NCA holds several matrices of rows × rows, so it learns from a sample of this size."""

TIME_LIMIT = 610
"""Seconds: ten minutes of work, and some to start up."""


def run_peer(
    name: str, dataset: Any, code_dim: int, python: str = sys.executable, seed: int = 0
) -> dict:
    """The peer's 5-NN accuracy, its times and its version, on a `Dataset` of arrays."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.npz"
        np.savez(job, **dataset._asdict())
        command = [python, __file__, name, str(job), str(code_dim), str(seed)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)
        if done.returncode:
            raise RuntimeError(f"{name} failed under {python}:\n{done.stderr[-2000:]}")
        return json.loads(job.with_suffix(".json").read_text())


def _seconds(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _make(name: str, code_dim: int, shape: tuple[int, ...], classes: int, seed: int) -> Any:
    """UMAP gets no seed, which would confine it to one thread."""
    np.random.seed(seed)
    if name == "ivis":
        from ivis import Ivis

        return Ivis(
            embedding_dims=code_dim,
            k=min(150, shape[0] // 2),
            batch_size=min(128, shape[0]),
            verbose=0,
        )
    if "umap" in name:
        import umap

        return (umap.UMAP if name == "umap" else umap.ParametricUMAP)(n_components=code_dim)
    from sklearn import decomposition, discriminant_analysis, neighbors

    size = min(code_dim, *shape)
    if name == "lda":
        return discriminant_analysis.LinearDiscriminantAnalysis(n_components=min(size, classes - 1))
    kind = decomposition.PCA if name == "pca" else neighbors.NeighborhoodComponentsAnalysis
    return kind(size, random_state=seed)


def _measure(name: str, job: Path, code_dim: int, seed: int) -> dict:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler

    data = np.load(job)
    parts = [data[key].reshape(len(data[key]), -1) for key in ("x_train", "x_test")]
    if parts[0].dtype == np.uint8:
        train, test = (part.astype("float32") / 255 for part in parts)
    else:
        train, test = map(StandardScaler().fit(parts[0]).transform, parts)
    classes, labels = np.unique(data["y_train"], return_inverse=True)
    peer = _make(name, code_dim, train.shape, len(classes), seed)
    rows = np.random.permutation(len(train))[:NCA_ROWS] if name == "nca" else slice(None)
    fit_seconds = _seconds(peer.fit, train[rows], labels[rows])
    search = KNeighborsClassifier(5).fit(peer.transform(train), classes[labels])
    accuracy = search.score(peer.transform(test), data["y_test"])
    return {
        "version": version(PACKAGES[name]),
        "accuracy": accuracy,
        "fit_seconds": fit_seconds,
        "row_seconds": float(np.median([_seconds(peer.transform, row[None]) for row in test[:15]])),
        "rows_per_second": len(test) / _seconds(peer.transform, test),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    result = _measure(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
    Path(sys.argv[2]).with_suffix(".json").write_text(json.dumps(result))
