import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.neighbors import KNeighborsClassifier

import aezoo
from aezoo.layers.impulses import ruled_out, trusted_range


def related(seed, rows=1500, columns=12, gap=1.5):
    """Columns that share three causes, which the class moves."""
    generator = np.random.default_rng(seed)
    y = generator.integers(3, size=rows)
    causes = generator.normal(size=(rows, 3)) + gap * np.eye(3)[y]
    x = causes @ generator.normal(size=(3, columns)) + generator.normal(0, 0.3, (rows, columns))
    return x.astype("float32"), y, generator


def salted(x, generator, share=0.2):
    hit = generator.random(x.shape) < share
    return np.where(hit, np.where(generator.random(x.shape) < 0.5, x.min(0), x.max(0)), x), hit


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([np.asarray, np.exp, np.round, np.abs, np.sign]))
def test_clean_columns_of_any_shape_keep_their_ends(seed, shape):
    x, y, _ = related(seed)
    assert ruled_out(shape(x), trusted_range(shape(x), y)).mean() < 0.005


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits, load_wine])
def test_published_tables_keep_all_their_values(load):
    assert np.isinf(trusted_range(*load(return_X_y=True))).all()


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_salt_and_pepper_is_found_and_little_else(seed):
    x, y, generator = related(seed)
    dirty, hit = salted(x, generator)
    found = ruled_out(dirty, trusted_range(dirty, y))
    assert found[hit].mean() > 0.9 and found[~hit].mean() < 0.02


def test_a_stand_in_for_missing_is_found_unless_it_tells_of_the_class():
    x, y, generator = related(0, gap=0)
    x[generator.random(len(x)) < 0.1, 0] = -999
    x[(generator.random(len(x)) < 0.3) & (y == 0), 1] = -999
    x[::9, 2], x[:, 3], x[:, 4] = np.nan, np.nan, 7
    found = ruled_out(x, trusted_range(x, y))
    np.testing.assert_array_equal(found[:, 0], x[:, 0] == -999)
    assert not found[:, 1:].any()


def test_a_model_reads_impulses_as_missing_and_loses_less(tmp_path):
    x, y, generator = related(1, rows=2500, gap=2.5)
    dirty = salted(x[:1000], generator, 0.3)[0]
    accuracy = {}
    for ignore in (False, True):
        model = aezoo.DiscriminantAutoencoder(4, (64,), ignore_impulses=ignore, seed=0)
        model.compile()
        model.fit(dirty, y[:1000], epochs=15, verbose=0)
        voters = KNeighborsClassifier().fit(model.encode(dirty), y[:1000])
        accuracy[ignore] = voters.score(model.encode(x[1000:]), y[1000:])
    assert accuracy[True] > accuracy[False] + 0.01
    model.scaling.cover(dirty)
    ends = np.stack([model.scaling.low, model.scaling.high])  # exports are checked between these
    assert not ruled_out(ends, model.scaling.bounds).any()
    model.save(tmp_path / "model.keras")
    blanked = np.where(ruled_out(dirty, model.scaling.bounds), np.nan, dirty)
    again = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(again.encode(dirty), model.encode(blanked), atol=1e-5)
