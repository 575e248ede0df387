import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, rel_entr

from aezoo import layers, losses

seeds = st.integers(0, 10_000)


def draw(seed, *shapes):
    generator = np.random.default_rng(seed)
    return [generator.normal(size=shape).astype("float32") for shape in shapes]


def gradient(loss, y_true, y_pred):
    y_pred = tf.constant(y_pred)
    with tf.GradientTape() as tape:
        tape.watch(y_pred)
        value = loss(y_true, y_pred)
    return tape.gradient(value, y_pred).numpy()


@given(seeds, st.floats(0.05, 5))
def test_correntropy_is_the_papers_kernel_moved_and_scaled(seed, sigma):
    a, b = draw(seed, (5, 7), (5, 7))
    paper = -np.exp(-((a - b).astype("float64") ** 2) / (2 * sigma**2)).mean()
    assert float(losses.Correntropy(sigma)(a, b)) == pytest.approx(
        2 * sigma**2 * (1 + paper), rel=1e-4
    )


@given(seeds, st.floats(1e-3, 1e3))
def test_the_default_sigma_follows_the_targets_units_and_not_the_predictions(seed, unit):
    a, b = (unit * part for part in draw(seed, (5, 7), (5, 7)))
    for scale in (1, 30):
        expected = float(losses.Correntropy(float(a.std()))(a, scale * b))
        assert float(losses.Correntropy()(a, scale * b)) == pytest.approx(expected, rel=1e-3)


def test_the_default_sigma_cannot_collapse_where_a_fixed_one_does():
    (noise,) = draw(0, (32, 4))
    far, start = 1000 + noise, np.zeros_like(noise)
    assert not gradient(losses.Correntropy(1.0), far, start).any()
    assert (gradient(losses.Correntropy(), far, start) < -1).all()


def test_correntropy_ignores_outliers_in_anybodys_model(tmp_path):
    x = np.linspace(-1, 1, 256, dtype="float32")
    y = np.where(np.arange(256) % 8 == 0, 20, 2 * x)
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(0.2), losses.Correntropy())
    model.save(tmp_path / "robust.keras")
    model = keras.saving.load_model(tmp_path / "robust.keras")
    model.fit(x, y, batch_size=256, epochs=40, verbose=0)
    slope, intercept = (weight.item() for weight in model.get_weights())
    assert slope == pytest.approx(2, abs=0.2) and abs(intercept) < 0.2  # squared error gives 2.5


@given(seeds, st.floats(0.01, 0.99))
def test_kl_sparsity_is_the_sum_of_bernoulli_divergences(seed, target):
    activations = 1 / (1 + np.exp(-draw(seed, (6, 3, 4))[0]))
    mean = activations.mean(axis=(0, 1))
    expected = (rel_entr(target, mean) + rel_entr(1 - target, 1 - mean)).sum()
    assert float(losses.kl_sparsity(activations, target)) == pytest.approx(
        expected, rel=1e-3, abs=1e-5
    )


def test_kl_sparsity_is_finite_for_saturated_units_and_empty_batches():
    assert np.isfinite(losses.kl_sparsity(np.array([[0.0, 1.0]], "float16"), 0.05))
    assert losses.kl_sparsity(np.empty((0, 3), "float32"), 0.05) == 0


@pytest.mark.parametrize("rows", [2, 64])
def test_the_sparsity_layer_is_not_divided_by_the_batch_size(rows):
    model = keras.Sequential([keras.Input((3,)), layers.KLSparsity(0.1, weight=2.0)])
    model.compile(loss="mse")
    x = np.full((rows, 3), 0.5, "float32")
    expected = 2.0 * 3 * (0.1 * np.log(0.2) + 0.9 * np.log(1.8))
    assert model.evaluate(x, x, batch_size=rows, verbose=0) == pytest.approx(expected, rel=1e-5)


@given(seeds)
def test_the_prototype_loss_is_cross_entropy_over_half_squared_distances(seed):
    (codes,) = draw(seed, (6, 4))
    labels = np.array([0, 2, -1, 1, 2, -1])
    layer = layers.Prototypes(3, seed=seed)
    value = losses.PrototypeLoss()(labels, layer(codes))
    logits = -0.5 * ((codes[:, None] - layer.points.numpy()) ** 2).sum(axis=-1)
    each = logsumexp(logits, axis=1) - logits[np.arange(6), labels]
    assert float(value) == pytest.approx(np.where(labels < 0, 0, each).mean(), rel=1e-4)


@given(seeds, st.floats(0, 1), st.booleans())
def test_the_shifted_target_loss_moves_targets_to_their_centers(seed, strength, given_centers):
    x, rebuilt, centers = draw(seed, (6, 2, 3), (6, 2, 3), (3, 2, 3))
    labels = np.array([0, 0, 1, 2, 2, -1])
    if not given_centers:
        centers = np.stack([x[labels == label].mean(axis=0) for label in range(3)])
    target = np.where((labels >= 0)[:, None, None], x + strength * (centers[labels] - x), x)
    loss = losses.ShiftedTarget(strength, centers if given_centers else None)
    loss = losses.ShiftedTarget.from_config(loss.get_config())
    expected = ((target - rebuilt) ** 2).mean()
    assert float(loss(loss.pack(x, labels), rebuilt)) == pytest.approx(expected, rel=1e-4)


def test_both_discriminant_losses_train_anybodys_model():
    keras.utils.set_random_seed(0)
    labels = np.arange(128) % 2
    x = (draw(0, (128, 5))[0] + 3 * labels[:, None]).astype("float32")
    inputs = keras.Input((5,))
    code = keras.layers.Dense(2)(inputs)
    model = keras.Model(inputs, [keras.layers.Dense(5)(code), layers.Prototypes(2)(code)])
    model.compile(keras.optimizers.Adam(0.05), [losses.ShiftedTarget(1.0), losses.PrototypeLoss()])
    model.fit(x, [losses.ShiftedTarget.pack(x, labels), labels], epochs=20, verbose=0)
    rebuilt, logits = map(np.asarray, model(x))
    assert (logits.argmax(axis=1) == labels).mean() > 0.95
    assert rebuilt[labels == 0].std(axis=0).max() < 0.7


@given(seeds)
def test_per_row_squared_error_has_the_right_value_and_gradient(seed):
    a, b = draw(seed, (4, 3, 5), (4, 3, 5))
    weights = np.array([0, 1, 2, 3], "float32")

    def loss(y_true, y_pred):
        return losses.PerRow("mse")(y_true, y_pred, weights)

    assert float(loss(a, b)) == pytest.approx(
        (weights[:, None, None] * (a - b) ** 2).mean(), rel=1e-5
    )
    expected = 2 * weights[:, None, None] * (b - a) / a.size
    np.testing.assert_allclose(gradient(loss, a, b), expected, rtol=1e-5, atol=1e-8)
