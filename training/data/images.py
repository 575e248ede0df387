"""Folders of images, brought to one size and one kind of color."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from aezoo.fitting.disk import collected
from aezoo.tables.names import listed
from aezoo.training.data.dataset import Data

MAX_PIXELS = 120_000_000
MAX_KEPT_SIDE = 128
"""Images that all have one size keep it up to this many pixels a side."""
RESIZED_SIDE = 64
"""The longer side that other images are reduced to, at which a CPU trains in minutes."""

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_GRAY_MODES = ("1", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L")
_PARTS = ("train", "test", "val", "valid", "validation")

Shape = tuple[int, ...]


def check_pixels(height: int, width: int, source: str) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(
            f"{source} is {width} × {height} pixels, and the limit is {MAX_PIXELS:,} per image. "
            "Reduce its size."
        )


def common_shape(shapes: Sequence[Shape]) -> Shape:
    """The shape for images of these shapes: `(height, width)`, and 3 if any has color."""
    sizes = np.array([shape[:2] for shape in shapes])
    size = np.median(sizes, axis=0)
    if (sizes != size).any() or size.max() > MAX_KEPT_SIDE:
        size *= min(1, RESIZED_SIDE / size.max())
    height, width = (max(1, round(side)) for side in size)
    color = any(shape[2:] not in ((), (1,)) for shape in shapes)
    return (height, width, 3) if color else (height, width)


def to_pixels(image: Image.Image, shape: Shape) -> np.ndarray:
    """The image upright, on white where it is transparent, stretched to `shape`, as uint8."""
    mode = "RGB" if shape[2:] == (3,) else "L"
    image.draft(None, (2 * max(shape[:2]),) * 2)
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which would turn these white or black.
        white = 65535 if image.mode != "F" else 1 if np.asarray(image).max() <= 1 else 255
        levels = np.clip(np.asarray(image) / white, 0, 1)
        image = Image.fromarray(np.rint(255 * levels).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    resized = image.convert(mode).resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
    return np.asarray(resized).reshape(shape)


def image_suffixes() -> set[str]:
    return {suffix for suffix, kind in Image.registered_extensions().items() if kind in _FORMATS}


def read_images(path: Path, input_shape: Shape | None, lazily: bool) -> Data:
    """Reads one image, or a folder in which each subfolder is a class."""
    folder = path if path.is_dir() else path.parent
    source = path.resolve().name
    if input_shape is not None and (
        len(input_shape) < 2 or input_shape[2:] not in ((), (1,), (3,))
    ):
        raise ValueError(
            f"{source} holds images, but the model takes rows of shape {input_shape}. "
            "Give it data of the kind that it was trained on."
        )
    files = sorted(_files(folder, frozenset())) if path.is_dir() else [path]
    suffixes = image_suffixes()
    names = [file.relative_to(folder) for file in files if file.suffix.lower() in suffixes]
    strays = [file.relative_to(folder) for file in files if file.suffix.lower() not in suffixes]
    if not names:
        raise ValueError(
            f"{source} holds no images ({', '.join(_FORMATS)}). Give a folder with a subfolder of "
            "images per class, or the path of a table."
        )
    shapes = [_shape(folder, name) for name in names]
    tops = {name.parts[0].lower() for name in names}
    parted = "train" in tops and tops <= set(_PARTS) and any(len(n.parts) > 2 for n in names)
    test_part = next((part for part in _PARTS[1:] if parted and part in tops), None)
    in_test = np.array([name.parts[0].lower() == test_part for name in names])
    shape = input_shape or common_shape([shapes[at] for at in np.flatnonzero(~in_test)])

    x = collected((_read(folder, name, shape)[None] for name in names), lazily)
    classes = [name.parts[parted] if len(name.parts) > parted + 1 else None for name in names]
    resized = sum(own[:2] != shape[:2] for own in shapes)
    color = "color" if shape[2:] == (3,) else "gray"
    notes = [f"{len(x)} images, as {shape[1]} × {shape[0]} in {color}; {resized} were resized."]
    if strays:
        notes.append(f"Skipped files that are not images ({len(strays)}): {listed(strays, 3)}.")
    ids = np.array([name.as_posix() for name in names])
    data = Data(x, np.array(classes, dtype=object), ids=ids, source=source, notes=notes)
    if test_part is None:
        return data
    data, test = data.take(~in_test), data.take(in_test)
    test.source, test.notes, data.test = f"{source}/{test_part}", [], test
    return data


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Every file that isn't hidden. Links are followed, but not in a circle."""
    if folder.resolve() in above:
        return
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _files(entry, above | {folder.resolve()})
        else:
            yield entry


@contextmanager
def _opened(folder: Path, name: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            # Given a path, Pillow maps a rotated TIFF into memory with its sides swapped.
            (folder / name).open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            yield image
    except Image.DecompressionBombError:
        raise ValueError(
            f"{folder / name} has more pixels than the limit of {MAX_PIXELS:,} per image. "
            "Reduce its size."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "unknown format" if isinstance(error, UnidentifiedImageError) else error
        raise ValueError(
            f"{folder / name} can't be read as an image ({cause}). Replace or remove it."
        ) from None


def _read(folder: Path, name: Path, shape: Shape) -> np.ndarray:
    with _opened(folder, name) as image:
        return to_pixels(image, shape)


def _shape(folder: Path, name: Path) -> Shape:
    """The upright shape, from the file's header."""
    with _opened(folder, name) as image:
        width, height = image.size
        gray = image.mode in _GRAY_MODES
        if image.mode == "P" and width * height <= MAX_PIXELS:
            gray = not np.ptp(np.reshape(image.getpalette() or [], (-1, 3)), axis=1).any()
        # A PNG would be decoded in search of EXIF data, and Pillow sizes a TIFF upright itself.
        if "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
    check_pixels(height, width, str(folder / name))
    return (height, width) if gray else (height, width, 3)
