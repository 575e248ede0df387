"""`StopWhen` and `best_of_restarts`."""

import keras
import numpy as np
import pytest

import aezoo
from aezoo.training import (
    StopWhen,
    best_of_restarts,
    fit_bayesian_regularization,
    fit_levenberg_marquardt,
)

X = np.random.default_rng(0).uniform(-1, 1, (60, 1))
Y = 2 * X + np.random.default_rng(1).normal(0, 0.1, (60, 1))


def line(start=0.0, rate=0.3):
    initializer = keras.initializers.Constant(start)
    model = keras.Sequential(
        [keras.layers.Dense(1, use_bias=False, kernel_initializer=initializer)]
    )
    model.compile(keras.optimizers.SGD(rate), "mse")
    return model


def test_each_rule_ends_a_plain_fit_at_the_first_epoch_where_it_holds():
    model = line()

    def run(stop):
        model.build((None, 1))
        model.set_weights([np.zeros((1, 1))])
        history = model.fit(X, Y, 60, 100, 0, [stop]).history
        return stop.reason, np.array(history.get("gradient_norm", history["loss"]))

    reason, losses = run(StopWhen(goal=0.05))
    assert reason == "goal" and losses[-1] <= 0.05 < losses[-2]
    reason, losses = run(StopWhen(stall=0.01, patience=3, goal=0))
    gains = 1 - losses[3:] / losses[:-3]
    assert reason == "stall" and gains[-1] <= 0.01 < gains[:-1].min()
    reason, norms = run(StopWhen(gradient_norm=0.01, data=(X, Y)))
    assert reason == "gradient_norm" and norms[-1] <= 0.01 < norms[-2]
    assert norms[-1] == pytest.approx(abs(np.mean(2 * (model(X) - Y) * X)), 1e-3)
    with pytest.raises(ValueError, match=r"data=\(x, y\)"):
        run(StopWhen(gradient_norm=0.01))
    with pytest.raises(ValueError, match="one of the logged values, loss"):
        run(StopWhen(0.1, monitor="mae"))
    with pytest.raises(ValueError, match="`val_loss` was never logged"):
        model.fit(X, Y, verbose=0, callbacks=[StopWhen(0.1, monitor="val_loss")])


def test_an_accuracy_must_rise_to_its_goal():
    model, stop = aezoo.MLP((), coding="binary", seed=0), StopWhen(0.99, monitor="accuracy")
    model.compile(metrics=["accuracy"])
    history = fit_levenberg_marquardt(model, X, X[:, 0] > 0.7, callbacks=[stop], verbose=0).history
    assert stop.reason == "goal" and history["accuracy"][-1] >= 0.99 > history["accuracy"][-2]


def test_restarts_choose_on_the_last_rows_and_pass_over_a_start_that_diverges():
    y = np.concatenate([Y[:45], -Y[45:]])
    starts = iter([line(2.0, 0.0), line(1.0, 1e30), line(-2.0, 0.0)])
    best = best_of_restarts(
        lambda _: next(starts), X, y, 3, validation_split=0.25, epochs=2, verbose=0
    )
    assert best.model.get_weights()[0] == -2 and best.history is best.model.history
    assert best.losses[0] > 1 and not np.isfinite(best.losses[1])
    assert best.losses[2] == pytest.approx(np.mean((-2 * X[45:] - y[45:]) ** 2), 1e-4)


def test_every_start_gets_the_same_rows_and_callbacks_of_its_own(tmp_path):
    models, stop = [], keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)

    def make(seed):
        models.append(aezoo.MLP([8], seed=seed))
        return models[-1]

    keep = keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True)
    options = {"fit": fit_levenberg_marquardt, "callbacks": [stop, keep], "verbose": 0}
    best = best_of_restarts(make, X, Y, 3, validation_split=0.4, **options)
    assert len({model.scaling.variance.numpy().item() for model in models}) == 1
    assert best.losses == pytest.approx([min(m.history.history["val_loss"]) for m in models], 1e-4)
    assert len(set(best.losses)) == 3 and best.model is models[np.argmin(best.losses)]
    np.testing.assert_array_equal(keras.saving.load_model(keep.filepath)(X), best.model(X))
    with pytest.raises(TypeError, match="function from a seed"):
        best_of_restarts(models[0], X, Y)


def test_without_validation_rows_the_evidence_chooses():
    models = [aezoo.MLP(units, seed=0, log=log) for units, log in (([], [0]), ([], None))]
    starts = iter(models)
    options = {"fit": fit_bayesian_regularization, "validation_split": 0, "verbose": 0}
    best = best_of_restarts(lambda _: next(starts), X, Y, 2, **options)
    assert best.losses == [-model.history.history["log_evidence"][-1] for model in models]
    assert best.model is models[1]
