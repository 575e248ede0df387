import keras
import numpy as np
import pytest
from sklearn.datasets import load_digits

import aezoo
from aezoo.presets import load_preset, preset_names
from aezoo.training import FeatureExtractor, code_table, evaluate, load_run, train

DIGITS = load_digits()
X, Y = DIGITS.images[:200].astype("uint8"), DIGITS.target[:200]


def brief(name):
    settings = load_preset(name)
    for stage in (settings.get("pretraining", {}), settings.get("classifier", {})):
        stage["epochs"] = 2
    return {**settings, "epochs": 3}


class Stages(keras.callbacks.Callback):
    def __init__(self):
        self.seen = []

    def on_train_begin(self, logs=None):
        self.seen.append((type(self.model).__name__, self.params["epochs"]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("yin-dbn", [("RBM", 3), ("Classifier", 2)]),
        ("bidirectional-faces", [("Association", 2)] * 3 + [("Classifier", 2)]),
        ("dbn", [("RBM", 2)] * 3 + [("Autoencoder", 3)]),
        ("stacked", [("Autoencoder", 2)] * 3 + [("Autoencoder", 3)]),
        ("deepened", [("Autoencoder", 2)] * 4 + [("Autoencoder", 3)]),
    ],
)
def test_a_preset_runs_its_stages_through_the_main_job(name, expected, tmp_path):
    stages = Stages()
    run = train((X, Y), tmp_path / "run", preset=brief(name), progress=stages)
    assert stages.seen[:-1] == expected  # the last is the continuation
    np.testing.assert_array_equal(load_run(run.path).encode(X), run.model.encode(X))
    assert "knn" in run.metrics["test"]


def test_a_papers_refreshes_keep_their_places_in_fewer_epochs():
    settings = {"epochs": 8000, "refresh": {"unshifted_epochs": 4000, "at": [5000, 6500]}}
    assert FeatureExtractor(preset=settings, epochs=16).fit(X[:40], Y[:40]).refreshes_ == [
        8,
        10,
        13,
    ]


def test_a_retrained_run_keeps_the_settings_of_its_network(tmp_path):
    settings = {"class": "RBM", "model": {"gibbs_steps": 2}, "epochs": 2}
    first = train(X, tmp_path / "first", preset=settings)
    second = load_preset(train(X, tmp_path / "second", from_run=first.path, epochs=2).path)
    assert (second["class"], second["model"]["gibbs_steps"]) == ("RBM", 2)


def test_the_command_line_lists_presets_and_trains_from_a_file_and_from_a_run(
    tmp_path, monkeypatch, command_line
):
    monkeypatch.chdir(tmp_path)
    listed = command_line("presets").out
    assert all(f"{name}\n" in listed for name in preset_names())
    assert "Source: Yin, Tang and Zhang 2016" in listed and "leaves to us: model.sparsity" in listed
    (tmp_path / "mine.json").write_text(command_line("presets", "yin-correntropy").out)
    np.savez(tmp_path / "digits.npz", x=X, y=Y)
    command_line("train", "digits.npz", "--preset", "mine.json", "--epochs", "4", "--out", "first")

    first = load_run(tmp_path / "first")
    assert isinstance(aezoo.Classifier.from_preset(first.path), aezoo.Classifier)
    second = train(tmp_path / "digits.npz", tmp_path / "second", preset=first.path)
    np.testing.assert_allclose(second.encode(X), first.encode(X), atol=1e-4)

    new = first.read((DIGITS.images[200:300].astype("uint8"), DIGITS.target[200:300]))
    assert "reconstruction_error" not in evaluate(first, new, quick=True).scores
    assert set(code_table(first.model, new, classify=True)["class"]) <= set(range(10))
    with pytest.raises(ValueError, match="no decoder"):
        code_table(first.model, new, novelty=True)
    with pytest.raises(ValueError, match="ended in a classifier"):
        train(new, tmp_path / "third", from_run=first.path)


@pytest.mark.parametrize(
    ("arguments", "y", "message"),
    [
        ({"preset": "yin-mnist"}, None, "ends in a classifier, which needs labels"),
        ({"preset": "convolutional", "code_dim": 4}, Y, "set the size of the code"),
        ({"preset": {"pretraining": {"method": "bidirectional"}}}, Y, "needs a `classifier`"),
        ({"preset": {"pretraining": {}}}, Y, "`pretraining.method` must be one of"),
        ({"preset": {"refresh": {"evry": 2}}}, Y, "evry"),
        ({"preset": {"refresh": {"every": "5"}}}, Y, "`refresh` must be a whole number"),
    ],
)
def test_refusals(arguments, y, message):
    with pytest.raises(ValueError, match=message):
        FeatureExtractor(**arguments).fit(X, y)
