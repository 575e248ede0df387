"""Adds a checked version to a TensorFlow Serving folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf

from aezoo.export.description import describe_export
from aezoo.export.proof import Export, check_exportable
from aezoo.export.quiet import quiet
from aezoo.export.serving.check import check_version
from aezoo.export.serving.images import PixelRange, choose_pixel_range
from aezoo.export.serving.signatures import choose_signatures, write_signatures
from aezoo.export.serving.versions import DESCRIPTION, check_base, draft_for, next_version, publish
from aezoo.export.serving.warmup import write_warmup
from aezoo.files import PathLike


@dataclass(frozen=True)
class SavedModelExport(Export):
    """A checked version in a Serving folder, and the names of its `signatures`."""

    signatures: tuple[str, ...]


def export_saved_model(
    model: Any,
    base: PathLike,
    *,
    signatures: Sequence[str] | str = (),
    new_code_space: bool = False,
    pixel_range: PixelRange | None = None,
) -> SavedModelExport:
    """Writes the encoder as `base/1`, or as the version after the newest one there.

    The version appears at once, and only after each of its signatures has agreed with Keras in a
    graph session. `serving_default` takes raw features. A model trained on a data frame also gets
    `columns`, with one input per column, and an image model `image_bytes`, for PNG and JPEG files.

    Args:
        model: A trained model of the zoo.
        base: The folder that TensorFlow Serving watches.
        signatures: Any of "reconstruction", "class", "novelty" and a map's "winner" to add; and
            "columns" for a table of over 500 columns, which doesn't get it unasked.
        new_code_space: Allows a version whose codes don't compare with the newest one's.
        pixel_range: Black and white in the training data's units. By default, the first of
            (0, 1), (−1, 1), (0, 255) and (0, 65535) that holds the training values; if none does,
            there is no `image_bytes`.

    Raises:
        ExportError: If the code space differs, or the export fails its check.
        OSError: If it can't be written. Neither leaves anything behind.

    >>> import tempfile
    >>> model = aezoo.Autoencoder(code_dim=2, seed=0)
    >>> model.compile()
    >>> _ = model.fit(np.random.default_rng(0).normal(size=(64, 6)), verbose=0)
    >>> with tempfile.TemporaryDirectory() as base:
    ...     export = export_saved_model(model, base, signatures=["novelty"])
    >>> export.path.name, export.signatures
    ('1', ('serving_default', 'novelty'))
    """
    check_exportable(model)
    base = check_base(base)
    pixel_range = choose_pixel_range(model, pixel_range)
    description = describe_export(model)
    kept_space = None if new_code_space else description["code_space"]
    next_version(base, kept_space)  # to refuse before the work; `publish` has the last word
    asked = [signatures] if isinstance(signatures, str) else list(signatures)
    chosen = choose_signatures(model, asked, pixel_range)
    description |= {"signatures": list(chosen), "pixel_range": pixel_range}
    with _write_errors_explained(base), quiet(), draft_for(base) as draft:
        write_signatures(draft, model, chosen)
        (draft / DESCRIPTION).parent.mkdir()
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2))
        write_warmup(draft, {name: signature.form.request for name, signature in chosen.items()})
        error, latency = check_version(draft, model, chosen)
        size = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
        version = publish(draft, base, kept_space)
    return SavedModelExport(version, size, error, latency, description["code_space"], tuple(chosen))


@contextmanager
def _write_errors_explained(base: Path) -> Iterator[None]:
    cure = "Free some space, or choose a folder that you may write to."
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OSError(error.errno, f"No version was added to {base}: {cause}. {cure}") from error
    except tf.errors.OpError as error:
        # TensorFlow words a failed write as "file; cause [operation]".
        cause = error.message.rpartition("; ")[2].partition(" [")[0]
        raise OSError(f"No version was added to {base}: {cause}. {cure}") from error
