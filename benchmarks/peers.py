"""Runs a peer on its defaults, with the labels.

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
from collections.abc import Callable, Mapping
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

TIME_LIMIT = 600
_PACE_STEPS = range(20, 120)
"""The steps whose pace shows how long a training of fixed length will take."""


class OutOfTimeError(Exception):
    """The steps that a peer has planned would take longer than it is given."""


def run_peer(
    name: str, dataset: Any, code_dim: int, python: str = sys.executable, **options: Any
) -> dict:
    """`measure_peer` on a `Dataset` of arrays, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.npz"
        np.savez(job, **dataset._asdict())
        arguments = json.dumps({"name": name, "code_dim": code_dim, **options})
        done = subprocess.run([python, __file__, job, arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{name} failed under {python}:\n{done.stderr[-2000:]}")
        return json.loads(job.with_suffix(".json").read_text())


def measure_peer(
    data: Mapping[str, np.ndarray],
    name: str,
    code_dim: int,
    seed: int = 0,
    limit: float = TIME_LIMIT,
    timed: bool = True,
    known: list | None = None,
) -> dict:
    """The peer's version and 5-NN accuracy, and its times if it is `timed`.

    A network that is still training after `limit` seconds is "stopped" and scored as it stands.
    One whose pace shows that it will need longer is stopped at once, and has no accuracy. Unless
    `timed`, those are seconds of processor time, so that other work on the machine is no matter.
    With `known` classes, it learns from those alone, and is scored among the others.
    """
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler

    parts = [data[key].reshape(len(data[key]), -1) for key in ("x_train", "x_test")]
    learned, voters, tested = slice(None), slice(None), slice(None)
    if known is not None:
        learned = np.isin(data["y_train"], known)
        voters, tested = ~learned, ~np.isin(data["y_test"], known)
    if parts[0].dtype == np.uint8:
        train, test = (part.astype("float32") / 255 for part in parts)
    else:
        train, test = map(StandardScaler().fit(parts[0][learned]).transform, parts)
    train, references, test = train[learned], train[voters], test[tested]
    classes, labels = np.unique(data["y_train"][learned], return_inverse=True)
    found: dict[str, Any] = {"version": version(PACKAGES[name]), "stopped": False}
    clock = time.perf_counter if timed else time.process_time
    peer, callbacks = _make(name, code_dim, train.shape, len(classes), seed)
    if callbacks is not None:
        callbacks.append(_deadline(clock, limit, name == "parametric_umap", found))
    rows = np.random.permutation(len(train))[:NCA_ROWS] if name == "nca" else slice(None)
    try:
        fit_seconds = _seconds(peer.fit, train[rows], labels[rows])
    except OutOfTimeError:
        return {**found, "stopped": True}
    search = KNeighborsClassifier(5).fit(peer.transform(references), data["y_train"][voters])
    found["accuracy"] = search.score(peer.transform(test), data["y_test"][tested])
    if not timed:
        return found
    return {
        **found,
        "fit_seconds": fit_seconds,
        "row_seconds": float(np.median([_seconds(peer.transform, row[None]) for row in test[:15]])),
        "rows_per_second": len(test) / _seconds(peer.transform, test),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def _seconds(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _deadline(clock: Callable[[], float], limit: float, fixed_length: bool, found: dict) -> Any:
    import keras

    end = clock() + limit

    class Deadline(keras.callbacks.Callback):
        steps, paced_from = 0, 0.0

        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            now, self.steps = clock(), self.steps + 1
            if now > end:
                found["stopped"] = self.model.stop_training = True
            elif self.steps == _PACE_STEPS.start:
                self.paced_from = now
            elif self.steps == _PACE_STEPS.stop and fixed_length:
                left = self.params["steps"] * self.params["epochs"] - self.steps
                if now + left * (now - self.paced_from) / len(_PACE_STEPS) > end:
                    raise OutOfTimeError

    return Deadline()


def _make(
    name: str, code_dim: int, shape: tuple[int, ...], classes: int, seed: int
) -> tuple[Any, list | None]:
    """The peer, and the list of its Keras callbacks if it has one."""
    np.random.seed(seed)
    callbacks: list = []
    if name == "ivis":
        from ivis import Ivis

        sizes = {"k": min(150, shape[0] // 2), "batch_size": min(128, shape[0])}
        return Ivis(code_dim, **sizes, callbacks=callbacks, verbose=0), callbacks
    if "umap" in name:
        import umap

        if name == "umap":  # it gets no seed, which would confine it to one thread
            return umap.UMAP(n_components=code_dim), None
        fitting = {"callbacks": callbacks, "verbose": 0}
        return umap.ParametricUMAP(n_components=code_dim, keras_fit_kwargs=fitting), callbacks
    from sklearn import decomposition, discriminant_analysis, neighbors

    size = min(code_dim, *shape)
    if name == "lda":
        size = min(size, classes - 1)
        return discriminant_analysis.LinearDiscriminantAnalysis(n_components=size), None
    kind = decomposition.PCA if name == "pca" else neighbors.NeighborhoodComponentsAnalysis
    return kind(size, random_state=seed), None


if __name__ == "__main__":
    result = measure_peer(np.load(sys.argv[1]), **json.loads(sys.argv[2]))
    Path(sys.argv[1]).with_suffix(".json").write_text(json.dumps(result))
