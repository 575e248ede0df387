"""An exported file, run as an app runs it: by the LiteRT interpreter and the JSON beside it."""

import json
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from aezoo.export.quiet import quiet
from aezoo.export.tflite.input_scaling import apply_scaling
from aezoo.files import PathLike
from aezoo.inputs import as_features, check_shape


def description_path(path: PathLike) -> Path:
    return Path(f"{os.fspath(path)}.json")


class TFLiteEncoder:
    """Encodes raw features with a file of any kind that `export_tflite` wrote.

    Use one in each thread, as with the interpreter itself.

    Attributes:
        description: What the JSON beside the file holds.
    """

    def __init__(self, content: bytes, description: dict[str, Any]) -> None:
        self.description = description
        with quiet():
            self._interpreter = Interpreter(model_content=content)
            self._interpreter.allocate_tensors()
        signature = self._interpreter.get_signature_runner("serving_default")
        self._input = signature.get_input_details()["features"]["index"]
        self._output = signature.get_output_details()["code"]["index"]
        self._batch_size = 1
        scaling = self.description.get("input_scaling", {})
        self._scaling = {name: np.array(values) for name, values in scaling.items()}

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(Path(path).read_bytes(), json.loads(description_path(path).read_bytes()))

    def encode(self, features: Any) -> np.ndarray:
        """The float32 codes of an array of features. `model.features` makes one of a data frame."""
        shape = tuple(self.description["feature_shape"])
        rows = np.asarray(check_shape(as_features(features), shape, "features"), "float32")
        if not self._scaling:
            return self._invoke(rows)
        source, target = self.description["input"], self.description["output"]
        levels = np.rint(apply_scaling(self._scaling, rows) / source["scale"])
        inputs = np.clip(levels + source["zero_point"], -128, 127).astype("int8")
        codes = np.concatenate([self._invoke(row[None]) for row in inputs])
        codes = (codes.astype("float32") - target["zero_point"]) * target["scale"]
        if units := self.description.get("output_scaling"):
            return codes * np.float32(units["gain"]) + np.float32(units["offset"])
        return codes

    def _invoke(self, batch: np.ndarray) -> np.ndarray:
        if len(batch) != self._batch_size:
            self._interpreter.resize_tensor_input(self._input, batch.shape, strict=True)
            self._interpreter.allocate_tensors()
            self._batch_size = len(batch)
        self._interpreter.set_tensor(self._input, batch)
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)
