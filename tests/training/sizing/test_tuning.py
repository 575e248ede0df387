from types import SimpleNamespace

import numpy as np
import pytest

import aezoo
from aezoo.training import FeatureExtractor, tune
from aezoo.training.sizing import Sizes, Sizing, Trial, Tuning, tuning


def trial(method, units, error, code_dim=4):
    return Trial(method, Sizes((), (units,), code_dim), units, error, 0.01, None)


@pytest.mark.parametrize(
    ("others", "anew", "chosen"),
    [
        ([("pruned", 32, 0.1), ("pruned", 16, 0.1), ("pruned", 8, 0.2)], {16: 0.2, 32: 0.1}, 32),
        ([("grown", 128, 0.05), ("grown", 256, 0.095)], {128: 0.06}, 128),
        ([("grown", 128, 0.05)], {128: 0.1}, 64),
    ],
)
def test_a_pruned_or_grown_size_counts_only_once_it_is_trained_anew(others, anew, chosen):
    trials = [trial("anew", 64, 0.1), *(trial(*other) for other in others)]

    def train(sizes):
        trials.append(trial("anew", sizes.hidden_units[0], anew[sizes.hidden_units[0]]))

    experiment = SimpleNamespace(sizing=Sizing(trials, "error"))
    tuning._confirm(SimpleNamespace(experiment=experiment, anew=train))
    assert [each.weights for each in trials[1 + len(others) :]] == list(anew)
    assert Tuning(trials, "error").chosen.weights == chosen


def test_the_verdict_names_a_lighter_network_with_a_longer_code():
    trials = [trial("anew", 64, 0.1), trial("anew", 8, 0.105, 16), trial("anew", 4, 0.2, 32)]
    assert "a code of 16, 8 units, 8 weights" in Tuning(trials, "error").verdict
    assert "longer" not in Tuning(trials[::2], "error").verdict


def test_a_size_that_diverges_is_recorded_and_the_search_goes_on(monkeypatch, tmp_path):
    fit = FeatureExtractor.fit

    def diverging(extractor, *args, **kwargs):
        if extractor.preset["model"]["code_dim"] == 1:
            raise aezoo.DivergenceError("the loss became nan")
        return fit(extractor, *args, **kwargs)

    monkeypatch.setattr(FeatureExtractor, "fit", diverging)
    images = np.random.default_rng(0).integers(0, 255, (40, 6, 6), "uint8")
    preset = {"model": {"filters": [2], "hidden_units": []}}
    found = tune(
        images, tmp_path / "out", [1, 2], methods=["search"], trials=2, preset=preset, epochs=1
    )
    assert [each["error"] is None for each in found.summary()["trials"]] == [False, True]
    assert found.settings["model"]["code_dim"] == 2
