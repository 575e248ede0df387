import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from PIL import ExifTags, Image

from aezoo.export import export_saved_model
from aezoo.export.serving.images import choose_pixel_range, images_form
from aezoo.export.serving.loader import served
from aezoo.layers import Scaling
from aezoo.training.data.images import to_pixels


def picture(mode, size):
    """Random and smooth, so that a turn shows and a pixel's rounding doesn't."""
    coarse = np.random.default_rng(0).integers(0, 256, (5, 4, 4), "uint8")
    bands = [Image.fromarray(band).resize(size) for band in np.moveaxis(coarse, -1, 0)]
    if mode == "I;16":
        return Image.fromarray(np.asarray(bands[0]).astype("uint16") * 257)
    return Image.merge("RGBA", bands).convert(mode)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def as_read(files, shape):
    return np.stack([to_pixels(Image.open(io.BytesIO(file)), shape) for file in files])


@pytest.fixture(scope="module", params=[(12, 10), (12, 10, 3)], ids=["gray", "color"])
def difference(request):
    """The most gray levels by which the graph's pixels differ from the reader's."""
    shape = request.param
    form = images_form(shape, (0, 255), np.zeros((2, *shape), "float32"))
    read = tf.function(form.read, input_signature=list(form.inputs.values()), autograph=False)
    return lambda files: np.abs(read(files).numpy() - as_read(files, shape)).max()


KINDS = [
    *[(mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")],
    *[(mode, "JPEG") for mode in ("L", "RGB", "CMYK")],
]


@pytest.mark.parametrize(("mode", "kind"), KINDS)
def test_files_of_any_size_are_read_as_in_training(difference, mode, kind):
    sizes = [(10, 12), (4, 5), (31, 17), (47, 45)]
    assert difference([encoded(picture(mode, size), kind) for size in sizes]) <= 1


def test_small_palettes_and_transparent_colors(difference):
    files = []
    for bits in (1, 2, 4, 8):
        image = picture("RGB", (10, 12)).quantize(2**bits)
        files += [
            encoded(image, "PNG", bits=bits),
            encoded(image, "PNG", bits=bits, transparency=1),
        ]
    for image in (picture("L", (10, 12)), picture("RGB", (10, 12))):
        files.append(encoded(image, "PNG", transparency=image.getpixel((0, 0))))
    assert difference(files) <= 1


def test_files_of_the_training_size_give_the_same_pixels(difference):
    assert difference([encoded(picture("L", (10, 12)), kind) for kind in ("PNG", "JPEG")]) == 0


def test_a_large_jpeg(difference):
    # The reader lets the decoder shrink it first.
    assert difference([encoded(picture("RGB", (640, 480)), "JPEG")]) <= 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("endian", "<>")
def test_images_are_turned_upright(difference, kind, endian):
    files = []
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = endian
        exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "camera", orientation
        files.append(encoded(picture("RGB", (20, 14)), kind, exif=exif))
    assert difference(files) <= 1


def test_codes_of_files(image_export, image_model):
    files = [encoded(picture("RGB", (10, 12)), kind) for kind in ("PNG", "JPEG")]
    with served(image_export.path) as predict:
        got = predict("image_bytes", {"image_bytes": files})["code"]
        for contents in (b"", encoded(picture("RGB", (10, 12)), "GIF")):
            with pytest.raises(tf.errors.InvalidArgumentError, match="PNG or JPEG"):
                predict("image_bytes", {"image_bytes": [contents]})
    np.testing.assert_allclose(got, image_model.encode(as_read(files, (12, 10, 3))), atol=1e-5)


def test_files_are_put_in_the_training_units(fit, images, tmp_path):
    gray = images[..., 0]
    model = fit(gray / 127.5 - 1)
    export = export_saved_model(model, tmp_path)
    files = [encoded(Image.fromarray(image), "PNG") for image in gray]
    with served(export.path) as predict:
        got = predict("image_bytes", {"image_bytes": files})["code"]
    np.testing.assert_allclose(got, model.encode(gray / 127.5 - 1), atol=1e-5)
    facts = json.loads((export.path / "assets.extra" / "aezoo.json").read_text())
    assert facts["pixel_range"] == [-1, 1]


@pytest.mark.parametrize(
    ("low", "high", "channels", "expected"),
    [
        (0, 1, 3, (0, 1)),
        (3, 200, 1, (0, 255)),
        (0, 40_000, 1, (0, 65535)),
        (-2.1, 2.6, 3, None),
        (0, 255, 5, None),
    ],
)
def test_units_follow_from_the_training_range(low, high, channels, expected):
    x = np.linspace(low, high, 8 * channels).reshape(2, 2, 2, channels)
    model = SimpleNamespace(kind="image", feature_shape=x.shape[1:], scaling=Scaling())
    model.scaling.adapt(x)
    assert choose_pixel_range(model, None) == expected


def test_given_units(image_model):
    assert choose_pixel_range(image_model, (16, 0)) == (16, 0)
    for wrong in [(1, 1), (0, np.nan), 255]:
        with pytest.raises(ValueError, match="two different numbers"):
            choose_pixel_range(image_model, wrong)
