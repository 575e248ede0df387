"""Training on from an earlier model without breaking the codes that it has given out."""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.training.data import Data

ANCHOR_WEIGHTS = (1.0, 10.0, 100.0)
"""Tried in turn, until the validation rows show that old and new codes mix."""

ALLOWED_LOSS = 0.01
"""How much 5-NN accuracy new queries may lose against stored codes."""


def successor(previous: Any, data: Data, seed: int) -> Any:
    """A copy of `previous`, with its scaling and weights, that also knows the classes of `data`."""
    layout = {**previous.get_build_config(), "random_seed": seed % 2**31, "lineage": None}
    old = [] if previous.classes_ is None else previous.classes_.tolist()
    if data.y is not None:
        found = find_classes(data.y).tolist()
        layout["classes"] = find_classes(np.array([*old, *found], object)).tolist()
    model = type(previous).from_config({**previous.get_config(), "seed": seed})
    model.build_from_config(layout)
    model.encoder.set_weights(previous.encoder.get_weights())
    model.decoder_network.set_weights(previous.decoder_network.get_weights())
    if hasattr(model, "prototypes"):
        points = model.prototypes.points.numpy()
        kept = to_indices(np.array(old, object), model.classes_)
        points[kept] = previous.prototypes.points.numpy()
        for index in np.setdiff1d(np.arange(len(points)), kept):
            rows = to_indices(data.y, model.classes_) == index
            points[index] = previous.encode(data.take(rows).x).mean(axis=0)
        model.prototypes.points.assign(points)
    return model


def missing_classes(previous: Any, data: Data) -> list[Any]:
    """The earlier classes that `data` has no rows of. Nothing would hold their codes in place."""
    if previous.classes_ is None:
        return []
    present = [] if data.y is None else to_indices(data.y, previous.classes_, allow_new=True)
    return np.delete(previous.classes_, np.setdiff1d(present, [UNLABELED]).astype(int)).tolist()


def compatibility(previous: Any, model: Any, stored: Data, queries: Data) -> dict[str, Any]:
    """5-NN accuracy of the old and the new encoder's queries against the old encoder's codes.

    Without labels, a stored row's class is its nearest of a few stored codes.
    """
    if not len(queries):
        return {"compatible": False}
    codes, old, new = previous.encode(stored.x), previous.encode(queries.x), model.encode(queries.x)
    if stored.y is None or queries.y is None:
        landmarks = codes[:: max(1, len(codes) // 10)]
        cells = KNeighborsClassifier(1).fit(landmarks, np.arange(len(landmarks)))
        known, truth = cells.predict(codes), cells.predict(old)
    else:
        classes = find_classes(stored.y)
        known, truth = (to_indices(d.y, classes, allow_new=True) for d in (stored, queries))
    labeled = known != UNLABELED
    search = KNeighborsClassifier(min(5, labeled.sum())).fit(codes[labeled], known[labeled])
    before, after = (float(np.mean(search.predict(q) == truth)) for q in (old, new))
    return {
        "old_queries": before,
        "new_queries": after,
        "compatible": after >= before - ALLOWED_LOSS - 1e-9,
    }
