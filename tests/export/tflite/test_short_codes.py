import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from aezoo.export import TFLiteEncoder, export_tflite

ROWS = np.random.default_rng(0).normal(size=(1000, 6)).astype("float32")


@pytest.mark.parametrize("use_bias", [True, False])
def test_int8_does_not_round_a_short_code(use_bias, scaled_only, tmp_path):
    keras.utils.set_random_seed(0)
    last = keras.layers.Dense(2, use_bias=use_bias, bias_initializer="ones")
    model = scaled_only(ROWS, encoder=keras.Sequential([keras.layers.Dense(64, "relu"), last]))
    export = export_tflite(model, tmp_path / "a.tflite", "int8", ROWS)
    codes, expected = TFLiteEncoder.load(export).encode(ROWS), model.encode(ROWS)
    assert len(np.unique(codes[:, 0])) > 256
    assert np.linalg.norm(codes - expected) < 0.03 * np.linalg.norm(expected)
    interpreter = Interpreter(model_path=str(export.path))
    kernels = [t for t in interpreter.get_tensor_details() if t["shape"].tolist() == [2, 64]]
    assert np.int8 in [kernel["dtype"] for kernel in kernels]


def test_int8_only_warns_of_a_short_code(scaled_only, tmp_path):
    with pytest.warns(UserWarning, match="256 levels") as caught:
        export_tflite(scaled_only(ROWS), tmp_path / "a.tflite", "int8-only", ROWS)
    assert caught[0].filename == __file__
