import numpy as np
import pandas as pd
import pytest

import aezoo
from aezoo.export import export_saved_model

OPTIONAL = ("reconstruction", "class", "novelty")


@pytest.fixture(scope="session")
def fit():
    """Trains a small model for an epoch, which is all that an export needs."""

    def fit(x, y=None, seed=0, **settings):
        kind = aezoo.Autoencoder if y is None else aezoo.DiscriminantAutoencoder
        model = kind(**{"code_dim": 4, "hidden_units": (16,), "seed": seed, **settings})
        model.compile()
        model.fit(x, y, epochs=1, verbose=0)
        return model

    return fit


@pytest.fixture(scope="session")
def array():
    scales = [1e-3, 1, 10, 1e2, 1e4]
    return (np.random.default_rng(0).normal(3, 1, (60, 5)) * scales).astype("float32")


@pytest.fixture(scope="session")
def array_model(fit, array):
    return fit(array, np.arange(len(array)) % 3 * 10)


@pytest.fixture(scope="session")
def other_model(fit, array):
    return fit(array, seed=1)


@pytest.fixture(scope="session")
def table():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Größe (cm)": random.normal(170, 10, 60),
            "class": random.choice(["Red", "dark blue", "ΟΔΟΣ", "İzmir", "7"], 60),
            "age": random.uniform(20, 70, 60),
            "paid?": random.choice(["yes", "no"], 60),
            "seen/at:0": [f"{day}/03/2024" for day in random.integers(1, 29, 60)],
            "column_1": random.choice(["a", "b"], 60),
            "重量": [f"{weight:.1f} kg" for weight in random.uniform(1, 9, 60)],
        }
    )


@pytest.fixture(scope="session")
def table_request():
    """Three rows as a client sends them: untidy, missing and unseen cells included."""
    text = {
        "class": [" RED ", "ΟΔΟΣ", "pink"],
        "paid?": ["Yes", "0", "?"],
        "seen/at:0": ["2024-03-05", "", "04/03/2024"],
        "column_1": ["b", "N/A", "a"],
    }
    numbers = {"Größe (cm)": [160, np.nan, 185], "age": [30, 40, 50], "重量": [2, 3.5, np.nan]}
    return {
        **{name: np.array(cells, object) for name, cells in text.items()},
        **{name: np.array(cells, "float32") for name, cells in numbers.items()},
    }


@pytest.fixture(scope="session")
def table_model(fit, table):
    return fit(table, np.random.default_rng(1).choice(["cat", "möwe", "dog"], len(table)))


@pytest.fixture(scope="session")
def table_export(table_model, tmp_path_factory):
    return export_saved_model(table_model, tmp_path_factory.mktemp("table"), signatures=OPTIONAL)


@pytest.fixture(scope="session")
def images():
    return np.random.default_rng(0).integers(0, 256, (24, 12, 10, 3), "uint8")


@pytest.fixture(scope="session")
def image_model(fit, images):
    return fit(images, filters=(4,), tied=True)


@pytest.fixture(scope="session")
def image_export(image_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    return export_saved_model(image_model, folder, signatures="reconstruction")
