import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from aezoo import SOM
from aezoo.fitting.kohonen import grid_positions, moved_units

X = np.random.default_rng(0).uniform(0, 1, (600, 2)).astype("float32") * [3, 2] + 100


@pytest.fixture(scope="module")
def trained():
    model = SOM((9, 6), rescale=False, seed=0)
    model.fit(X, np.linspace(0, 1, 600), validation_split=0.1, verbose=0)
    return model


def test_a_map_unfolds_over_a_rectangle_and_measures_itself_by_the_definitions(trained):
    units = trained.decode(1 - np.eye(54))
    grid = units.reshape(9, 6, 2)
    for steps in (np.diff(grid[..., 0], axis=0), np.diff(grid[..., 1], axis=1)):
        assert (steps > 0).all() or (steps < 0).all()
    distances = cdist(X, units)
    first, second = grid_positions((9, 6))[distances.argsort(axis=1)[:, :2].T]
    np.testing.assert_array_equal(trained.winners(X), first)
    assert trained.quantization_error(X) == pytest.approx(distances.min(axis=1).mean(), 1e-4)
    assert trained.quantization_error(X) < 0.14
    beside = np.linalg.norm(grid[[0, 1], [1, 0]] - grid[0, 0], axis=1)
    assert trained.u_matrix()[0, 0] == pytest.approx(beside.mean(), 1e-4)
    assert trained.history.history["val_loss"][-1] < trained.history.history["val_loss"][0]

    shuffled = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(trained))
    shuffled.set_weights(trained.get_weights())
    order = np.random.default_rng(0).permutation(54)
    shuffled.encoder_network.layers[-1].centers.assign(units[order])
    first, second = grid_positions((9, 6))[distances[:, order].argsort(axis=1)[:, :2].T]
    apart = np.mean(np.linalg.norm(first - second, axis=1) > 1.5)
    assert shuffled.topographic_error(X) == pytest.approx(apart) and apart > 0.5
    assert trained.topographic_error(X) < 0.03


@given(st.integers(0, 999), st.floats(0.5, 3))
def test_units_move_to_kohonens_weighted_means(seed, radius):
    generator = np.random.default_rng(seed)
    x, winners = generator.normal(size=(200, 3)), np.arange(200) % 12
    sums = np.zeros((12, 4))
    np.add.at(sums, winners, np.column_stack([x, np.ones(200)]))
    places = grid_positions((4, 3))
    pulls = np.exp(-cdist(places, places[winners], "sqeuclidean") / (2 * radius**2))
    expected = pulls @ x / pulls.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(moved_units(sums.reshape(4, 3, 4), radius), expected, atol=0.01)


def test_batches_and_streams_change_nothing_and_a_row_without_weight_pulls_nothing():
    def units(*data, **options):
        model = SOM((4, 3), rescale=False, seed=0)
        model.adapt(X)
        model.fit(*data, epochs=5, verbose=0, **options)
        return model.encoder_network.get_weights()[0]

    expected = units(X)
    np.testing.assert_allclose(units(tf.data.Dataset.from_tensor_slices(X).batch(70)), expected)
    weights = np.repeat([2.0, 0], 600)
    found = units(np.concatenate([X, X + 9]), batch_size=50, sample_weight=weights)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_later_fit_refines_the_map_and_does_not_redraw_it(trained, tmp_path):
    trained.save(tmp_path / "map.keras")
    model = keras.saving.load_model(tmp_path / "map.keras")
    losses = model.fit(X, epochs=4, verbose=0).history["loss"]
    assert max(losses) < 1.1 * losses[0] and np.mean(model.winners(X) == trained.winners(X)) > 0.8


def test_few_rows_and_constant_rows_give_a_finite_map():
    for x in (X[:3], np.ones((9, 2))):
        model = SOM(radius=0.1, seed=0)
        model.fit(x, verbose=0)
        assert np.isfinite(model.u_matrix()).all()


def test_refusals():
    with pytest.raises(ValueError, match=r"more units \(36\) than training rows \(30"):
        SOM((6, 6)).fit(X[:30])
    with pytest.raises(ValueError, match=r"must be \(rows, columns\)"):
        SOM((4,))
    with pytest.raises(ValueError, match="no loss and no metrics"):
        SOM().compile(metrics=["mae"])
    with pytest.raises(ValueError, match="not been trained"):
        SOM((2, 2)).u_matrix()
