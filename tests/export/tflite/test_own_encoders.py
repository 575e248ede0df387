import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from aezoo.export import ExportError, TFLiteEncoder, export_tflite

TABLE = np.random.default_rng(0).normal(size=(300, 6)).astype("float32")
SEQUENCES = TABLE.reshape(300, 3, 2)


class Apply(layers.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def call(self, inputs):
        return self.function(inputs)

    def compute_output_shape(self, input_shape):
        return input_shape


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def ending_in(*stack):
    return keras.Sequential([layers.Dense(16), *stack])


def assert_agrees(model, export, x, allowed):
    expected = model.encode(x)
    difference = TFLiteEncoder.load(export).encode(x) - expected
    assert np.linalg.norm(difference) < allowed * np.linalg.norm(expected)


@pytest.mark.parametrize(("kind", "allowed"), [("float32", 1e-5), ("int8", 0.06)])
def test_layers_that_differ_in_training(kind, allowed, scaled_only, tmp_path):
    stack = layers.BatchNormalization(), layers.Dropout(0.5), layers.LayerNormalization()
    model = scaled_only(TABLE, encoder=ending_in(*stack))
    assert_agrees(model, export_tflite(model, tmp_path / "a.tflite", kind, TABLE), TABLE, allowed)


@pytest.mark.parametrize(
    ("layer", "kind", "allowed"),
    [(layers.LSTM, "float32", 1e-5), (layers.LSTM, "int8", 0.06), (layers.GRU, "int8", 0.06)],
)
def test_recurrent_layers(layer, kind, allowed, scaled_only, tmp_path):
    recurrent = layers.Bidirectional(layer(4))
    model = scaled_only(SEQUENCES, encoder=ending_in(recurrent))
    export = export_tflite(model, tmp_path / "a.tflite", kind, SEQUENCES)
    assert_agrees(model, export, SEQUENCES, allowed)
    assert not recurrent.forward_layer.unroll


def test_mixed_precision(scaled_only, tmp_path):
    half = layers.Dense(4, dtype="mixed_float16")
    model = scaled_only(TABLE, encoder=ending_in(half))
    assert_agrees(model, export_tflite(model, tmp_path / "a.tflite"), TABLE, 5e-3)
    assert half.compute_dtype == "float16"


def loop(x):
    return tf.while_loop(lambda i, v: i < 3, lambda i, v: [i + 1, tf.tanh(v)], [0, x])[1]


def test_a_loop_runs_without_calibration(scaled_only, tmp_path):
    model = scaled_only(TABLE, encoder=ending_in(Apply(loop)))
    assert_agrees(model, export_tflite(model, tmp_path / "a.tflite", "dynamic"), TABLE, 0.03)


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (tf.math.bessel_i0e, "float32", "no built-in form of BesselI0e.*export_saved_model"),
        (tf.nn.elu, "int8-only", "no integer form of ELU.*Export as 'int8'"),
        (loop, "int8", "can't calibrate a loop.*dynamic-range"),
        (lambda x: tf.reshape(x, (1, 16)), "float32", "can't run.*any batch size"),
        (lambda x: x - tf.reduce_mean(x, 0), "float32", "codes differ.*in any batch"),
        # The first unit takes up the whole int8 range, and the others round to zero.
        (lambda x: tf.tanh(x * ([1e4] + [1] * 15)), "int8", "codes differ.*'float16'"),
    ],
)
def test_what_tflite_cannot_do_is_refused(function, kind, message, scaled_only, tmp_path):
    model = scaled_only(TABLE, encoder=ending_in(Apply(function)))
    with pytest.raises(ExportError, match=f"(?s){message}"):
        export_tflite(model, tmp_path / "new" / "a.tflite", kind, TABLE)
    assert not list(tmp_path.iterdir())
