import keras
import numpy as np
import pytest

from aezoo import layers

NOISES = [
    lambda **seed: layers.MaskingNoise(0.2, **seed),
    lambda **seed: layers.SaltAndPepperNoise(0.3, low=-1, high=2, **seed),
    lambda **seed: layers.AdditiveGaussianNoise(3.0, **seed),
    lambda **seed: layers.MultiplicativeGaussianNoise(0.5, **seed),
    lambda **seed: layers.TranslationNoise(2, **seed),
    lambda **seed: layers.TimeShiftNoise(2, **seed),
]
IMAGES = np.random.default_rng(0).random((16, 7, 9, 3)).astype("float32")


@pytest.mark.parametrize("make", NOISES)
def test_noise_acts_in_training_only_and_follows_its_seed(make):
    layer = make(seed=1)
    np.testing.assert_array_equal(layer(IMAGES), IMAGES)
    first = layer(IMAGES, training=True)
    assert first.shape == IMAGES.shape
    assert not np.array_equal(first, layer(IMAGES, training=True))
    twin = type(layer).from_config(layer.get_config())
    np.testing.assert_array_equal(twin(IMAGES, training=True), first)


@pytest.mark.parametrize("rate", [0.0, 0.002, 0.05, 0.2, 0.5, 0.999, 1.0])
def test_masking_zeroes_its_share_and_does_not_rescale(rate):
    noisy = np.asarray(layers.MaskingNoise(rate, seed=0)(np.full((1000, 501), 3.0), training=True))
    assert set(np.unique(noisy)) <= {0.0, 3.0}
    assert (noisy == 0).mean() == pytest.approx(rate, rel=0.025, abs=2e-4)


def test_salt_and_pepper_are_equally_likely():
    layer = layers.SaltAndPepperNoise(0.3, low=-1, high=2, seed=0)
    values, counts = np.unique(layer(np.full((500, 500), 0.5), training=True), return_counts=True)
    assert values.tolist() == [-1, 0.5, 2]
    np.testing.assert_allclose(counts / counts.sum(), [0.15, 0.7, 0.15], atol=0.005)


def test_gaussian_noises_have_the_stated_deviation():
    x = np.full((300, 300), 4.0)
    added = np.asarray(layers.AdditiveGaussianNoise(3.0, seed=0)(x, training=True))
    scaled = np.asarray(layers.MultiplicativeGaussianNoise(0.5, seed=0)(x, training=True))
    moments = [added.mean(), added.std(), scaled.mean(), scaled.std()]
    np.testing.assert_allclose(moments, [4, 3, 4, 2], rtol=0.01)


def test_translation_moves_each_image_whole_and_repeats_its_edge():
    moved = np.asarray(layers.TranslationNoise(2, seed=0)(IMAGES, training=True))
    padded = np.pad(IMAGES, [(0, 0), (2, 2), (2, 2), (0, 0)], mode="edge")
    offsets = [
        next(o for o in np.ndindex(5, 5) if np.array_equal(p[o[0] :][:7, o[1] :][:, :9], m))
        for p, m in zip(padded, moved, strict=True)
    ]
    assert len(set(offsets)) > 5


@pytest.mark.parametrize("shape", [(64, 9), (64, 9, 3)])
def test_a_time_shift_moves_all_channels_together_and_repeats_the_ends(shape):
    x = np.random.default_rng(0).random(shape).astype("float32")
    moved = np.asarray(layers.TimeShiftNoise(2, seed=0)(x, training=True))
    padded = np.concatenate([x[:, [0, 0]], x, x[:, [-1, -1]]], axis=1)
    offsets = [
        next(at for at in range(5) if np.array_equal(whole[at : at + 9], row))
        for whole, row in zip(padded, moved, strict=True)
    ]
    assert set(offsets) == set(range(5))


def test_noises_train_and_save_in_anybodys_model(tmp_path):
    noises = [make() for make in NOISES]
    model = keras.Sequential([keras.Input((7, 9, 3)), *noises, keras.layers.Dense(3)])
    model.compile("adam", "mse")
    noisy_loss = model.fit(IMAGES, IMAGES, verbose=0).history["loss"][0]
    model.save(tmp_path / "own.keras")
    assert keras.saving.load_model(tmp_path / "own.keras").evaluate(IMAGES, IMAGES) < noisy_loss / 2


def test_a_rate_out_of_range_is_refused():
    with pytest.raises(ValueError, match=r"`rate` must be a number between 0 and 1.*rate=20"):
        layers.MaskingNoise(20)


@pytest.mark.parametrize("width", [5, 150])
def test_within_class_noise_has_the_classes_shared_covariance(width):
    generator = np.random.default_rng(0)
    labels = np.arange(4 * width) % 2
    residuals = generator.normal(size=(4 * width, width)) * np.linspace(2, 0.1, width)
    x = (residuals + 50 * labels[:, None]).astype("float32")
    layer = layers.WithinClassNoise(strength=2, seed=0)
    layer.adapt(np.vstack([x, 1000 * x]), np.append(labels, np.full(len(x), -1)))
    noise = np.asarray(layer(np.zeros((20_000, width), "float32"), training=True))
    pooled = np.mean([x[labels == label].var(axis=0) for label in (0, 1)], axis=0)
    expected = 4 * (1.25**2 * pooled + 0.12**2)  # so few rows get the highest level
    np.testing.assert_allclose(
        noise.var(axis=0), expected, rtol=0.12, atol=0.1 + 0.5 * (width > 128)
    )


def test_within_class_noise_spares_classes_that_are_dense_curves():
    turn = np.linspace(0, 2 * np.pi, 4000, dtype="float32")
    labels = np.arange(4000) % 2
    layer = layers.WithinClassNoise(seed=0)
    layer.adapt(np.stack([np.cos(turn), np.sin(turn)], 1) * (1 + labels[:, None]), labels)
    noise = np.asarray(layer(np.zeros((5000, 2), "float32"), training=True))
    assert noise.std() == pytest.approx(0.12, rel=0.05)


def test_warping_is_affine_about_the_center_and_flipping_mirrors_about_half():
    columns = np.tile(np.arange(41, dtype="float32"), (200, 41, 1))
    warped = np.asarray(layers.TranslationNoise(0, 0, warp=0.2)(columns, training=True))
    assert (warped[:, 20, 20] == 20).all()
    np.testing.assert_array_equal(warped[:, 10, 25] - 20, 20 - warped[:, 30, 15])
    assert warped[:, 10, 20].std() > 1 and np.abs(warped[:, 10, 20] - 20).max() <= 3
    flipped = np.asarray(layers.TranslationNoise(0, 0, flip=True)(columns, training=True))
    mirrored = flipped[:, 0, 0] == 40
    np.testing.assert_array_equal(flipped, np.where(mirrored[:, None, None], 40 - columns, columns))
    assert 70 < mirrored.sum() < 130
