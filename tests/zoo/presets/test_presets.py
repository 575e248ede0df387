import json
from functools import reduce
from pathlib import Path

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aezoo
from aezoo.presets import load_preset, preset_names

STORED = Path(__file__).parents[2] / "stored" / "format-1" / "table"


@pytest.mark.parametrize("name", preset_names())
def test_each_preset_is_valid_and_says_where_it_comes_from(name):
    settings = load_preset(name)
    assert load_preset(settings) == settings and settings["description"]
    assert bool(settings.get("ours")) == (settings["source"] != "aezoo")
    for key in settings.get("ours", ()):
        reduce(lambda part, step: part.get("config", part)[step], key.split(".")[:2], settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_gives_a_compiled_model(tmp_path, encoding):
    settings = {
        "description": "Für Rauschen",
        "model": {
            "hidden_units": [5],
            "noise": [{"class_name": "MaskingNoise", "config": {"rate": 0.3}}],
        },
        "loss": {"class_name": "Correntropy", "config": {"sigma": 2}},
        "optimizer": "sgd",
        "learning_rate": 0.5,
    }
    (tmp_path / "mine.json").write_text(json.dumps(settings, ensure_ascii=False), encoding)
    model = aezoo.Autoencoder.from_preset(tmp_path / "mine.json", code_dim=3)
    model.adapt(np.eye(4))
    assert (model.code_dim, model.hidden_units, model.noises[0].rate) == (3, (5,), 0.3)
    assert model.loss.sigma == 2 and isinstance(model.optimizer, keras.optimizers.SGD)
    assert model.optimizer.learning_rate.numpy() == 0.5


def test_a_run_folder_gives_its_model_or_its_settings():
    trained = aezoo.DiscriminantAutoencoder.from_preset(STORED)
    fresh = aezoo.DiscriminantAutoencoder.from_preset(STORED, load_weights=False)
    assert trained.fitted and not fresh.built and fresh.code_dim == trained.code_dim
    with pytest.raises(ValueError, match="`code_dim` is fixed"):
        aezoo.Autoencoder.from_preset(STORED, code_dim=9)


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        ("yin", "no settings file, no run folder, and none of .*yin-mnist"),
        ("yin-dbn", "Call `aezoo.RBM.from_preset`"),
        ("narx", "no autoencoder.* Call `aezoo.NARX.from_preset`"),
        ({"epoch": 3}, "'epochs'.*Received: key='epoch'"),
        ({"epochs": "3"}, "`epochs` must be a whole number"),
        ({"classifier": {"freeze": "no"}}, "`classifier.freeze` must be true or false"),
        ({"model": {"shift": {"class_name": "ToCenter", "strength": 0}}}, "`strength` can't stand"),
        ({"model": {"tied": "false"}}, "`tied` must be one of"),
        ({"class": "VAE"}, "`class` must be one of"),
        ({"model": {"code_size": 3}}, "code_size"),
        ({"model": {"noise": {"class_name": "Dropin"}}}, "'Dropin', which is none of"),
        ({"model": {"noise": {"class_name": "MaskingNoise"}}}, "`MaskingNoise`.*'rate'"),
        ({"loss": {"module": "os", "class_name": "function", "config": "getcwd"}}, "getcwd"),
        (
            {"optimizer": {"class_name": "SGD", "config": {"learning_rate": 1}}},
            "beside `optimizer`",
        ),
    ],
)
def test_refusals(preset, message):
    with pytest.raises(ValueError, match=message):
        aezoo.DiscriminantAutoencoder.from_preset(preset)


def test_a_file_that_is_not_json_is_named_with_the_line(tmp_path):
    (tmp_path / "mine.json").write_text('{\n"epochs": 3,\n}')
    with pytest.raises(ValueError, match=r"mine\.json can't be read .* line [23]"):
        load_preset(tmp_path / "mine.json")
    (tmp_path / "mine.json").write_text('{"epochs": 3, "epochs": 4}')
    with pytest.raises(ValueError, match="`epochs` is given twice"):
        load_preset(tmp_path / "mine.json")


def test_a_dictionary_may_hold_objects_and_a_classifier_takes_its_own_arguments():
    settings = {"model": {"hidden_units": (np.int64(5),), "noise": aezoo.layers.MaskingNoise(0.1)}}
    model = aezoo.Classifier.from_preset(
        json.loads(json.dumps(load_preset(settings))), hidden_units=[7]
    )
    model.adapt(np.eye(4), [0, 1, 0, 1])
    assert (model.hidden_units, model.encoder_network.layers[0].units, model.noises[0].rate) == (
        (7,),
        5,
        0.1,
    )


words = st.sampled_from(
    ["model", "loss", "optimizer", "class_name", "config", "noise", "SGD", "module"]
)
atoms = st.none() | st.booleans() | st.integers(-2, 9) | words
trees = st.recursive(
    atoms, lambda t: st.lists(t, max_size=2) | st.dictionaries(words, t, max_size=2)
)


@given(st.dictionaries(st.sampled_from(["model", "loss", "optimizer", "epochs"]), trees))
def test_any_settings_give_a_model_or_a_value_error(settings):
    try:
        assert aezoo.Autoencoder.from_preset(settings).compiled
    except ValueError as error:
        assert str(error)
