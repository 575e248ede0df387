import socket

import numpy as np
import pytest

import aezoo
from aezoo.training import RefreshTargets
from aezoo.training.data import read_data


@pytest.fixture
def tfds(tmp_path, monkeypatch):
    def refuse(*arguments):
        pytest.fail("tensorflow-datasets went to the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    import tensorflow_datasets

    return tensorflow_datasets


def register(tfds, name, feature, splits):
    def info(self):
        label = tfds.features.ClassLabel(names=["cat", "dog"])
        features = tfds.features.FeaturesDict({"input": feature, "kind": label})
        return tfds.core.DatasetInfo(
            builder=self, features=features, supervised_keys=("input", "kind")
        )

    def examples(self, rows):
        return ((at, {"input": row, "kind": at % 2}) for at, row in enumerate(rows))

    members = {
        "__module__": __name__,
        "VERSION": tfds.core.Version("1.0.0"),
        "_info": info,
        "_split_generators": lambda self, dl_manager: {
            split: examples(self, rows) for split, rows in splits.items()
        },
        "_generate_examples": examples,
    }
    type(name, (tfds.core.GeneratorBasedBuilder,), members)


@pytest.mark.parametrize(("name", "shape"), [("even", (4, 6, 1)), ("uneven", (None, None, 1))])
def test_images_with_a_test_part(tfds, name, shape):
    pictures = [np.full((4, 6, 1), 100 * (at % 2), np.uint8) for at in range(4)]
    feature = tfds.features.Image(shape=shape)
    register(tfds, name.title(), feature, {"train": pictures, "test": pictures[:1]})
    data = read_data(f"tfds:{name}")
    assert (data.x.shape, data.test.x.shape) == ((4, 4, 6), (1, 4, 6))
    assert data.y.tolist() == ["dog" if picture.any() else "cat" for picture in data.x]
    assert read_data(f"tfds:{name}", input_shape=(2, 2, 3)).x.shape == (4, 2, 2, 3)


def test_a_table(tfds):
    feature = {"mass": np.float32, "town": tfds.features.Text()}
    register(tfds, "Pets", feature, {"train": [{"mass": 1.5, "town": "Rome"}]})
    assert read_data("tfds:pets").x.to_dict("list") == {"mass": [1.5], "town": ["Rome"]}


def test_a_large_set_stays_on_disk_and_trains_as_a_shuffled_stream(tfds, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(120, 4)).astype("float32")
    rows[1::2] += 3
    register(tfds, "Many", tfds.features.Tensor(shape=(4,), dtype=np.float32), {"train": rows})
    monkeypatch.setenv("AEZOO_MEMORY_MB", "0")
    data = read_data("tfds:many", lazily=True)
    assert data.on_disk
    np.testing.assert_array_equal(data.x, read_data("tfds:many").x)

    builder = tfds.builder("many", try_gcs=False)
    stream = builder.as_dataset("train", shuffle_files=True, as_supervised=True)
    model, refresh = aezoo.DiscriminantAutoencoder(2, (16,), seed=0), RefreshTargets(4)
    model.compile(aezoo.optimizers.CosineAdam(0.03))
    model.fit(stream.shuffle(50, seed=0).batch(8), epochs=8, verbose=0, callbacks=[refresh])
    assert (
        refresh.refreshed_at == [4] and (model.classify(rows) == np.arange(120) % 2).mean() > 0.95
    )


def test_an_unknown_name(tfds):
    with pytest.raises(ValueError, match="tfds:no_such_set could not be loaded"):
        read_data("tfds:no_such_set")
