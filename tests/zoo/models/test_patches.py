import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits

from aezoo import Autoencoder, Patches
from aezoo.layers import KLSparsity

SIGMOIDS = {"code_activation": "sigmoid", "output_activation": "sigmoid", "noise": None}
IMAGES = np.random.default_rng(0).integers(0, 256, (6, 28, 28), "uint8")


def test_the_papers_cost_is_that_of_one_small_autoencoder_on_all_patches():
    sparsity = KLSparsity(0.1, 0.01)
    model = Autoencoder(patches=Patches(7), sparsity=sparsity, weight_decay=0.02, **SIGMOIDS)
    model.compile()
    model.fit(IMAGES, epochs=3, verbose=0)
    kernel, bias, back, offset = (weight.numpy() for weight in model.trainable_weights)
    assert kernel.size + bias.size == 49 * 50 and back.size + offset.size == 49 * 49 + 1

    patches = IMAGES.reshape(6, 4, 7, 4, 7).transpose(0, 1, 3, 2, 4).reshape(-1, 49) / 255
    codes = expit(patches @ kernel.reshape(49, 49) + bias)
    np.testing.assert_allclose(model.encode(IMAGES), codes.reshape(6, 784), atol=1e-5)
    error = np.square(expit(codes @ back.reshape(49, 49).T + offset) - patches).mean()
    mean = codes.mean(axis=0)
    divergence = (0.1 * np.log(0.1 / mean) + 0.9 * np.log(0.9 / (1 - mean))).sum()
    decay = 0.01 * (np.square(kernel).sum() + np.square(back).sum())
    logs = model.evaluate(IMAGES, verbose=0, return_dict=True)
    assert logs["loss"] == pytest.approx(error + 0.01 * divergence + decay, rel=1e-4)


def test_overlap_and_pooling_make_codes_move_less_with_the_image():
    images = np.pad(np.kron(load_digits().images[:300], np.ones((2, 2))), [(0, 0), (3, 3), (3, 3)])

    def change(patches):
        model = Autoencoder(patches=patches, seed=0, **SIGMOIDS)
        model.adapt(images)
        codes = model.encode(images)
        return (
            np.square(model.encode(np.roll(images, 1, axis=2)) - codes).mean() / codes.var(0).mean()
        )

    assert change(Patches(5, stride=1, pool=6)) < 0.8 * change(Patches(5))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Patches(3, stride=4), "would skip pixels"),
        (lambda: Patches(None), "`size` must be"),
        (lambda: Autoencoder(hidden_units=(8,), patches=Patches()), "Leave out `hidden_units`"),
        (lambda: Autoencoder(patches=7), "must be an `aezoo.Patches`"),
        (lambda: Autoencoder(patches=Patches(29)).adapt(IMAGES), "don't fit in images of 28 × 28"),
        (lambda: Autoencoder(patches=Patches()).adapt(IMAGES[:, 0]), "read as a table"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()
