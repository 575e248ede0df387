"""What a signature can say about features. Every output has the batch as its first axis."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

Answer = Callable[[Any, Any], dict[str, Any]]


def code(model: Any, features: Any) -> dict[str, Any]:
    return {"code": model.code_of(features)}


def _reconstruction(model: Any, features: Any) -> dict[str, Any]:
    return {"reconstruction": model(features, training=False)}


def _class(model: Any, features: Any) -> dict[str, Any]:
    classes = model.classes_.tolist()
    if all(type(name) is int for name in classes):
        names = tf.constant(classes, tf.int64)
    else:
        names = tf.constant([str(name) for name in classes])
    index = model.class_index_of(features)
    return {"class": tf.gather(names, index), "class_index": index}


def _novelty(model: Any, features: Any) -> dict[str, Any]:
    return {
        "novelty": model.novelty_of(features),
        "outside_range": model.outside_range_of(features),
    }


def _winner(model: Any, features: Any) -> dict[str, Any]:
    return {"winner": model.winner_of(features)}


OPTIONAL_ANSWERS: dict[str, Answer] = {
    "reconstruction": _reconstruction,
    "class": _class,
    "novelty": _novelty,
    "winner": _winner,
}
