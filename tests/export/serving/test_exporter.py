import json
import resource
from contextlib import contextmanager

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import aezoo
from aezoo.export import ExportError, export_saved_model
from aezoo.export.serving.loader import served


def signature_defs(export):
    saved = SavedModel.FromString((export.path / "saved_model.pb").read_bytes())
    definitions = saved.meta_graphs[0].signature_def
    return {name: definitions[name] for name in definitions if not name.startswith("__")}


def stored_weights(export):
    reader = tf.train.load_checkpoint(str(export.path / "variables" / "variables"))
    names = [name for name in reader.get_variable_to_shape_map() if "OBJECT_GRAPH" not in name]
    return sorted(reader.get_tensor(name).tobytes() for name in names)


@pytest.fixture(scope="module")
def array_export(array_model, tmp_path_factory):
    return export_saved_model(array_model, tmp_path_factory.mktemp("array") / "new" / "base")


def test_codes_agree_at_any_batch_size(array_export, array_model, array):
    with served(array_export.path) as predict:
        for size in (1, 7, 60):
            answer = predict("serving_default", {"features": array[:size]})
            assert list(answer) == ["code"]
            np.testing.assert_allclose(answer["code"], array_model.encode(array[:size]), atol=1e-5)


def test_result_describes_the_version(array_export, array_model):
    files = [file for file in array_export.path.rglob("*") if file.is_file()]
    assert [entry.name for entry in array_export.path.parent.iterdir()] == ["1"]
    assert array_export.size == sum(len(file.read_bytes()) for file in files)
    assert array_export.error < 1e-5
    assert array_export.latency > 0
    assert array_export.code_space == array_model.code_space()
    assert array_export.signatures == tuple(signature_defs(array_export)) == ("serving_default",)


def test_only_the_encoders_weights_are_stored(array_export, array_model):
    weights = sorted(weight.numpy().tobytes() for weight in array_model.encoder.weights)
    assert stored_weights(array_export) == weights


def test_no_training_row_is_stored(array_export, array):
    files = [file for file in array_export.path.rglob("*") if file.is_file()]
    contents = b"".join(file.read_bytes() for file in files)
    assert not any(row[2:4].tobytes() in contents for row in array)


def test_description(table_export, table_model):
    facts = json.loads((table_export.path / "assets.extra" / "aezoo.json").read_bytes())
    assert facts["code_space"] == table_model.code_space()
    assert (facts["input_kind"], facts["feature_shape"], facts["code_dim"]) == ("table", [7], 4)
    assert facts["classes"] == ["cat", "dog", "möwe"]
    assert facts["signatures"] == list(table_export.signatures)
    kinds = ["number", "category", "number", "boolean", "date", "category", "number"]
    assert [column["kind"] for column in facts["columns"]] == kinds
    assert facts["columns"][6] == {"name": "重量", "kind": "number", "unit": "kg"}
    row = pd.DataFrame({column["name"]: [None] for column in facts["columns"]})
    for text, index in facts["columns"][1]["categories"].items():
        assert table_model.features(row.assign(**{"class": text}))[0, 1] == index


@pytest.mark.parametrize("form", ["features", "columns"])
def test_optional_signatures(table_export, table_model, table_request, form):
    frame = pd.DataFrame(table_request)
    named = form == "columns"
    request = table_request if named else {"features": table_model.features(frame)}
    got = {}
    with served(table_export.path) as predict:
        for name in ("reconstruction", "class", "novelty"):
            got |= predict(name + "_from_columns" * named, request)
    novelty, classes = table_model.novelty(frame), table_model.classify(frame).tolist()
    reconstruction = table_model.predict(frame, verbose=0)
    np.testing.assert_allclose(got["reconstruction"], reconstruction, rtol=1e-5)
    assert [name.decode() for name in got["class"]] == classes
    assert table_model.classes_[got["class_index"]].tolist() == classes
    np.testing.assert_allclose(got["novelty"], novelty.score, rtol=1e-5)
    np.testing.assert_array_equal(got["outside_range"], novelty.outside_range)


def test_integer_classes_stay_integers(array_model, array, tmp_path):
    export = export_saved_model(array_model, tmp_path, signatures=["class"])
    with served(export.path) as predict:
        classes = predict("class", {"features": array})["class"]
    assert classes.dtype == "int64"
    np.testing.assert_array_equal(classes, array_model.classify(array))


def test_signatures_follow_servings_conventions(table_export, image_export):
    json_types = {
        dtype.as_datatype_enum for dtype in (tf.float32, tf.string, tf.int32, tf.int64, tf.bool)
    }
    for export in (table_export, image_export):
        definitions = signature_defs(export)
        assert set(definitions) == set(export.signatures)
        for definition in definitions.values():
            assert definition.method_name == "tensorflow/serving/predict"
            assert not any(name.endswith("_bytes") for name in definition.outputs)
            for tensor in (*definition.inputs.values(), *definition.outputs.values()):
                assert tensor.tensor_shape.dim[0].size == -1
                assert tensor.dtype in json_types


def test_one_warmup_row_per_signature(table_export, image_export):
    for export in (table_export, image_export):
        path = export.path / "assets.extra" / "tf_serving_warmup_requests"
        records = tf.data.TFRecordDataset(str(path)).as_numpy_iterator()
        requests = [PredictionLog.FromString(record).predict_log.request for record in records]
        assert tuple(request.model_spec.signature_name for request in requests) == export.signatures
        for request in requests:
            inputs = signature_defs(export)[request.model_spec.signature_name].inputs
            sent = {k: (t.dtype, t.tensor_shape.dim[0].size) for k, t in request.inputs.items()}
            assert sent == {key: (tensor.dtype, 1) for key, tensor in inputs.items()}


def test_python_loads_it_too(table_export, table_model, table):
    code = tf.saved_model.load(str(table_export.path)).signatures["serving_default"]
    got = code(features=table_model.features(table))["code"]
    np.testing.assert_allclose(got, table_model.encode(table), atol=1e-5)


def test_values_that_encode_refuses_are_refused(array_export, array, image_export):
    with served(array_export.path) as predict, pytest.raises(tf.errors.OpError, match="Infinity"):
        predict("serving_default", {"features": array * np.inf})
    with served(image_export.path) as predict, pytest.raises(tf.errors.OpError, match="NaN and"):
        predict("serving_default", {"features": np.full((1, 12, 10, 3), np.nan)})


def own_encoder(*layers):
    return {"encoder": keras.Sequential([*layers, keras.layers.Dense(3)])}


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((20, 2), lambda: {"filters": (4,)}),
        ((6, 2), lambda: own_encoder(keras.layers.GRU(4, dropout=0.5))),
        ((5,), lambda: own_encoder(keras.layers.BatchNormalization(), keras.layers.Dropout(0.5))),
    ],
    ids=["sequence", "recurrent", "normalized"],
)
def test_other_encoders(fit, tmp_path, shape, settings):
    x = np.random.default_rng(0).normal(size=(16, *shape)).astype("float32")
    model = fit(x, **settings())
    export = export_saved_model(model, tmp_path)
    assert export.signatures == ("serving_default",)
    with served(export.path) as predict:
        got = predict("serving_default", {"features": x})["code"]
    np.testing.assert_allclose(got, model.encode(x), atol=1e-5)


class Switchable(keras.layers.Layer):
    def call(self, inputs):
        return self.function(inputs)

    function = staticmethod(lambda x: x)


def in_python(x):
    return tf.ensure_shape(tf.numpy_function(np.tanh, [x], tf.float32), x.shape)


@pytest.fixture(scope="module")
def switchable_model(fit, array):
    return fit(array, **own_encoder(Switchable()))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if tf.executing_eagerly() else 1.01 * x, "'code'.*differs from Keras"),
        (lambda x: x + tf.random.normal(tf.shape(x)), "not random outside training"),
        (in_python, "calls Python.*keras.ops"),
        (lambda x: tf.constant(x.numpy()), "can't be written as a graph.*keras.ops"),
        (lambda x: tf.gather(x, tf.range(8)), "fails in a graph session.*any batch size"),
        (lambda x: x - tf.reduce_mean(x, axis=0), "each row on its own"),
    ],
    ids=["wrong", "random", "python", "eager", "fixed batch", "mixing rows"],
)
def test_a_faulty_export_is_caught(switchable_model, tmp_path, monkeypatch, function, message):
    monkeypatch.setattr(Switchable, "function", staticmethod(function))
    with pytest.raises(ExportError, match=message):
        export_saved_model(switchable_model, tmp_path / "new" / "base")
    assert not list(tmp_path.iterdir())


def test_the_loader_fails_where_only_python_would_load(tmp_path):
    module = tf.Module()
    module.network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    serve = tf.function(lambda x: module.network(x), input_signature=[tf.TensorSpec((None, 2))])
    tf.saved_model.save(module, str(tmp_path), serve)
    assert tf.saved_model.load(str(tmp_path)).signatures["serving_default"](tf.ones((1, 2)))
    with pytest.raises(tf.errors.OpError, match="find variable"), served(tmp_path) as predict:
        predict("serving_default", {"x": np.ones((1, 2))})


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [100, 10_000], ids=["weights", "graph"])
def test_running_out_of_space(array_model, tmp_path, size):
    with pytest.raises(OSError, match=r"No version.*too large.*Free some"), files_limited_to(size):
        export_saved_model(array_model, tmp_path / "base")
    assert not list(tmp_path.iterdir())


def test_bad_models(other_model, tmp_path):
    with pytest.raises(ValueError, match="Call `fit`"):
        export_saved_model(aezoo.Autoencoder(), tmp_path / "base")
    with pytest.raises(TypeError, match="aezoo's models"):
        export_saved_model(other_model.encoder, tmp_path / "base")
    bias = other_model.encoder.weights[-1]
    sound = bias.numpy()
    bias.assign(sound * np.nan)
    try:
        with pytest.raises(ExportError, match="diverged"):
            export_saved_model(other_model, tmp_path / "base")
    finally:
        bias.assign(sound)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signatures": ["codes"]}, "one of 'reconstruction'.*'codes'"),
        ({"signatures": ["class"]}, "DiscriminantAutoencoder"),
        ({"signatures": ["columns"]}, "trained on an array"),
        ({"pixel_range": (0, 1)}, "gray or RGB images"),
    ],
)
def test_bad_options(other_model, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        export_saved_model(other_model, tmp_path / "base", **options)
    assert not list(tmp_path.iterdir())


def test_a_half_precision_network(fit, array, tmp_path):
    layers = [keras.layers.Dense(size, dtype="mixed_bfloat16") for size in (16, 3)]
    model = fit(array, encoder=keras.Sequential(layers))
    with served(export_saved_model(model, tmp_path).path) as predict:
        got = predict("serving_default", {"features": array})["code"]
    assert got.dtype == "float32"
    np.testing.assert_allclose(got, model.encode(array), atol=0.05)
