import keras
import numpy as np
import pandas as pd
import pytest

import aezoo

RNG = np.random.default_rng(0)
SIZE = RNG.normal(size=240)
LABELS = (SIZE > 0).astype(int)
FRAME = pd.DataFrame(
    {
        "id": np.arange(240),
        "color": RNG.choice(["red", "tan"], 240),
        "Unit price": np.exp(8 + 2 * SIZE),
        "mass": 50 + 5 * SIZE + RNG.normal(0, 0.1, 240),
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.lognormal(3, 1, 240), "D"),
    }
)
X = FRAME[["Unit price", "mass"]].to_numpy()


@pytest.fixture(scope="module")
def model():
    model = aezoo.DiscriminantAutoencoder(
        3, (), log=["unit_price"], pca=0.97, shift=None, noise=None, prototype_weight=0.01, seed=0
    )
    model.compile(aezoo.optimizers.CosineAdam(0.05))
    model.fit(FRAME, LABELS, epochs=30, verbose=0)
    return model


def test_predict_gives_the_inputs_own_columns_and_units(model):
    features, rebuilt = model.features(FRAME), model.predict(FRAME, verbose=0)
    assert model.scaled_shape == (3,) and rebuilt.shape == features.shape == (240, 4)
    assert (rebuilt[:, 0] == features[:, 0]).all()
    np.testing.assert_allclose(rebuilt[:, 1:3], features[:, 1:3], rtol=0.1)


def test_a_row_is_novel_in_the_directions_that_pca_leaves_out(model):
    row = model.features(FRAME)[np.argsort(np.abs(SIZE))[:1]]
    odd = (row * [1, np.exp(4), 1, 1] - [0, 0, 10, 0]).astype("float32")
    np.testing.assert_allclose(model.code_of(odd), model.code_of(row), atol=0.1)
    assert model.novelty_of(odd)[0] > 1 > 0.05 > model.novelty_of(row)[0]


def test_it_is_saved_whole_and_its_weights_fit_no_other_preparation(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded, features = keras.saving.load_model(tmp_path / "model.keras"), model.features(FRAME)
    assert (loaded.log, loaded.pca) == (("unit_price",), 0.97)
    assert np.array_equal(loaded(features), model(features))
    assert np.array_equal(aezoo.Classifier(loaded).code_of(features), model.code_of(features))

    other = type(model).from_config({**model.get_config(), "log": None})
    other.build_from_config(model.get_build_config())
    with pytest.raises(ValueError, match="made with `log`"):
        other.load_weights(tmp_path / "model.keras")


@pytest.mark.parametrize(
    ("x", "log", "expected"),
    [(FRAME, "auto", [1]), (FRAME, [3, "3"], [1, 2]), (X, 0, [0]), (X, ["2", -1], [1])],
)
def test_columns_by_rule_by_index_from_0_and_by_position_from_1(x, log, expected):
    model = aezoo.RBM(2, log=log)
    model.adapt(x)
    assert model.scaling.log_columns.tolist() == expected


@pytest.mark.parametrize(
    ("x", "arguments", "message"),
    [
        (FRAME, {"log": ["color"]}, "'color' is a category"),
        (FRAME, {"log": ["sold"]}, "'sold' is a date"),
        (FRAME, {"log": ["id"]}, r"'id' is left out \(an identifier\)"),
        (FRAME, {"log": ["mas"]}, "Did you mean 'mass'"),
        (X, {"log": ["mass"]}, "columns have no names"),
        (X, {"log": [2]}, "from 0 to 1"),
        (X, {"log": True}, "`log` must be 'auto'"),
        (X, {"pca": 2, "rescale": False}, "`pca` is part of the scaling"),
        (np.ones((4, 8, 8)), {"pca": 2}, "`pca` works on .* read as images"),
        (np.ones((4, 20, 2)), {"log": "auto"}, "`log` works on .* read as sequences"),
    ],
)
def test_refusals(x, arguments, message):
    with pytest.raises(ValueError, match=message):
        aezoo.Autoencoder(2, **arguments).adapt(x)


def test_a_share_of_the_variance_needs_data_to_be_built():
    with pytest.raises(ValueError, match="Call `adapt`"):
        aezoo.Autoencoder(2, pca=0.9).build((None, 5))
