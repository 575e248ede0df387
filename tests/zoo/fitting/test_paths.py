"""The tuned path against the plain one, against stock Keras, and across forms of data."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import aezoo
from aezoo.fitting import feeds, prepared, survey, tuned
from aezoo.training import RefreshTargets

generator = np.random.default_rng(0)
Y = np.arange(90) % 3
X = (generator.normal(size=(90, 6)) + Y[:, None]).astype("float32")
WEIGHTS = generator.uniform(0.5, 2, 90).astype("float32")


def trained(*data, optimizer=None, tuned=True, shift="auto", mode="codes", metrics=("mae",), **fit):
    """Without metrics, the traced loop is shared between models."""
    model = aezoo.DiscriminantAutoencoder(3, (8,), noise=None, shift=shift, seed=0)
    model.compile(optimizer, metrics=metrics and list(metrics), tuned=tuned)
    refresh = RefreshTargets(2, mode=mode)
    history = model.fit(
        *data, batch_size=16, epochs=4, shuffle=False, verbose=0, callbacks=[refresh], **fit
    )
    return model, history.history


def assert_same(first, second):
    np.testing.assert_allclose(first[0].encode(X), second[0].encode(X), atol=1e-4)
    assert first[0].optimizer.iterations.numpy() == second[0].optimizer.iterations.numpy()
    assert first[1].keys() == second[1].keys()
    for name, values in first[1].items():
        np.testing.assert_allclose(values, second[1][name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: None,
        lambda: keras.optimizers.AdamW(0.01, weight_decay=0.1, clipnorm=0.5, use_ema=True),
        lambda: keras.optimizers.Adam(0.01, gradient_accumulation_steps=2),
        lambda: keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.1, 5, 0.5), 0.9),
    ],
)
def test_the_tuned_path_agrees_with_the_plain_one(optimizer):
    options = {"sample_weight": WEIGHTS, "validation_split": 0.2}
    assert_same(*(trained(X, Y, optimizer=optimizer(), tuned=t, **options) for t in (True, False)))


@pytest.mark.parametrize("small_step", [0, np.inf])
def test_the_tuned_path_agrees_with_stock_keras(small_step, monkeypatch):
    monkeypatch.setattr(tuned, "_SMALL_STEP", small_step)
    model = aezoo.Autoencoder(
        4, (), code_activation="sigmoid", output_activation="sigmoid", noise=None
    )
    model.adapt(X)
    stock = keras.Sequential(
        [keras.Input((6,)), *(keras.layers.Dense(n, "sigmoid") for n in (4, 6))]
    )
    stock.set_weights([weight.numpy() for weight in model.trainable_weights])
    unit = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    losses = []
    for network, x in ((model, X), (stock, unit)):
        network.compile(keras.optimizers.Adam(0.01), "mse")
        options = {"sample_weight": WEIGHTS, "shuffle": False, "verbose": 0}
        losses.append(network.fit(x, x, 16, 20, **options).history["loss"])
    np.testing.assert_allclose(*losses, rtol=1e-4)
    for ours, theirs in zip(model.trainable_weights, stock.trainable_weights, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"shift": aezoo.shifts.ToCenter(centers=2)},
        {"shift": aezoo.shifts.ToNeighbors() + aezoo.shifts.AwayFromRivals(0.2), "metrics": None},
        {"shift": aezoo.shifts.ToBetterNeighbor(only_problematic=True), "mode": "thesis"},
    ],
)
def test_a_prefetched_stream_in_many_blocks_trains_as_the_arrays_do(options, monkeypatch):
    monkeypatch.setattr(feeds, "BLOCK_VALUES", 150)
    stream = tf.data.Dataset.from_tensor_slices((X, Y, WEIGHTS)).batch(16).cache().prefetch(9)
    assert_same(trained(stream, **options), trained(X, Y, sample_weight=WEIGHTS, **options))


def test_a_bounded_sample_of_sorted_data_holds_every_class_and_serves_all_forms(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 64)
    monkeypatch.setattr(prepared, "BLOCK_VALUES", 10)
    y = np.append(np.repeat([0, 1], [45, 44]), 2)
    resident = trained(X, y)
    assert resident[0].classes_.tolist() == [0, 1, 2]
    assert not resident[0].novelty(X).outside_range.any()
    assert_same(resident, trained(tf.data.Dataset.from_tensor_slices((X, y)).batch(16)))
    monkeypatch.setenv("AEZOO_MEMORY_MB", "0")
    assert_same(resident, trained(X, y))


def test_steps_per_epoch_is_exact_and_goes_on_where_it_ended():
    endless = tf.data.Dataset.from_tensor_slices((X[:80], Y[:80])).batch(16).repeat()
    arrays = trained(X[:80], Y[:80], steps_per_epoch=5, metrics=None)
    assert_same(trained(endless, steps_per_epoch=5, metrics=None), arrays)
    three = {"steps_per_epoch": 3, "metrics": None}
    finite = trained(endless.take(5), shift=aezoo.shifts.ToCenter(), **three)
    assert finite[0].optimizer.iterations.numpy() == 12
    again = trained(X[:80], Y[:80], shift=aezoo.shifts.ToCenter(), **three)
    np.testing.assert_allclose(finite[1]["loss"], again[1]["loss"], atol=1e-5)


def test_a_pydataset_is_read_like_a_tf_dataset():
    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return 6

        def __getitem__(self, index):
            return X[16 * index :][:16], Y[16 * index :][:16]

    assert_same(trained(Batches(), metrics=None), trained(X, Y, metrics=None))


def test_a_subclass_that_resets_its_metrics_is_asked_in_every_epoch():
    calls = []

    class Counting(aezoo.Autoencoder):
        def reset_metrics(self):
            calls.append(1)
            super().reset_metrics()

    model = Counting(2, (), seed=0)
    model.compile()
    model.fit(X, epochs=3, verbose=0)
    assert len(calls) == 3
