"""Reading and editing the graph of a TFLite file."""

from typing import Any, TypeAlias

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

Graph: TypeAlias = schema.ModelT

_FLOATS = {schema.TensorType.FLOAT16, schema.TensorType.FLOAT32, schema.TensorType.FLOAT64}


class _AlignedBuffer(schema.BufferT):
    """The format wants weights on 16-byte boundaries, which its Python writer ignores."""

    def Pack(self, builder: Any) -> int:
        if self.data is not None:
            builder.Prep(16, len(self.data))
        return super().Pack(builder)


def parse(content: bytes) -> Graph:
    return flatbuffer_utils.read_model_from_bytearray(bytearray(content))


def prepend(head: Graph, graph: Graph) -> None:
    """Makes `graph` read the output of `head`, whose parts it takes over."""
    source, main = head.subgraphs[0], graph.subgraphs[0]
    places = _take_over(head, graph, {source.outputs[0]: main.inputs[0]})
    main.operators = [*source.operators, *main.operators]
    main.inputs = [places[source.inputs[0]]]


def append(graph: Graph, tail: Graph) -> None:
    """Makes `graph` end in `tail`, which reads its output and, if it takes windows, its input."""
    source, main = tail.subgraphs[0], graph.subgraphs[0]
    ends = {2: main.outputs[0], 3: main.inputs[0]}
    places = _take_over(tail, graph, {i: ends[len(source.tensors[i].shape)] for i in source.inputs})
    main.operators = [*main.operators, *source.operators]
    main.outputs = [places[source.outputs[0]]]


def _take_over(part: Graph, graph: Graph, shared: dict[int, int]) -> dict[int, int]:
    """Moves the tensors of `part` into `graph`, but those it shares, and gives their new places."""
    source, main = part.subgraphs[0], graph.subgraphs[0]
    places = {**shared, -1: -1}  # −1 is an optional input left out
    for index, tensor in enumerate(source.tensors):
        if index not in places:
            places[index] = len(main.tensors)
            tensor.buffer += len(graph.buffers)
            main.tensors.append(tensor)
    for operator in source.operators:
        operator.opcodeIndex += len(graph.operatorCodes)
        operator.inputs = [places[index] for index in operator.inputs]
        operator.outputs = [places[index] for index in operator.outputs]
    graph.buffers += part.buffers
    graph.operatorCodes += part.operatorCodes
    return places


def serialize(graph: Graph, description: str) -> bytes:
    """The file, with the signature `serving_default` from `features` to `code`."""
    main = graph.subgraphs[0]
    # The converter's names for tensors are long enough to count in a small file.
    for subgraph in graph.subgraphs:
        for index, tensor in enumerate(subgraph.tensors):
            tensor.name = str(index)
    main.tensors[main.inputs[0]].name, main.tensors[main.outputs[0]].name = "features", "code"
    graph.signatureDefs = [
        schema.SignatureDefT(
            inputs=[schema.TensorMapT("features", main.inputs[0])],
            outputs=[schema.TensorMapT("code", main.outputs[0])],
            signatureKey="serving_default",
        )
    ]
    graph.description = description
    graph.buffers = [_AlignedBuffer(buffer.data) for buffer in graph.buffers]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(graph))


def operations(graph: Graph, only_float: bool = False) -> list[str]:
    """The sorted names of the operations, or of those that read or write floats."""
    names = {
        flatbuffer_utils.opcode_to_name(graph, operator.opcodeIndex)
        for subgraph in graph.subgraphs
        for operator in subgraph.operators
        if not only_float
        or any(
            index >= 0 and subgraph.tensors[index].type in _FLOATS
            for index in [*operator.inputs, *operator.outputs]
        )
    }
    return sorted(names)


def describe_ends(graph: Graph) -> dict[str, dict[str, Any]]:
    """The input and the output, with `None` for a free batch size."""
    main = graph.subgraphs[0]
    return {
        "input": _describe_tensor("features", main.tensors[main.inputs[0]]),
        "output": _describe_tensor("code", main.tensors[main.outputs[0]]),
    }


def _describe_tensor(name: str, tensor: schema.TensorT) -> dict[str, Any]:
    shape = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    facts = {
        "name": name,
        "dtype": flatbuffer_utils.type_to_name(tensor.type).lower(),
        "shape": [None if side < 0 else int(side) for side in shape],
    }
    if tensor.type == schema.TensorType.INT8:
        facts["scale"] = float(tensor.quantization.scale[0])
        facts["zero_point"] = int(tensor.quantization.zeroPoint[0])
    return facts
