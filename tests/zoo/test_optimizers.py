import keras
import numpy as np
import pytest

import aezoo
from aezoo.optimizers import CosineAdam


def test_the_schedule_spans_each_fit_and_resumes_at_its_initial_epoch():
    model = aezoo.Autoencoder(2, (), seed=0)
    model.compile()
    x = np.random.default_rng(0).normal(size=(20, 3))

    def factors(**arguments):
        seen = []
        watch = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda *_: seen.append(float(model.optimizer.schedule()))
        )
        model.fit(x, batch_size=4, epochs=4, verbose=0, callbacks=[watch], **arguments)
        return seen

    done = (np.arange(20) + 0.5) / 20
    expected = np.where(done < 0.1, done / 0.1, 0.5 + 0.5 * np.cos(np.pi * (done - 0.1) / 0.9))
    np.testing.assert_allclose(factors(), expected, atol=1e-5)
    np.testing.assert_allclose(factors(initial_epoch=2), expected[10:], atol=1e-5)
    assert float(model.optimizer.schedule()) == pytest.approx(1)


def test_only_kernels_decay():
    layer = keras.layers.Dense(1, kernel_initializer="ones", bias_initializer="ones")
    layer.build((None, 1))
    zeros = [np.zeros(weight.shape, "float32") for weight in layer.weights]
    CosineAdam(0.1, kernel_decay=0.5).apply(
        keras.tree.map_structure(keras.ops.array, zeros), layer.weights
    )
    assert [weight.item() for weight in layer.get_weights()] == pytest.approx([0.95, 1.0])
