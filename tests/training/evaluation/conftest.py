import numpy as np
import pytest

import aezoo
from aezoo.training.data import Data


def overlapping_classes(rows, seed):
    generator = np.random.default_rng(seed)
    y = generator.choice(3, rows, p=[0.55, 0.3, 0.15])
    x = 2 * np.eye(6)[y] + generator.normal(size=(rows, 6))
    return Data(x.astype("float32"), np.array(["ash", "elm", "oak"])[y])


@pytest.fixture(scope="session")
def reference():
    return overlapping_classes(200, 0)


@pytest.fixture(scope="session")
def held_out():
    return overlapping_classes(90, 1)


@pytest.fixture(scope="session")
def model(reference):
    model = aezoo.DiscriminantAutoencoder(4, hidden_units=(16,), seed=0)
    model.compile()
    model.fit(reference.x, reference.y, epochs=30, verbose=0)
    return model
