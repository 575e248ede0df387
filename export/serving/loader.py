"""A SavedModel opened as Serving opens it: as a graph in a session."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.saved_model.loader_impl import SavedModelLoader

from aezoo.export.proof import ExportError
from aezoo.export.serving.forms import Request

Predict = Callable[[str, Request], dict[str, np.ndarray]]

_PYTHON_OPERATIONS = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}


@contextmanager
def served(folder: Path) -> Iterator[Predict]:
    """Yields a function from a signature's name and its inputs to its outputs.

    `tf.saved_model.load` would not do: it repairs faults on which Serving's loader fails.
    """
    # Entering the session itself would switch the caller from eager execution to this graph.
    with closing(tf.compat.v1.Session(graph=tf.Graph())) as session:
        # `tf.compat.v1.saved_model.load` is this, with a notice of deprecation.
        meta_graph = SavedModelLoader(str(folder)).load(session, ["serve"])
        _refuse_python(meta_graph.graph_def)

        def predict(name: str, request: Request) -> dict[str, np.ndarray]:
            signature = meta_graph.signature_def[name]
            return session.run(
                {key: output.name for key, output in signature.outputs.items()},
                {tensor.name: request[key] for key, tensor in signature.inputs.items()},
            )

        yield predict


def _refuse_python(graph: Any) -> None:
    """These operations would run here, in the process that defined them, and nowhere else."""
    for function in graph.library.function:
        for node in function.node_def:
            if node.op in _PYTHON_OPERATIONS:
                raise ExportError(
                    f"The operation '{node.name}' calls Python, which Serving can't run, so "
                    "nothing was exported. Write that layer with `keras.ops`."
                )
