"""`fit`'s arguments and callbacks, and what it refuses."""

import gc

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.special import log_softmax

import aezoo
from aezoo.fitting.passes import needs_every_batch
from aezoo.training import RefreshTargets

Y = np.repeat(["cat", "dog", "eel"], 30)
X = (np.random.default_rng(0).normal(size=(90, 4)) + np.repeat([0, 3, 6], 30)[:, None]).astype("f4")


def fresh(optimizer=None, **arguments):
    model = aezoo.DiscriminantAutoencoder(2, (8,), seed=0, **arguments)
    model.compile(optimizer)
    return model


def test_standard_callbacks_work_together_and_keep_the_tuned_path(tmp_path):
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.EarlyStopping(patience=2, min_delta=100, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras"),
        keras.callbacks.TensorBoard(tmp_path / "board"),
        keras.callbacks.ReduceLROnPlateau(patience=1, min_delta=100),
        keras.callbacks.BackupAndRestore(tmp_path / "backup"),
        RefreshTargets(1),
    ]
    assert not any(needs_every_batch(callback, "train") for callback in callbacks)
    model = fresh()
    history = model.fit(X, Y, epochs=9, validation_split=0.2, callbacks=callbacks).history
    assert len(history["val_loss"]) == 3
    assert history["learning_rate"][2] == pytest.approx(history["learning_rate"][0] / 10)
    best = keras.saving.load_model(tmp_path / "1.keras")
    np.testing.assert_array_equal(best.encode(X), model.encode(X))
    assert {"problematic", "val_prototype_loss"} < set(pd.read_csv(tmp_path / "log.csv"))
    (events,) = (tmp_path / "board" / "validation").iterdir()
    records = tf.compat.v1.train.summary_iterator(str(events))
    assert "epoch_loss" in {value.tag for record in records for value in record.summary.value}


def test_a_batch_callback_hears_of_every_batch_and_can_stop_training():
    heard, model = [], fresh()

    def listen(batch, logs):
        heard.append((batch, int(model.optimizer.iterations)))
        model.stop_training = len(heard) == 11

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=listen)
    model.fit(X, Y, batch_size=10, epochs=5, verbose=0, callbacks=[callback])
    assert heard == [(step % 9, step + 1) for step in range(11)]


def test_validation_split_is_stratified_and_teaches_the_scaling_nothing():
    x = X.copy()
    x[:, 0] = np.arange(90)
    model = fresh()
    model.fit(x, Y, validation_split=0.8, verbose=0)
    assert model.classes_.tolist() == ["cat", "dog", "eel"]
    assert model.scaling.rows_seen.numpy() == 18
    before = model.scaling.get_weights()
    model.fit(x * 50, Y, verbose=0)
    np.testing.assert_equal(model.scaling.get_weights(), before)


def test_class_weights_are_keyed_by_label_and_multiply_sample_weights():
    by_class, by_row = fresh(), fresh()
    by_class.fit(X, Y, class_weight={"dog": 5.0}, sample_weight=np.full(90, 2.0), verbose=0)
    history = by_row.fit(X, Y, sample_weight=np.where(Y == "dog", 10.0, 2.0), verbose=0).history
    np.testing.assert_array_equal(by_class.encode(X), by_row.encode(X))
    assert history["loss"][0] > 2 * by_row.evaluate(X, Y, verbose=0)[0]


def test_the_logged_terms_match_their_formulas():
    sparsity = aezoo.layers.KLSparsity(0.1, 0.5)
    shift = aezoo.shifts.ToCenter(0.5)
    model = aezoo.DiscriminantAutoencoder(2, (8,), weight_decay=0.1, sparsity=sparsity, shift=shift)
    model.compile(metrics=["mse"])
    y = np.where(np.arange(90) % 5, Y, None)
    model.adapt(X, y)
    logs = model.evaluate(X, y, batch_size=90, verbose=0, return_dict=True)
    clean, codes = (X - X.mean(axis=0)) / X.std(axis=0), model.encode(X)
    rebuilt = np.asarray(model.decoder_network(codes))
    indices = aezoo.labels.to_indices(y, model.classes_)
    kernels = [w.numpy() for w in model.trainable_weights if w.name == "kernel"]
    squares = np.square(codes[:, None] - model.prototypes.points.numpy()).sum(axis=2)
    logs_of = log_softmax(-10 * np.log1p(squares / 20), axis=1)
    expected = {
        "reconstruction_loss": ((rebuilt - shift(clean, y)) ** 2).mean(),
        "prototype_loss": model.prototype_weight
        * -(
            (0.95 * logs_of[np.arange(90), indices] + 0.05 * logs_of.mean(1)) * (indices >= 0)
        ).mean(),
        "sparsity_loss": 0.5 * aezoo.losses.kl_sparsity(codes, 0.1),
        "weight_decay_loss": 0.05 * sum((kernel**2).sum() for kernel in kernels),
    }
    expected |= {"loss": sum(expected.values()), "mse": ((rebuilt - clean) ** 2).mean()}
    assert logs == pytest.approx({name: float(value) for name, value in expected.items()}, rel=1e-4)


def test_a_plain_autoencoder_takes_explicit_targets():
    model = aezoo.Autoencoder(4, (), noise=None, seed=0)
    model.compile(keras.optimizers.Adam(0.05))
    model.fit(X, X[:, ::-1], epochs=60, verbose=0)
    np.testing.assert_allclose(model.predict(X, verbose=0), X[:, ::-1], atol=0.5)


def test_training_batch_by_batch():
    model = fresh(keras.optimizers.Adam(0.05))
    model.adapt(X, Y)
    before = model.test_on_batch(X, Y)[0]
    for start in range(9):
        model.train_on_batch(X[start::3], Y[start::3])
    assert model.test_on_batch(X, Y)[0] < before / 2


def test_weights_on_images_with_a_custom_loss_and_weighted_metrics():
    def worst_pixel(y_true, y_pred):
        return keras.ops.max(keras.ops.abs(y_true - y_pred), axis=(1, 2))

    x = np.random.default_rng(0).integers(0, 256, (6, 8, 8), dtype="uint8")
    model = aezoo.Autoencoder(2, (), seed=0)
    model.compile(loss=worst_pixel, weighted_metrics=["mae"])
    model.adapt(x)
    weighted = model.evaluate(x, sample_weight=[6, 0, 0, 0, 0, 0], verbose=0)
    assert weighted == pytest.approx(model.evaluate(x[:1], verbose=0), rel=1e-5)


@pytest.mark.parametrize("optimizer", [keras.optimizers.SGD(1e3), keras.optimizers.Adam(1e4)])
def test_divergence_is_an_error_before_any_checkpoint(optimizer, tmp_path):
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "last.keras")
    with pytest.raises(aezoo.DivergenceError, match="Lower the learning rate"):
        fresh(optimizer).fit(X, Y, batch_size=8, epochs=3, verbose=0, callbacks=[checkpoint])
    assert not list(tmp_path.iterdir())


def with_value(x, value):
    x = x.astype("float64")
    x[7, 1] = value
    return x


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"x": with_value(X, np.inf)}, r"x\[7, 1\] is inf"),
        ({"x": with_value(X, np.inf), "validation_split": 0.3}, r"x\[7, 1\] is inf"),
        ({"x": with_value(X, 1e300)}, "fit in float32"),
        ({"x": with_value(X.reshape(90, 2, 2), np.nan)}, "NaN is allowed in tables only"),
        ({"y": Y[:-1]}, "x has 90 rows, but y has 89"),
        ({"x": X[:0], "y": Y[:0]}, "no rows"),
        ({"x": X[:, 0]}, "one row per sample"),
        ({"x": X.astype(str)}, "real numbers"),
        ({"x": np.zeros((90, 3, 8, 8))}, "channels first"),
        ({"y": np.zeros(90)}, "only one class"),
        ({"y": None}, "no labels"),
        ({"y": X[:, 0]}, "continuous"),
        ({"sample_weight": -np.ones(90)}, "sample_weight"),
        ({"class_weight": {"cow": 2}}, "'cow' is not one of the model's classes"),
        ({"validation_data": (X[:, :3], Y)}, "validation x has 3 features"),
        ({"validation_data": (X, np.arange(90) % 3)}, "None of these labels"),
        ({"x": tf.data.Dataset.from_tensors({"image": X}), "y": None}, "as_supervised"),
        ({"x": iter([(X, Y)]), "y": None}, "read only once"),
        ({"x": tf.data.Dataset.from_tensor_slices((X, Y)), "y": None}, r"\.batch"),
        ({"x": tf.data.Dataset.from_tensors((X, Y)).repeat(), "y": None}, "steps_per_epoch"),
        ({"x": tf.data.Dataset.from_tensors((X, Y)).take(0), "y": None}, "no rows"),
    ],
)
def test_bad_input_is_refused_before_any_step(arguments, cause):
    model = fresh()
    with pytest.raises(ValueError, match=cause):
        model.fit(**{"x": X, "y": Y, **arguments}, verbose=0)
    assert model.optimizer.iterations.numpy() == 0


def test_bad_input_to_a_trained_model():
    model = fresh()
    with pytest.raises(ValueError, match="not been trained"):
        model.encode(X)
    model.adapt(X, Y)
    with pytest.raises(ValueError, match="x has 3 features, but the model was trained on 4"):
        model.encode(X[:, :3])
    with pytest.raises(ValueError, match=r"x\[7, 1\] is -inf"):
        model.encode(with_value(X, -np.inf))
    with pytest.raises(ValueError, match="'cow' is not one of the model's classes"):
        model.fit(X, np.where(Y == "cat", "cow", Y))


def test_a_dropped_model_frees_its_graphs():
    def graphs_after_a_fit():
        fresh().fit(X, Y, verbose=0)
        gc.collect()
        return sum(issubclass(type(thing), tf.Graph) for thing in gc.get_objects())

    assert graphs_after_a_fit() >= graphs_after_a_fit()
