import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.datasets import load_digits

import aezoo
from aezoo.fitting.targets import Targets
from aezoo.shifts import Samples, ToCenter, ToNeighbors
from aezoo.training import RefreshTargets

Y = np.arange(60) % 2
X = (np.random.default_rng(0).normal(size=(60, 5)) + 0.7 * Y[:, None]).astype("float32")
CLEAN = (X - X.mean(axis=0)) / X.std(axis=0)


def frozen(shift, loss="mse", **compile_arguments):
    """Its weights never move, so a batch's loss shows which targets it had."""
    model = aezoo.DiscriminantAutoencoder(
        2, (8,), noise=None, shift=shift, prototype_weight=0, seed=0
    )
    model.compile(keras.optimizers.SGD(0.0), loss, **compile_arguments)
    return model


def outputs(model):
    codes = model.encode(X)
    return codes, np.asarray(model.decoder_network(codes))


def shifted(shift, values, positions):
    samples = Samples(values, positions, Y)
    state = shift.prepare(samples)
    return values + shift.offsets(samples, state), shift.problematic(samples, state)


@pytest.mark.parametrize(
    "mode, tuned, stream",
    [
        ("codes", True, False),
        ("codes", True, True),
        ("reconstructions", False, False),
        ("thesis", True, False),
    ],
)
def test_the_very_next_step_trains_on_the_new_targets(mode, tuned, stream):
    shift, firsts = ToNeighbors(0.8, k=3), []
    model = frozen(shift, tuned=tuned)
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: batch or firsts.append(logs["loss"])
    )
    data = [tf.data.Dataset.from_tensor_slices((X, Y)).batch(10).prefetch(20)] if stream else [X, Y]
    callbacks = [RefreshTargets(every=2, mode=mode), watch]
    history = model.fit(
        *data, batch_size=10, epochs=3, shuffle=False, verbose=0, callbacks=callbacks
    )
    codes, rebuilt = outputs(model)
    old = shifted(shift, CLEAN, CLEAN)
    new = shifted(
        shift, rebuilt if mode == "thesis" else CLEAN, codes if mode == "codes" else rebuilt
    )
    expected = [((rebuilt - targets)[:10] ** 2).mean() for targets, _ in (old, old, new)]
    assert abs(expected[2] - expected[1]) > 0.01
    assert firsts == pytest.approx(expected, rel=1e-3)
    assert history.history["problematic"] == pytest.approx([p.mean() for _, p in (old, old, new)])


def test_a_traced_encoder_also_keeps_the_weights_of_the_refresh(monkeypatch):
    monkeypatch.setattr("aezoo.fitting.targets._TRACED_VALUES", 0)
    shift = ToNeighbors(0.8, k=3)
    model, targets = frozen(shift), Targets(shift, CLEAN, Y, seed=0)
    model.adapt(X, Y)
    expected, _ = shifted(shift, CLEAN, model.encode(X))
    targets.refresh(model, "codes", 1, problematic_only=False, infer_labels=False)
    model.encoder_network.set_weights([0 * w for w in model.encoder_network.get_weights()])
    np.testing.assert_allclose(targets(CLEAN[:20], Y[:20])["target"], expected[:20], atol=1e-5)


def test_without_the_callback_targets_are_shifted_once():
    model = frozen(ToNeighbors(0.8))
    losses = model.fit(X, Y, epochs=3, verbose=0).history["loss"]
    expected = ((outputs(model)[1] - ToNeighbors(0.8)(CLEAN, Y)) ** 2).mean()
    assert losses == pytest.approx([expected] * 3, rel=1e-4)


def test_the_second_schedule_reconstructs_first_and_then_trains_on_problematic_samples_alone():
    shift = ToCenter(0.8)
    model = frozen(shift)
    refresh = RefreshTargets(unshifted_epochs=2, mode="thesis", problematic_only=True)
    history = model.fit(X, Y, batch_size=4, epochs=3, verbose=0, callbacks=[refresh]).history
    rebuilt = outputs(model)[1]
    targets, problematic = shifted(shift, rebuilt, rebuilt)
    plain, late = ((rebuilt - CLEAN) ** 2).mean(), ((rebuilt - targets)[problematic] ** 2).mean()
    assert history["loss"] == pytest.approx([plain, plain, late], rel=1e-3)
    assert model.optimizer.iterations.numpy() == 2 * 15 + np.ceil(problematic.sum() / 4)


def test_with_no_problematic_samples_there_is_nothing_to_train_on():
    model = frozen(ToCenter(rule="far_from_center", threshold=1e6))
    history = model.fit(
        X, Y, epochs=2, verbose=0, callbacks=[RefreshTargets(1, problematic_only=True)]
    )
    assert history.history["problematic"] == [0, 0]
    assert model.optimizer.iterations.numpy() == 2


def test_when_refreshes_fall_and_that_val_loss_ignores_them():
    model = frozen(ToNeighbors(), aezoo.losses.Correntropy())
    for arguments, initial_epoch, expected in [
        ({"every": 3}, 0, [3, 6]),
        ({"every": [1, 5]}, 0, [1, 5]),
        ({"every": 3, "at": [2], "mode": "thesis"}, 0, [2, 3, 6]),
        ({"every": 3, "unshifted_epochs": 2}, 0, [2, 5]),
        ({"every": 3}, 4, [4, 6]),
    ]:
        refresh = RefreshTargets(**arguments)
        options = {"validation_data": (X[:20], Y[:20]), "initial_epoch": initial_epoch}
        history = model.fit(X, Y, epochs=8, verbose=0, callbacks=[refresh], **options).history
        assert refresh.refreshed_at == expected
        assert set(history["val_loss"]) == {model.evaluate(X[:20], Y[:20], verbose=0)}


def test_the_default_does_not_drift_where_the_thesis_does():
    x, y = load_digits(return_X_y=True)
    explained = {}
    for mode in (None, "codes", "thesis"):
        model = aezoo.DiscriminantAutoencoder(16, (64,), shift=ToCenter(0.2), seed=0)
        model.compile()
        callbacks = [RefreshTargets(2, mode=mode)] if mode else []
        model.fit(x, y, batch_size=64, epochs=20, verbose=0, callbacks=callbacks)
        explained[mode] = (
            1 - ((model.decode(model.encode(x)) - x) ** 2).mean() / x.var(axis=0).mean()
        )
    assert explained["codes"] == pytest.approx(explained[None], abs=0.01)
    assert explained["thesis"] < explained["codes"] - 0.1


def test_a_model_without_targets_is_named():
    model = aezoo.Autoencoder(2, name="plain")
    model.compile()
    with pytest.raises(ValueError, match="'plain' has no targets to refresh"):
        model.fit(X, callbacks=[RefreshTargets(1)])
