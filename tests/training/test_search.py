import numpy as np
import pytest
from sklearn.datasets import load_wine

from aezoo import DiscriminantAutoencoder
from aezoo.presets.building import build_model
from aezoo.training import FeatureExtractor, search, train


def searched(settings, accuracy):
    def hits(tried):
        return np.arange(400) < 400 * accuracy(tried.get("learning_rate"))

    return search.search(settings, "image", (28, 28), 0.01, hits, seed=0)


def test_a_clear_gain_is_taken_and_stated_settings_stay():
    stated = {"model": {"prototype_weight": 7}}
    best, trials = searched(stated, lambda rate: 0.5 if rate is None else 0.9 - 10 * rate)
    assert len(trials) == search.TRIALS and trials[0]["settings"] == stated
    assert best["learning_rate"] == min(t["settings"]["learning_rate"] for t in trials[1:])
    assert best["model"]["prototype_weight"] == 7 and "noise" in best["model"]


def test_what_is_tried_for_sequences_can_be_built():
    def hits(tried):
        model = build_model(tried, DiscriminantAutoencoder, True)
        return np.arange(40) < max((getattr(n, "steps", 0) for n in model._given.noises), default=0)

    best, _ = search.search({}, "sequence", (240, 3), 0.01, hits, seed=0)
    assert 15 < best["model"]["noise"][0]["config"]["steps"] <= 30


def test_a_gain_within_the_noise_is_not():
    def hits(tried):
        return np.arange(400) < 201 if tried else np.arange(400) >= 200

    assert search.search({}, "table", (5,), 0.01, hits, seed=0)[0] == {}


def test_the_efforts_through_the_main_job(tmp_path, monkeypatch, shallow):
    monkeypatch.setattr(search, "TRIALS", 3)
    x, y = load_wine(return_X_y=True)
    assert FeatureExtractor(2, effort="fast", preset=shallow).fit(x, y).plan_.epochs == 38
    run = train((x, y), tmp_path / "run", 2, effort="best", preset={**shallow, "epochs": 30})
    assert run.manifest["settings"]["epochs"] == 60
    assert [trial["accuracy"] > 0.8 for trial in run.metrics["trials"]] == [True] * 3
    with pytest.raises(ValueError, match="`effort` must be one of"):
        train((x, y), tmp_path / "other", effort="max")


def test_effort_scales_a_presets_epochs_and_searches_only_what_is_open():
    settled = {"class": "Autoencoder", "learning_rate": 0.01, "epochs": 2}
    extractor = FeatureExtractor(preset=settled, effort="best").fit(*load_wine(return_X_y=True))
    assert (extractor.plan_.epochs, extractor.trials_) == (4, [])
