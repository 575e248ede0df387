"""The MLP and the RBF network."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.metrics import roc_auc_score

from aezoo import MLP, RBF, Classifier
from aezoo.codings import CODINGS, class_codes
from aezoo.layers import RadialBasis
from aezoo.losses import Correntropy
from aezoo.optimizers import CosineAdam
from aezoo.training import fit_levenberg_marquardt

generator = np.random.default_rng(0)
X = generator.uniform(0, 1, (200, 2)) * [1e-3, 500]
Y = np.stack([1e6 + 1e3 * np.sin(5e3 * X[:, 0]), 1e-4 * (X[:, 1] / 500) ** 2], axis=1)


@given(st.sampled_from(CODINGS), st.integers(2, 70))
def test_every_class_has_a_code_of_its_own(coding, count):
    codes = class_codes(coding, count)
    width = {"scalar": 1, "binary": int(np.ceil(np.log2(count)))}.get(coding, count)
    assert np.unique(codes, axis=0).shape == (count, width)
    assert (coding == "soft") == (codes.min() > 0 and codes.max() < 1)


def test_targets_of_any_size_are_fitted_and_measured_in_their_own_units():
    model = MLP([8], seed=0)
    model.compile(metrics=["mae"])
    history = fit_levenberg_marquardt(model, X, Y, 60, verbose=0).history
    errors = np.abs(model.predict(X, verbose=0) - Y)
    assert (errors.mean(axis=0) < 0.01 * Y.std(axis=0)).all()
    assert history["mae"][-1] == pytest.approx(errors.mean(), 0.05)
    assert model.outside_range([[5e-4, 600], [5e-4, 300]]).tolist() == [True, False]


def test_weights_start_within_a_half():
    model = MLP([30, 30], seed=0)
    model.adapt(X, Y)
    assert 0.45 < max(np.abs(w).max() for w in model.encoder_network.get_weights()) <= 0.5


def test_a_data_set_trains_as_arrays_do_and_validation_rows_do_not_scale():
    y = Y[:, 0].copy()
    predictions = []
    for data in [(X, y, 50), (tf.data.Dataset.from_tensor_slices((X, y)).batch(50),)]:
        model = MLP([4], seed=0)
        model.compile()
        model.fit(*data, shuffle=False, validation_data=(X, 2 * y), verbose=0)
        predictions.append(model.encode(data[0]))
        assert model.unscaling.targets.high.numpy() == pytest.approx(y.max())
    np.testing.assert_allclose(*predictions, rtol=1e-6)


@pytest.mark.parametrize("coding", CODINGS)
def test_each_coding_classifies_a_frame_with_text_labels(coding):
    iris = load_iris(as_frame=True)
    names = pd.Series(iris.target_names[iris.target]).mask(np.arange(150) % 10 == 0)
    model = MLP([6], coding=coding, seed=0)
    model.compile(CosineAdam(0.1), metrics=["accuracy"])
    history = model.fit(iris.data, names, 150, 100, 0).history
    right = model.classify(iris.data) == names
    assert right[names.notna()].mean() == pytest.approx(history["accuracy"][-1])
    assert history["accuracy"][-1] > 0.95
    setosa = model.predict(iris.data, verbose=0)[:50, 0].mean()
    assert setosa == pytest.approx(class_codes(coding, 3)[0, 0], abs=0.05)


@given(st.integers(0, 999), st.sampled_from([0, 1000]))
def test_radial_units_follow_their_formula_far_from_the_origin_too(seed, origin):
    generator = np.random.default_rng(seed)
    rows, centers = (np.float32(origin + generator.normal(size=(n, 3))) for n in (5, 4))
    widths = generator.uniform(0.5, 2, 4)
    layer = RadialBasis(4)
    layer.build((None, 3))
    layer.set_weights([centers, np.log(widths)])
    expected = np.exp(-cdist(rows, centers, "sqeuclidean") / (2 * widths**2))
    np.testing.assert_allclose(layer(rows), expected, atol=1e-4)


def test_an_rbf_network_fits_without_descent_and_stores_no_row():
    model = RBF(seed=0)
    model.adapt(X[:150], Y[:150])
    assert (np.std(model(X[150:]) - Y[150:], axis=0) < 0.05 * Y.std(axis=0)).all()
    crowded = RBF(20, train_centers=False, seed=0)
    crowded.adapt(X[:20], Y[:20])
    centers = crowded.encoder_network.layers[0].centers.numpy()
    assert cdist(centers, crowded.scaling(X[:20])).min() > 1e-3
    assert len(crowded.trainable_weights) == 2


@pytest.mark.parametrize(
    ("model", "x", "y", "message"),
    [
        (lambda: RBF(30), X[:20], Y[:20], r"more centers \(30\) than different training rows \(20"),
        (lambda: RBF(3), X[[0, 1] * 9], Y[:18], r"different training rows \(2\)"),
        (lambda: Classifier(MLP()), X, Y, "no code to build on"),
        (MLP, X, None, "Pass them as `y`"),
        (MLP, X, ["a", "b"] * 100, "with a `coding`"),
        (MLP, X, np.where(np.arange(200) == 7, np.nan, 1), r"y\[7\] is nan"),
        (MLP, X, Y[:9], "x has 200 rows, but y has 9"),
        (lambda: MLP(coding="binary"), X, np.zeros(200, int), "only one class"),
        (lambda: MLP(coding="soft"), X, Y[:, 1], "continuous value"),
    ],
)
def test_refusals(model, x, y, message):
    with pytest.raises(ValueError, match=message):
        model().adapt(x, y)


def test_weights_of_another_size_or_of_other_targets_are_refused(tmp_path):
    model, other = MLP([5]), MLP([6])
    for each in (model, other):
        each.adapt(X, Y)
    model.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(ValueError, match=r"hidden_units=\[5\]"):
        other.load_weights(tmp_path / "m.weights.h5")
    model.compile(keras.optimizers.SGD())
    with pytest.raises(ValueError, match="y has 1 values a row"):
        model.fit(X, Y[:, 0])
    with pytest.raises(ValueError, match="has no classes"):
        model.classify(X)


def test_a_column_that_counts_the_rows_is_kept_and_targets_are_matched_by_name():
    frame = pd.DataFrame({"year": np.arange(1900, 2020), "id": np.arange(120)})
    y = pd.DataFrame({"a": frame["year"] * 2.0, "b": -frame["year"] / 9})
    model = MLP((), seed=0)
    history = fit_levenberg_marquardt(
        model, frame, y, validation_data=(frame, y[["b", "a"]]), verbose=0
    )
    assert list(model.schema.left_out) == ["id"] and history.history["val_loss"][-1] < 1e-8
    assert model.evaluate(frame, y[["b", "a"]], verbose=0) < 1e-8


def test_only_losses_and_metrics_that_keep_their_meaning_are_taken():
    for loss in ("mape", "msle", "poisson", "binary_crossentropy"):
        with pytest.raises(ValueError, match="where the targets' zero is"):
            MLP().compile(loss=loss)
    with pytest.raises(ValueError, match="needs class indices"):
        MLP(coding="one-hot").compile(metrics=[keras.metrics.SparseCategoricalAccuracy()])
    for loss in ("mae", "huber", Correntropy(), lambda y, p: keras.ops.relu(y - p)):
        MLP().compile(loss=loss)
    model, y = MLP([2], coding="binary", seed=0), X[:, 1] > 400
    model.compile(loss="binary_crossentropy", metrics=["accuracy", "AUC", "recall"])
    fit_levenberg_marquardt(model, X, y, 2, verbose=0)
    found, classes = model.evaluate(X, y, verbose=0, return_dict=True), model.classify(X)
    assert found["accuracy"] == pytest.approx(np.mean(classes == y))
    assert found["recall"] == pytest.approx(np.mean(classes[y]))
    assert found["AUC"] == pytest.approx(roc_auc_score(y, model(X)), abs=0.02)
