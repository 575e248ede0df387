"""Short codes, for which 256 levels on each axis are too few to tell neighbors apart."""

import warnings

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from aezoo.export.tflite.graph import Graph

SHORT_CODE = 4
"""Above this size, rounding a code costs no accuracy that `benchmarks/int8.py` can measure."""

_PER_CHANNEL_DEQUANTIZE_VERSION = 5


def warn_of_rounding(code_dim: int) -> None:
    warnings.warn(
        f"An int8-only file rounds each of the code's {code_dim} values to 256 levels, which can "
        f"cost points of accuracy. Train a code of size over {SHORT_CODE}, or export as 'int8'.",
        stacklevel=4,
    )


def leave_code_unrounded(graph: Graph) -> None:
    """Has the last dense layer of an int8 graph sum in float32. Its kernel stays int8."""
    main = graph.subgraphs[0]
    names = [flatbuffer_utils.opcode_to_name(graph, op.opcodeIndex) for op in main.operators[-2:]]
    if names != ["FULLY_CONNECTED", "DEQUANTIZE"]:
        return
    dense, dequantize = main.operators[-2:]
    graph.operatorCodes[dequantize.opcodeIndex].version = _PER_CHANNEL_DEQUANTIZE_VERSION

    def float_twin(index: int) -> int:
        tensor = main.tensors[index]
        main.tensors.append(
            schema.TensorT(tensor.shape, shapeSignature=tensor.shapeSignature, hasRank=True)
        )
        return len(main.tensors) - 1

    values, kernel, bias = dense.inputs
    dense.inputs, dense.outputs = [float_twin(values), float_twin(kernel), bias], dequantize.outputs
    main.operators[-2:] = [
        schema.OperatorT(dequantize.opcodeIndex, [values], dense.inputs[:1]),
        schema.OperatorT(dequantize.opcodeIndex, [kernel], dense.inputs[1:2]),
        dense,
    ]
    if bias >= 0:
        tensor = main.tensors[bias]
        levels = np.frombuffer(graph.buffers[tensor.buffer].data, "<i4")
        floats = (levels * np.asarray(tensor.quantization.scale)).astype("<f4")
        main.tensors[bias] = schema.TensorT(tensor.shape, buffer=len(graph.buffers))
        graph.buffers.append(schema.BufferT(floats.view("uint8")))
