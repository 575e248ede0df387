"""The signatures of an export: each answer, for each form of request."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from aezoo.arguments import check_choice
from aezoo.export.archive import Endpoint, features_spec, write_archive
from aezoo.export.proof import ExportError, synthetic_rows
from aezoo.export.serving.answers import OPTIONAL_ANSWERS, Answer, code
from aezoo.export.serving.columns import columns_form
from aezoo.export.serving.forms import Form, checked_features, features_form
from aezoo.export.serving.images import PixelRange, images_form

DEFAULT = "serving_default"
MOST_COLUMNS = 500
"""A wider table gets named inputs only on request, since each one slows exporting and serving."""

_CHECKED_ROWS = 8


class Signature(NamedTuple):
    form: Form
    answer: Answer


def choose_signatures(
    model: Any, asked: Sequence[str], pixel_range: PixelRange | None
) -> dict[str, Signature]:
    """The signatures that suit the model's input, and those `asked` for."""
    _check_asked(model, asked)
    answers = {name: answer for name, answer in OPTIONAL_ANSWERS.items() if name in asked}
    rows = synthetic_rows(model, _CHECKED_ROWS)
    features, others = features_form(model, rows), {}
    if model.schema and ("columns" in asked or len(model.schema.columns) <= MOST_COLUMNS):
        others["columns"] = columns_form(model.schema, rows, model.fills_gaps)
    if pixel_range is not None:
        others["image_bytes"] = images_form(model.feature_shape, pixel_range, rows)
    signatures = {DEFAULT: Signature(features, code)}
    signatures |= {name: Signature(features, answer) for name, answer in answers.items()}
    for form_name, form in others.items():
        signatures[form_name] = Signature(form, code)
        for name, answer in answers.items():
            signatures[f"{name}_from_{form_name}"] = Signature(form, answer)
    return signatures


def _check_asked(model: Any, asked: Sequence[str]) -> None:
    for name in asked:
        check_choice("signatures", name, [*OPTIONAL_ANSWERS, "columns"])
    if "class" in asked and (model.classes_ is None or not hasattr(model, "class_index_of")):
        raise ValueError(
            "The 'class' signature needs a model that classifies, but this is a plain "
            f"{type(model).__name__}. Leave it out, or train a `DiscriminantAutoencoder`."
        )
    if {"reconstruction", "novelty"} & set(asked) and not hasattr(model, "decode"):
        raise ValueError(
            "The 'reconstruction' and 'novelty' signatures need a decoder, but a "
            f"{type(model).__name__} has none. Leave them out."
        )
    if "winner" in asked and not hasattr(model, "winner_of"):
        raise ValueError(
            f"The 'winner' signature needs a `SOM`, but this is a {type(model).__name__}. Leave "
            "it out."
        )
    if "columns" in asked and not model.schema:
        raise ValueError(
            "The 'columns' signature needs named columns, but this model was trained on an "
            f"array. Send rows to '{DEFAULT}', or train on a data frame."
        )


def write_signatures(folder: Path, model: Any, signatures: dict[str, Signature]) -> None:
    # Signatures with one answer share one trace of the network, which is the slow part.
    answers = {signature.answer for signature in signatures.values()}
    traced = {answer: _traced(model, answer) for answer in answers}
    endpoints = {
        name: Endpoint(_chain(form.read, traced[answer]), list(form.inputs.values()))
        for name, (form, answer) in signatures.items()
    }
    write_archive(folder, endpoints, [model.encoder])
    _name_inputs(folder, signatures)


def _traced(model: Any, answer: Answer) -> Callable:
    def respond(features: Any) -> dict[str, Any]:
        return answer(model, checked_features(model, features))

    try:
        return tf.function(respond, autograph=False).get_concrete_function(features_spec(model))
    except Exception as error:
        raise ExportError(
            "The model can't be written as a graph, so nothing was exported. Write your own "
            f"layers with `keras.ops`, for any batch size. {error}"
        ) from error


def _chain(read: Callable, respond: Callable) -> Callable:
    def serve(*inputs: Any) -> dict[str, Any]:
        return respond(read(*inputs))

    return serve


def _name_inputs(folder: Path, signatures: dict[str, Signature]) -> None:
    """A tensor's name must be an identifier, but the key that Serving finds it by is any text."""
    renames = [
        (name, spec.name, key)
        for name, signature in signatures.items()
        for key, spec in signature.form.inputs.items()
        if key != spec.name
    ]
    if not renames:
        return
    path = folder / "saved_model.pb"
    saved = SavedModel.FromString(path.read_bytes())
    for name, identifier, key in renames:
        inputs = saved.meta_graphs[0].signature_def[name].inputs
        inputs[key].CopyFrom(inputs[identifier])
        del inputs[identifier]
    path.write_bytes(saved.SerializeToString(deterministic=True))
    # It is optional, and holds a checksum of the file as it was.
    (folder / "fingerprint.pb").unlink(missing_ok=True)
