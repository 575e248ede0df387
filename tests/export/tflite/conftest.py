import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import aezoo
from aezoo.export import export_tflite

AWKWARD = '*/ "größe" \\ ??/ \n#error x'


def trained(x, y, epochs=15, **arguments):
    model = aezoo.DiscriminantAutoencoder(code_dim=8, seed=0, **arguments)
    model.compile()
    model.fit(x, y, epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="package")
def frame():
    """Columns whose sizes differ by 10^9, with a heavy tail, gaps, impulses and categories."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    table = pd.DataFrame(
        {
            "color": np.where(
                rng.random(900) < 0.7, np.array(["red", "tan", "ash"])[labels], "ash"
            ),
            "huge": rng.normal(labels == 1, 0.3) * 1e7,
            "tiny": rng.normal(labels == 2, 0.3) * 1e-2,
            AWKWARD: rng.lognormal(0, 2.5, 900),
            "far": rng.normal(1e5, 1, 900),
        }
    )
    table.loc[::17, "tiny"] = np.nan
    table.loc[::7, "huge"] = -1e9
    return table, np.array(["one", "two", AWKWARD])[labels]


@pytest.fixture(scope="package")
def cases(frame):
    """For each kind of input, a trained model and its raw features."""
    digits = load_digits()
    rng = np.random.default_rng(0)
    speeds = rng.integers(1, 4, 400)
    waves = np.sin(speeds[:, None, None] * np.arange(20)[:, None] / 3 + [0, 1])
    waves = (waves + rng.normal(0, 0.2, waves.shape)) * [1e-2, 1e5] + [5, 0]
    data = {
        "table": (*frame, {"hidden_units": (128, 128)}),
        "image": ((digits.images * 15).astype("uint8"), digits.target, {"filters": (8, 8)}),
        "sequence": (waves, speeds, {"filters": (8,), "hidden_units": (32,), "tied": True}),
    }

    @functools.cache
    def case(name):
        x, y, arguments = data[name]
        model = trained(x, y, epochs=5 if name == "image" else 15, **arguments)
        return model, model.features(x).astype("float32")

    return case


@pytest.fixture(scope="package")
def exported(cases, tmp_path_factory):
    @functools.cache
    def export(name, kind):
        model, rows = cases(name)
        path = tmp_path_factory.mktemp(name) / "3 odd-name.tflite"
        return export_tflite(model, path, kind, rows[:300], c_array=kind == "int8-only")

    return export


@pytest.fixture(scope="package")
def unseen_rows(cases):
    """Rows that no export was calibrated on. A table's have gaps and unseen categories."""

    def rows_of(name):
        rows = cases(name)[1][300:340].copy()
        if name == "table":
            rows[np.arange(5), np.arange(5)] = np.nan
            rows[5:7, 0] = -1, 99
        return rows

    return rows_of


@pytest.fixture(scope="package")
def scaled_only():
    """Makes a model that knows its scaling and has its initial weights, which is quick."""

    def make(x, **arguments):
        model = aezoo.Autoencoder(code_dim=4, seed=0, **arguments)
        model.build(x.shape)
        model.scaling.adapt(x)
        return model

    return make
