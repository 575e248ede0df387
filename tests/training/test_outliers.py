import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine

from aezoo.inputs import as_features
from aezoo.tables import infer_schema
from aezoo.training.outliers import find_outliers

X, Y = load_wine(return_X_y=True)


def found(x, y=None, *arguments, kind="table", **options):
    return np.flatnonzero(find_outliers(x, y, *arguments, kind=kind, **options)).tolist()


@settings(max_examples=6)
@given(st.integers(0, 2**16), st.sampled_from([30, -1e3, 1e20]))
def test_it_finds_wrong_cells_of_any_size_and_nothing_else(seed, size):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice(len(X), 3, replace=False), rng.integers(13, size=3)
    x = X * 10.0 ** rng.integers(-6, 6, 13)
    x[rows, columns] += size * x.std(axis=0)[columns]
    assert found(x, Y) == sorted(rows)


def test_a_small_class_stays_however_far_it_lies_and_a_large_one_loses_a_tenth_at_most():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(137, 20)), np.repeat([0, 1, 2], [100, 25, 12])
    x[100:] += 1000
    x[-1] = -1e6
    assert found(x, y) == []
    x[np.arange(15), np.arange(15)] = 100 + 10 * np.arange(15)
    assert found(x, y) == list(range(5, 15))


def test_held_out_rows_are_judged_but_have_no_say():
    x, training = X.copy(), np.arange(0, len(X), 2)
    x[[0, 1], 0] = 500
    assert found(x, Y, training) == [0, 1]
    x[1::2] = x[0] + np.random.default_rng(0).normal(0, 0.01, x[1::2].shape)
    assert [row for row in found(x, Y, training) if row % 2 == 0] == [0]


def test_gaps_copies_rare_categories_and_a_logged_tail_are_no_outliers():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [500, 100])
    frame = pd.DataFrame(
        {
            "mass": np.where(rng.random(600) < 0.03, np.nan, rng.normal(100 * y)),
            "price": np.exp(rng.uniform(0, 15, 600)),
            "color": ["red"] * 599 + ["tan"],
        }
    )
    frame.iloc[1:200] = frame.iloc[[0] * 199]
    schema = infer_schema(frame)
    assert found(frame, y, schema=schema) and not found(frame, y, schema=schema, log=("price",))
    assert found(frame[["color"]], y, schema=infer_schema(frame[["color"]])) == []


@pytest.mark.parametrize(("kind", "shape"), [("image", (8, 8)), ("sequence", (20, 2))])
def test_images_and_sequences_on_disk(kind, shape, tmp_path, monkeypatch):
    monkeypatch.setenv("AEZOO_MEMORY_MB", "0")
    monkeypatch.setattr("aezoo.fitting.disk.array.CHUNK_VALUES", 2000)
    x = np.random.default_rng(0).integers(100, 110, (90, *shape), "uint8")
    x[77] = 255
    np.save(tmp_path / "x.npy", x)
    on_disk = as_features(np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert not isinstance(on_disk, np.ndarray)
    assert found(on_disk, np.arange(90) % 2, kind=kind) == [77]
