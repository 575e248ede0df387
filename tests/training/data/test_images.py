import numpy as np
import pytest
from PIL import ExifTags, Image

from aezoo.training.data import images, read_data


def save(path, mode="L", size=(8, 6), color=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, color).save(path)


def test_mixed_sizes_and_modes_come_out_alike(tmp_path):
    save(tmp_path / "a/1.png")
    save(tmp_path / "a/2.PNG", "I;16", color=100 * 257)
    save(tmp_path / "a/deep/3.jpg", "RGB", (40, 20), (100, 100, 100))
    save(tmp_path / "b/4.png", "RGBA", color=(0, 0, 0, 0))
    save(tmp_path / "loose.bmp")
    (tmp_path / "b/notes.txt").write_text("stray")
    (tmp_path / "b/._4.png").write_text("hidden")
    data = read_data(tmp_path)
    assert (data.x.shape, data.x.dtype) == ((5, 6, 8, 3), np.uint8)
    assert data.x.mean(axis=(1, 2, 3)).tolist() == [100, 100, 100, 255, 100]
    assert data.y.tolist() == ["a", "a", "a", "b", None]
    assert data.ids[2] == "a/deep/3.jpg"
    assert any("b/notes.txt" in note for note in data.notes)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    upright = np.zeros((16, 8), np.uint8)
    upright[:8] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / f"turned.{suffix}", exif=exif)
    np.testing.assert_allclose(read_data(tmp_path).x[0], upright, atol=3)


@pytest.mark.parametrize(("size", "shape"), [((92, 112), (112, 92)), ((400, 200), (32, 64))])
def test_only_large_images_are_reduced(tmp_path, size, shape):
    save(tmp_path / "a/1.png", size=size)
    assert read_data(tmp_path).x.shape[1:] == shape


@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 1), (4, 5, 3)])
def test_a_flat_folder_takes_the_shape_of_a_model(tmp_path, shape):
    save(tmp_path / "1.png", "RGB")
    data = read_data(tmp_path, input_shape=shape)
    assert (data.x.shape, data.y) == ((1, *shape), None)


def test_train_and_test_folders_are_parts_not_classes(tmp_path):
    for name in ("train/a/1.png", "train/b/2.png", "test/B/3.png"):
        save(tmp_path / name)
    data = read_data(tmp_path)
    assert (data.y.tolist(), data.test.y.tolist()) == (["a", "b"], ["b"])


def test_bad_folders(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="holds no images"):
        read_data(tmp_path)
    save(tmp_path / "a/1.png")
    with pytest.raises(ValueError, match=r"takes rows of shape \(7,\)"):
        read_data(tmp_path, input_shape=(7,))
    (tmp_path / "a/cut.png").write_bytes((tmp_path / "a/1.png").read_bytes()[:45])
    with pytest.raises(ValueError, match=r"cut\.png can't be read"):
        read_data(tmp_path)
    monkeypatch.setattr(images, "MAX_PIXELS", 40)
    with pytest.raises(ValueError, match=r"1\.png is 8 × 6 pixels"):
        read_data(tmp_path)
