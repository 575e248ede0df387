import keras
import numpy as np
import pytest


@pytest.fixture(scope="session")
def curve():
    """Training and validation rows of a wave that one or two tanh units can't follow."""
    generator = np.random.default_rng(0)
    x = generator.uniform(-2, 2, (300, 1)).astype("float32")
    y = np.sin(3 * x[:, 0]) + generator.normal(0, 0.1, len(x))
    return (x[:200], y[:200]), (x[200:], y[200:])


@pytest.fixture
def network():
    def make(*hidden, inputs=1, activation="tanh"):
        keras.utils.set_random_seed(0)
        stack = [keras.layers.Dense(units, activation) for units in hidden]
        model = keras.Sequential([keras.Input((inputs,)), *stack, keras.layers.Dense(1)])
        model.compile(keras.optimizers.Adam(0.03), "mse")
        return model

    return make


@pytest.fixture(scope="session")
def blobs():
    """Training and validation rows of three classes."""
    generator = np.random.default_rng(0)
    y = np.arange(300) % 3
    x = (generator.normal(size=(300, 6)) + 6 * np.eye(3, 6)[y]).astype("float32") * 10 + 100
    return (x[:200], y[:200]), (x[200:], y[200:])
