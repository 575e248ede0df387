"""Arrays on disk, their shuffle, and `fit` on them and on streams that are sorted by class."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import aezoo
from aezoo.fitting import feeds, shuffling, survey
from aezoo.fitting.disk import DiskArray, Tiles, array, building, collected, concatenated
from aezoo.fitting.sources import Rows
from aezoo.inputs import as_features
from aezoo.training import FeatureExtractor, RefreshTargets

generator = np.random.default_rng(0)
Y = np.repeat(np.arange(6), 200)
X = (generator.normal(size=(1200, 8)) + 4 * np.eye(8)[Y]).astype("float32")


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setenv("AEZOO_MEMORY_MB", "0")
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(survey, "_PIECE_VALUES", 1000)
    monkeypatch.setattr(feeds, "BLOCK_VALUES", 2000)
    monkeypatch.setattr(shuffling, "WINDOW_VALUES", 1024)
    monkeypatch.setattr(shuffling, "_RUNS", 32)
    monkeypatch.setattr(array, "_SKIPPED_BYTES", 100)
    monkeypatch.setattr(array, "_SPAN_BYTES", 1000)


def mapped(tmp_path, x=X, mode="r"):
    np.save(tmp_path / "x.npy", x)
    return np.load(tmp_path / "x.npy", mmap_mode=mode)


@given(st.lists(st.integers(-600, 599)), st.slices(600))
def test_views_of_views_read_what_numpy_would(rows, cut):
    halves = (collected(np.array_split(half, 7), lazily=True) for half in np.split(X, 2))
    x, rows = concatenated(*halves)[::2], np.array(rows, int)
    assert isinstance(x, DiskArray)
    np.testing.assert_array_equal(x[cut], X[::2][cut])
    np.testing.assert_array_equal(
        x[rows][cut].reshape(-1, 2, 4), X[::2][rows][cut].reshape(-1, 2, 4)
    )


def test_columns_become_rows(monkeypatch):
    monkeypatch.setattr(building, "CHUNK_VALUES", 560)
    monkeypatch.setattr(building, "_BAND_VALUES", 3600)
    np.testing.assert_array_equal(Tiles(X.T, X.shape, "float32").finished(), X)


def test_any_view_of_a_memmap_is_read_and_changes_in_memory_are_kept(tmp_path):
    view = mapped(tmp_path, mode="r+")[::-3, 2:5]
    view[0] = 7
    assert isinstance(as_features(view), DiskArray)
    np.testing.assert_array_equal(as_features(view)[1:], X[::-3, 2:5][1:])
    assert (as_features(view)[0] == 7).all()
    private = np.load(tmp_path / "x.npy", mmap_mode="c")
    private[5] = 9
    assert all((np.asarray(as_features(private))[5] == 9).all() for _ in range(2))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_reading_a_memmap_leaves_none_of_it_resident(tmp_path):
    x = mapped(tmp_path, np.ones((2000, 1000), "float32"))
    assert np.asarray(as_features(x)).sum() == x.size
    with open("/proc/self/smaps") as maps:  # noqa: PTH123
        entry = maps.read().partition(str(tmp_path / "x.npy"))[2]
    assert int(entry.partition("Rss:")[2].split()[0]) == 0


def test_an_epoch_of_a_sorted_file_has_each_row_once_and_mixed_batches():
    numbered = Rows(collected([np.arange(1200).repeat(8).reshape(-1, 8)], lazily=True), Y)
    first, second = (list(shuffling.batches(numbered, 64, generator)) for _ in range(2))
    order = np.concatenate([batch.x[:, 0] for batch in first])
    assert sorted(order) == list(range(1200)) and set(map(len, first[:-1])) == {64}
    np.testing.assert_array_equal(np.concatenate([batch.labels for batch in first]), Y[order])
    assert min(len(set(batch.labels)) for batch in first[:-1]) >= 5
    assert len(set(first[0].x[:, 0]) & set(second[0].x[:, 0])) < 32


def test_the_sample_does_not_depend_on_the_parts_and_keeps_rows_together():
    labels = np.append(Y[:-1], 6)
    rows = Rows(X, labels, -X, X[:, 0] ** 2)
    whole, parted = (survey.Survey.of(parts, 0).sample for parts in ([rows], rows.pieces(77)))
    np.testing.assert_array_equal(whole.x, parted.x)
    places = [np.flatnonzero(X[:, 0] == value)[0] for value in parted.x[:, 0]]
    assert len(places) == 300 and places == sorted(places) and places[-1] == 1199
    for name, values in vars(rows.take(places)).items():
        np.testing.assert_array_equal(getattr(parted, name), values)


def test_a_sorted_memmap_trains_with_refreshes_through_scikit_learn(tmp_path):
    x = mapped(tmp_path)
    extractor = FeatureExtractor(4, epochs=5, validation_fraction=0.1, random_state=0).fit(x, Y)
    assert extractor.refreshes_ and (extractor.model_.classify(x) == Y).mean() > 0.95
    assert not extractor.model_.novelty(x).outside_range.any()
    np.testing.assert_allclose(extractor.transform(x), extractor.transform(X), atol=1e-5)


def test_the_compiled_scaling_of_large_blocks_agrees_with_the_layer():
    x = generator.standard_cauchy((2**15 + 5, 64)).astype("float32")
    x[::7, 3] = np.nan
    model = aezoo.Autoencoder(2, ())
    model.adapt(x[:500])
    np.testing.assert_allclose(model.inputs_of(x), model.scaling(x), atol=1e-5)


def test_a_bad_value_is_named_by_its_row_in_the_file(tmp_path):
    x = mapped(tmp_path, mode="r+")
    x[1100, 3] = np.inf
    model = aezoo.Autoencoder(2, ())
    model.compile()
    with pytest.raises(ValueError, match=r"x\[1100, 3\] is inf"):
        model.fit(x, validation_split=0.5)


def test_a_stream_shuffled_anew_from_one_file_per_class_gets_refreshed_targets(tmp_path):
    for label in range(6):
        X[label == Y].tofile(tmp_path / str(label))

    def read(label):
        records = tf.data.FixedLengthRecordDataset(f"{tmp_path}/" + tf.as_string(label), 32)
        return records.map(lambda record: (tf.io.decode_raw(record, "float32"), label))

    stream = tf.data.Dataset.range(6).interleave(read, 6).shuffle(100, seed=0).batch(32).prefetch(2)
    model, refresh = aezoo.DiscriminantAutoencoder(4, (32,), seed=0), RefreshTargets(3)
    model.compile()
    history = model.fit(stream, epochs=8, verbose=0, callbacks=[refresh]).history
    assert refresh.refreshed_at == [3, 6] and history["problematic"][-1] < 0.1
    assert history["problematic"][2] != history["problematic"][3]
    assert (model.classify(X) == Y).mean() > 0.95


def test_jax_trains_on_a_memmap_and_a_full_disk_is_named(tmp_path):
    mapped(tmp_path)
    program = """if True:
        import resource
        import numpy as np, aezoo
        from aezoo.fitting import disk, feeds
        from aezoo.training import RefreshTargets
        feeds.BLOCK_VALUES = 2000
        x, y = np.load("x.npy", mmap_mode="r"), np.repeat(np.arange(6), 200)
        model = aezoo.DiscriminantAutoencoder(4, (32,), seed=0)
        model.compile()
        model.fit(x, y, epochs=8, verbose=0, callbacks=[RefreshTargets(4)])
        print((model.classify(x) == y).mean())
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        disk.collected([x], lazily=True)
    """
    environment = {**os.environ, "KERAS_BACKEND": "jax", "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert f"no room in {tmp_path}" in done.stderr and float(done.stdout) > 0.95
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]
