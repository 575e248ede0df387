import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression

import aezoo
from aezoo.training import (
    RefreshTargets,
    fit_bayesian_regularization,
    fit_levenberg_marquardt,
    fit_scaled_conjugate_gradient,
)
from aezoo.training.second_order.curvature import Curvature
from aezoo.training.second_order.examples import open_examples
from aezoo.training.second_order.objective import Objective

generator = np.random.default_rng(0)
X = generator.uniform(-1, 1, (80, 3))
Y = X @ [[1, 0], [-2, 1], [0, 3]] + generator.normal(0, 0.3, (80, 2))
WEIGHTS = generator.uniform(0, 2, 80)
CLASSES = (Y[:, 0] > 0).astype(int) + (Y[:, 1] > 0)
IMAGES = np.zeros((40, 64, 64, 1), "float32")
BOTH = pytest.mark.parametrize("fit", [fit_levenberg_marquardt, fit_scaled_conjugate_gradient])


def dense(units, activation=None, **options):
    start = keras.initializers.GlorotUniform(0)
    return layers.Dense(units, activation, kernel_initializer=start, **options)


@pytest.mark.parametrize(
    ("activation", "loss", "y"),
    [
        (None, "mse", Y),
        (None, keras.losses.MeanSquaredError(reduction="sum"), Y),
        ("softmax", "sparse_categorical_crossentropy", CLASSES),
        (None, keras.losses.CategoricalCrossentropy(from_logits=True), np.eye(3)[CLASSES]),
        ("sigmoid", "binary_crossentropy", Y > 0),
    ],
)
def test_a_linear_models_curvature_is_its_hessian(activation, loss, y):
    units = 3 if y.ndim == 1 else y.shape[1]
    model = keras.Sequential([dense(units, activation, kernel_regularizer="l2")])
    model.compile(loss=loss)
    examples, _ = open_examples(model, X, y, WEIGHTS)
    objective = Objective(model)
    at = objective.weights()
    hessian = [
        (objective(examples, at + step)[1] - objective(examples, at - step)[1]) / 0.02
        for step in 0.01 * np.eye(len(at))
    ]
    found = Curvature(objective, examples)(at)
    np.testing.assert_allclose(found, hessian, atol=1e-3 * found.max())


@BOTH
def test_it_finds_weighted_least_squares_and_logs_what_evaluate_gives(fit):
    model = keras.Sequential([dense(2)])
    model.compile(loss="mse", metrics=["mae"])
    history = fit(
        model, pd.DataFrame(X), Y, sample_weight=WEIGHTS, validation_split=0.25, verbose=0
    )
    known = LinearRegression().fit(X[:60], Y[:60], WEIGHTS[:60])
    np.testing.assert_allclose(model.get_weights()[0], known.coef_.T, atol=2e-3)
    assert history is model.history and len(history.epoch) < 40
    for prefix, rows in (("", slice(60)), ("val_", slice(60, None))):
        results = model.evaluate(X[rows], Y[rows], 80, 0, WEIGHTS[rows], return_dict=True)
        for name, value in results.items():
            assert history.history[prefix + name][-1] == pytest.approx(value, 1e-5)


def test_cross_entropy_with_decay_from_a_data_set_is_logistic_regression():
    model = keras.Sequential([dense(3, "softmax", kernel_regularizer=keras.regularizers.L2(0.01))])
    model.compile(loss="sparse_categorical_crossentropy")
    batches = tf.data.Dataset.from_tensor_slices((X, CLASSES)).batch(32)
    assert len(fit_levenberg_marquardt(model, batches, verbose=0).epoch) < 15
    known = LogisticRegression(C=1 / (2 * 0.01 * 80), tol=1e-9).fit(X, CLASSES)
    np.testing.assert_allclose(model(X), known.predict_proba(X), atol=1e-3)


def test_several_inputs_and_outputs_constraints_frozen_layers_and_any_loss():
    a, b = keras.Input((2,)), keras.Input((1,))
    frozen = dense(3, trainable=False)
    joined = layers.Dropout(0.5)(frozen(layers.Concatenate()([a, b])))
    model = keras.Model([a, b], [dense(1)(joined), dense(1, kernel_constraint="unit_norm")(joined)])
    model.compile(loss=["huber", "mse"])
    before = frozen.get_weights()[0]
    data = [X[:, :2], X[:, 2:]], [Y[:, 0], Y[:, 1]]
    losses = fit_levenberg_marquardt(model, *data, 40, verbose=0).history["loss"]
    assert np.linalg.norm(model.layers[-1].get_weights()[0]) == pytest.approx(1, 1e-5)
    assert np.std(model(data[0])[0][:, 0] - Y[:, 0]) < 0.35
    assert losses[-1] == pytest.approx(model.evaluate(*data, 80, 0)[0], 1e-5)
    np.testing.assert_array_equal(frozen.get_weights()[0], before)


@BOTH
def test_a_weight_that_starts_beyond_its_bound_comes_inside(fit):
    model = keras.Sequential([keras.Input((3,)), dense(1, kernel_constraint="non_neg")])
    model.set_weights([np.array([[0.3], [-0.3], [0.3]]), np.zeros(1)])
    fit(model, X, y := X @ [1, 2, -3], verbose=0)
    known = LinearRegression(positive=True).fit(X, y).coef_
    np.testing.assert_allclose(model.get_weights()[0][:, 0], known, atol=0.01)


def test_new_batch_normalization_learns_the_statistics_of_a_frame_of_mixed_types():
    frame = pd.DataFrame({"size": 1000 + 50 * X[:, 0], "red": X[:, 1] > 0})
    model = keras.Sequential([norm := layers.BatchNormalization(), dense(1)])
    fit_levenberg_marquardt(model, frame, Y[:, 0], 1, verbose=0)
    np.testing.assert_allclose(norm.moving_mean, frame.mean(), rtol=1e-5)
    assert norm.momentum == 0.99


def test_an_interrupted_training_resumes_from_its_backup(tmp_path):
    def interrupt(epoch, _):
        if epoch == 3:
            raise KeyboardInterrupt

    model = keras.Sequential([keras.Input((3,)), dense(4, "tanh"), dense(2)])
    callbacks = [keras.callbacks.BackupAndRestore(tmp_path / "backup")]
    with pytest.raises(KeyboardInterrupt):
        stop = keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)
        fit_levenberg_marquardt(model, X, Y, 6, callbacks=[*callbacks, stop], verbose=0)
    assert fit_levenberg_marquardt(model, X, Y, 6, callbacks=callbacks, verbose=0).epoch == [
        3,
        4,
        5,
    ]
    assert model.fit(X, Y, epochs=2, verbose=0).epoch == [0, 1]


def test_early_stopping_restores_the_best_weights_and_callbacks_hear_every_epoch(tmp_path, capsys):
    model, held = aezoo.MLP([15], seed=0), (X[30:], Y[30:])
    stop = keras.callbacks.EarlyStopping(patience=5, restore_best_weights=True)
    callbacks = [stop, keras.callbacks.CSVLogger(tmp_path / "log.csv")]
    history = fit_levenberg_marquardt(
        model, X[:30], Y[:30], validation_data=held, callbacks=callbacks
    ).history
    assert len(history["loss"]) == np.argmin(history["val_loss"]) + 6
    assert model.evaluate(*held, verbose=0) == pytest.approx(min(history["val_loss"]), 1e-5)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "log.csv")["damping"], history["damping"])
    assert "gradient_norm" in capsys.readouterr().out


def test_training_goes_on_from_weights_that_a_callback_sets():
    model = keras.Sequential([dense(2)])

    def spoil(epoch, _):
        if epoch == 2:
            model.set_weights([np.full((3, 2), 1e4), np.zeros(2)])

    callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=spoil)]
    losses = fit_levenberg_marquardt(model, X, Y, callbacks=callbacks, verbose=0).history["loss"]
    assert losses[3] > 10 * losses[2] and losses[-1] == pytest.approx(losses[2], 1e-4)


@BOTH
def test_a_discriminant_autoencoder_trains_with_its_refresh_and_keeps_no_rows(fit):
    x, y = load_iris(return_X_y=True)
    model, refresh = aezoo.DiscriminantAutoencoder(2, (6,), seed=0), RefreshTargets(at=[10])
    history = fit(model, x, y, 40, callbacks=[refresh], verbose=0).history
    assert refresh.refreshed_at == [10] and {"prototype_loss", "problematic"} <= set(history)
    assert np.mean(model.classify(x) == y) > 0.94
    assert model.targets is None and model.survey is None


def test_bayesian_regularization_does_not_fit_the_noise_or_the_useless_input():
    noisy = np.sin(3 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.2, 80)
    new = np.random.default_rng(2).uniform(-1, 1, (200, 3))
    errors = []
    for fit in (fit_levenberg_marquardt, fit_bayesian_regularization):
        history = fit(model := aezoo.MLP([12], seed=0), X, noisy, verbose=0).history
        errors.append(np.std(model(new) - np.sin(3 * new[:, 0])))
    assert errors[1] < 0.12 < errors[0] / 2 and 3 < history["effective_parameters"][-1] < 15
    strengths = np.linalg.norm(model.encoder_network.get_weights()[0], axis=1)
    assert strengths[1:].max() < 0.1 * strengths[0]


def linear(units=2, **options):
    return keras.Sequential([dense(units, **options)])


@pytest.mark.parametrize(
    ("model", "x", "y", "message"),
    [
        (lambda: linear(1001), X, np.zeros((80, 1001)), "4,004 .* `fit_scaled_conjugate_gradient`"),
        (lambda: linear(1000), X, np.zeros((80, 1000)), "80,000 errors.*conjugate_gradient"),
        (linear, X, Y[:, 0], r"shape \(2,\), but those of y have shape \(\)"),
        (lambda: keras.Sequential([layers.Conv2D(1, 3, padding="same")]), IMAGES, IMAGES, "errors"),
        (linear, X, Y[:70], "x has 80 rows, and y has 70"),
        (linear, np.where(X > 0.9, np.nan, X), Y, "NaN and infinity"),
        (linear, X, None, "Pass them as `y`"),
        (linear, tf.data.Dataset.from_tensors((X, Y)).repeat(), None, "repeats forever"),
        (linear, tf.data.Dataset.from_tensor_slices((X, Y[:, 0])), None, r"Call `\.batch"),
        (lambda: linear(trainable=False), X, Y, "no trainable weights"),
        (aezoo.SOM, X, None, "gradient of no loss"),
        (aezoo.RBM, X, None, "gradient of no loss"),
        (lambda: linear(bias_regularizer="l1"), X, Y, "sets the penalty itself"),
    ],
)
def test_refusals(model, x, y, message):
    with pytest.raises(ValueError, match=message):
        fit_bayesian_regularization(model(), x, y, verbose=0)
