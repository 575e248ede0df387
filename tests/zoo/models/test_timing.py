"""Sequences whose classes lie in what happens, and those whose classes lie in when it does."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aezoo
from aezoo.export import export_tflite
from aezoo.models.timing import is_untimed
from aezoo.training import FeatureExtractor, prune
from aezoo.training.findings import findings

TIME = np.arange(64)


def windows(classes_differ_in, rows=90, seed=0):
    generator, y = np.random.default_rng(seed), np.arange(rows) % 3
    pace = 0.4 + 0.5 * y[:, None] * (classes_differ_in == "pace")
    wave = np.sin(pace * TIME + generator.uniform(0, 7, (rows, 1)))
    moment = np.exp(-(((TIME - 20 - 12 * y[:, None]) / 4) ** 2))
    signal = {"pace": wave, "nothing": wave, "response": moment, "burst": 4 * wave * moment}
    return signal[classes_differ_in][..., None] + generator.normal(0, 0.5, (rows, 64, 2)), y


def is_pooled(model):
    return any("global_average" in layer.name for layer in model.encoder_network.layers)


@given(st.sampled_from(["pace", "nothing", "response", "burst"]), st.integers(0, 99))
def test_only_a_difference_in_pace_is_untimed_in_any_units(difference, seed):
    x, y = windows(difference, seed=seed)
    assert is_untimed(x * [1e-6, 1e6] + [0, 1e9], y) == (difference == "pace")


def test_a_few_timed_classes_among_others_keep_the_timing():
    y = np.arange(360) % 9
    x = np.sin((0.3 + 0.3 * np.minimum(y, 7))[:, None] * TIME + 7.0 * np.arange(360)[:, None])
    x += 3 * (y[:, None] > 6) * (y[:, None] == TIME // 4)
    assert is_untimed(x[y < 8], y[y < 8]) and not is_untimed(x, y)


@pytest.mark.parametrize(
    "x, y",
    [
        (np.ones((9, 40, 2)), np.arange(9) % 2),
        (windows("pace", 2)[0], np.arange(2)),
        (windows("pace", 9)[0], np.zeros(9, int)),
        (windows("pace", 9)[0][:, :1], np.arange(9) % 2),
    ],
)
def test_without_evidence_the_timing_is_kept(x, y):
    assert not is_untimed(x, y)


@pytest.mark.parametrize(
    "difference, arguments",
    [
        ("response", {}),
        ("pace", {"global_pooling": False}),
        ("pace", {"tied": True}),
        ("pace", {"filters": ()}),
        ("pace", {"filters": (4,), "hidden_units": ()}),
    ],
)
def test_no_pooling_where_the_data_or_the_arguments_say_otherwise(difference, arguments):
    model = aezoo.DiscriminantAutoencoder(4, **arguments)
    model.adapt(*windows(difference))
    assert not is_pooled(model) and type(model.noises[0]) is aezoo.layers.AdditiveGaussianNoise


def test_a_few_windows_teach_every_phase_and_the_model_moves_whole(tmp_path):
    (x, y), (new, truth) = windows("pace", 18), windows("pace", seed=1)
    model = FeatureExtractor(6, random_state=0).fit(x, y).model_
    assert is_pooled(model) and type(model.noises[0]) is aezoo.layers.TimeShiftNoise
    assert "averages over time" in next(findings(model, {}))
    assert (model.classify(new) == truth).mean() > 0.95
    assert export_tflite(model, tmp_path / "encoder.tflite", "int8-only", x).error < 0.05
    pruned = prune(model, x, y, validation_data=(new, truth), amounts=[0.25], epochs=1).trials[-1]
    assert is_pooled(pruned.model) and pruned.error < 0.1

    model.save_weights(tmp_path / "model.weights.h5")
    plain = aezoo.DiscriminantAutoencoder(6)
    plain.build((None, 64, 2))
    with pytest.raises(ValueError, match="global_pooling=True"):
        plain.load_weights(tmp_path / "model.weights.h5")
    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(again.encode(new), model.encode(new), atol=1e-5)
