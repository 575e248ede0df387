"""Traced loops that outlive their model, so that the next one like it need not trace again.

Tracing is most of a small job, and cross-validation is many small jobs with one network.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from aezoo.optimizers import CosineAdam

_KEPT = 8
_MOST_PARAMETERS = 2_000_000
"""A kept trace holds on to its first model's weights."""

_UNUSED_BY_A_STEP = ("name", "seed", "shared_object_id", "build_config")

_kept: dict[str, "Trace"] = {}


@dataclass(frozen=True, eq=False)
class Trace:
    """A traced function, and for each tensor that it captured, that variable's place in a list."""

    function: Any
    places: list[int | None]

    def on(self, variables: list[Any]) -> Callable[[], dict[str, Any]]:
        """The function, working on these variables instead."""
        function = self.function
        pairs = zip(function.captured_inputs, self.places, strict=True)
        inputs = [tensor if at is None else variables[at].handle for tensor, at in pairs]

        def call() -> dict[str, Any]:
            if not tf.executing_eagerly():
                function.add_to_graph()
            outputs = tf.raw_ops.StatefulPartitionedCall(
                args=inputs, Tout=[each.dtype for each in function.outputs], f=function
            )
            return tf.nest.pack_sequence_as(function.structured_outputs, outputs)

        return call


def traced(model: Any, purpose: Any, data: list[Any], trace: Callable[[], Any]) -> Callable:
    """`trace()`, a concrete function of no arguments, or an earlier model's that computes the same.

    Args:
        purpose: JSON-able facts that set this function apart from the model's others.
        data: The variables that it reads beside the model's.
    """
    owned = [*model.variables, *model.optimizer.variables, *model.metrics_variables]
    variables = [*data, *(variable.value for variable in owned)]
    key = _description(model, [purpose, [(str(v.shape), v.dtype.name) for v in variables]])
    if key is None:
        return trace()
    found = _kept.pop(key, None)
    if found is None:
        function = trace()
        known = {id(variable.handle): at for at, variable in enumerate(variables)}
        captured = function.captured_inputs
        if any(each.dtype == tf.resource and id(each) not in known for each in captured):
            return function
        found = Trace(function, [known.get(id(each)) for each in captured])
    _kept[key] = found
    for oldest in list(_kept)[:-_KEPT]:
        _kept.pop(oldest, None)
    return found.on(variables)


def _description(model: Any, facts: Any) -> str | None:
    """All that decides a step's graph, or `None` if configs might not tell all of it."""
    optimizer = model.optimizer
    if (
        not keras.saving.get_registered_name(type(model)).startswith("aezoo>")
        or type(optimizer) not in (CosineAdam, keras.optimizers.Adam)
        or optimizer.weight_decay is not None
        or model.anchor is not None
        or model.count_params() > _MOST_PARAMETERS
    ):
        return None
    try:
        compiled = model.get_compile_config()
        layers = [(type(each).__name__, each.get_config()) for each in model._flatten_layers()]
    except (NotImplementedError, TypeError, ValueError):  # a part has no config
        return None
    if isinstance(compiled["optimizer"]["config"]["learning_rate"], float):  # it is a variable
        compiled["optimizer"]["config"]["learning_rate"] = None
    trainable = [variable.trainable for variable in model.variables]
    parts = _without_trivia([compiled, layers, trainable, model.jit_compile, facts])
    if any(module.split(".")[0] not in ("keras", "aezoo") for module in _modules(parts)):
        return None
    try:
        return json.dumps(parts)
    except TypeError:
        return None


def _without_trivia(config: Any) -> Any:
    if isinstance(config, list | tuple):
        return list(map(_without_trivia, config))
    if not isinstance(config, dict):
        return config
    if "class_name" in config and "DTypePolicy" in config["class_name"]:
        return config["config"]["name"]
    return {k: _without_trivia(v) for k, v in config.items() if k not in _UNUSED_BY_A_STEP}


def _modules(config: Any) -> Iterator[str]:
    """Where each object that a config names comes from. A lambda comes from nowhere."""
    if isinstance(config, dict):
        if "class_name" in config:
            yield config.get("module") or ""
        config = list(config.values())
    for part in config if isinstance(config, list) else ():
        yield from _modules(part)
