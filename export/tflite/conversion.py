"""From a model to the graph of a TFLite file."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from aezoo.export.proof import ExportError
from aezoo.export.quiet import quiet
from aezoo.export.tflite.graph import Graph, append, operations, parse, prepend
from aezoo.export.tflite.kinds import KINDS, Kind
from aezoo.export.tflite.short_codes import SHORT_CODE, leave_code_unrounded, warn_of_rounding


def convert(model: Any, kind: Kind, scaled: np.ndarray | None) -> Graph:
    """The encoder's graph. `scaled` are the rows that calibrate it, in scaled units.

    The scaling is converted apart and stays float32, as does that of a network's targets. Given
    both, the converter would round its constants, or fold them into a kernel, where columns of
    different sizes share a scale.
    """

    def network(rows: Any) -> Any:
        return ops.cast(model.encoder_network(rows, training=False), "float32")

    if not model.scaling.gain.numpy().any():
        raise ExportError(
            "Every feature was constant in training, so all rows get the same code and there is "
            "nothing to export. Train on data that varies."
        )
    unscaling = model.unscaling
    if kind.integer_only and unscaling is not None and unscaling.detrend:
        raise ExportError(
            "An int8-only file can't hold the level that `detrend` takes out of each window and "
            "adds to its prediction. Export as 'int8', which does that in float."
        )
    graph = _convert(network, [model.scaled_shape], kind, scaled)
    if not kind.integer_only:
        prepend(_convert(model.scaling, [model.feature_shape]), graph)
    elif floats := operations(graph, only_float=True):
        names = [name for name in floats if not name.endswith("QUANTIZE")] or floats
        raise ExportError(
            f"An int8-only file can't be made: TFLite has no integer form of {', '.join(names)} "
            "as the encoder uses it. Export as 'int8', which keeps such operations in float, or "
            "train with ReLU, sigmoid or tanh, and without layer normalization or recurrence."
        )
    if kind.calibrated and model.code_dim <= SHORT_CODE:
        if not kind.integer_only:
            leave_code_unrounded(graph)
        elif unscaling is None:
            warn_of_rounding(model.code_dim)
    if unscaling is not None and not kind.integer_only:
        shapes = [(model.code_dim,), *[model.feature_shape] * unscaling.detrend]
        append(graph, _convert(unscaling.call, shapes))
    return graph


def _convert(
    function: Callable,
    shapes: list[tuple[int, ...]],
    kind: Kind = KINDS["float32"],
    scaled: np.ndarray | None = None,
) -> Graph:
    rows = 1 if kind.integer_only else None
    specs = [tf.TensorSpec((rows, *shape), tf.float32) for shape in shapes]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    if kind.calibrated and _has_loop(traced):
        raise ExportError(
            "TFLite can't calibrate a loop, and a layer of the encoder has one. Unroll it, or "
            "export as 'dynamic-range'."
        )
    with quiet(), warnings.catch_warnings():
        # It asks for the input's range, which calibration is about to find.
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        # A function that is its own trackable object is frozen in memory, with no SavedModel.
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], traced)
        converter.exclude_conversion_metadata = True
        if kind.name != "float32":
            converter.optimizations = {tf.lite.Optimize.DEFAULT}
        if kind.name == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if scaled is not None:
            converter.representative_dataset = lambda: ([row[None]] for row in scaled)
        if kind.integer_only:
            converter.inference_input_type = converter.inference_output_type = tf.int8
        try:
            return parse(converter.convert())
        except Exception as error:  # the converter's own error class is not public
            raise ExportError(_explain(str(error))) from error


def _has_loop(traced: Any) -> bool:
    """Calibrating one can crash the process."""
    graph = traced.graph.as_graph_def()
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    return any(node.op.endswith("While") for body in bodies for node in body)


def _explain(message: str) -> str:
    """The converter's pages of source locations, cut down to what went wrong."""
    names = sorted(set(re.findall(r"error: 'tf\.(\w+)' op", message)))
    cause = (
        f"TFLite has no built-in form of {', '.join(names)} as a layer of the encoder uses it"
        if names
        else f"The TFLite converter failed ({message.strip().splitlines()[0]})"
    )
    return (
        f"{cause}, so nothing was exported. Write that layer with operations that TFLite has, or "
        "use `export_saved_model`."
    )
