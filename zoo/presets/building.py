"""The objects that a preset's settings describe."""

from collections.abc import Callable, Mapping
from typing import Any

import keras

import aezoo
from aezoo.arguments import check_choice
from aezoo.presets.loading import load_preset, run_of
from aezoo.stored import read_model

_OF_CLASSIFIERS = ("hidden_units", "activation", "freeze", "noisy")
_ENCODERS = ("Autoencoder", "DiscriminantAutoencoder", "RBM")
_NETWORKS = ("MLP", "RBF", "SOM", "TimeDelay", "NARX")
_NEED_LABELS = ("shift", "prototype_weight")


def build_object(value: Any) -> Any:
    """`value` with each `{"class_name": ..., "config": ...}` in it made into that object.

    The names are aezoo's public ones, or as Keras serializes them.
    """
    if isinstance(value, list):
        return [build_object(each) for each in value]
    if not isinstance(value, Mapping):
        return value
    name = value.get("class_name")
    if name is None:
        return {key: build_object(each) for key, each in value.items()}
    if name == "__tuple__" or "module" in value:
        return make_checked(
            keras.saving.deserialize_keras_object, {"config": value, "safe_mode": True}
        )
    if stray := sorted(set(value) - {"class_name", "config"}):
        raise ValueError(
            f"`{stray[0]}` can't stand beside `class_name`. Put arguments in `config`."
        )
    homes = (aezoo, aezoo.layers, aezoo.losses, aezoo.shifts, aezoo.optimizers)
    for home in (*homes, keras.optimizers, keras.losses):
        found = getattr(home, str(name), None)
        if isinstance(found, type) and hasattr(found, "get_config"):
            return make_checked(found, build_object(value.get("config", {})))
    raise ValueError(
        f"The settings name the class {name!r}, which is none of aezoo's models, layers, losses or "
        "shifts, and no Keras loss or optimizer."
    )


def make_checked(kind: Callable, arguments: Any) -> Any:
    """`kind(**arguments)`, where the arguments come from a user's settings."""
    try:
        return kind(**arguments)
    except TypeError as error:
        raise ValueError(f"The settings don't fit `{kind.__name__}`: {error}") from error


def build_model(settings: Mapping[str, Any], kind: Any, labeled: bool, **overrides: Any) -> Any:
    """The untrained model of a preset, of the class that the preset names, or else of `kind`.

    Args:
        labeled: If not, a discriminant autoencoder becomes a plain one.
    """
    if "class" in settings:
        name = check_choice("class", settings["class"], [*_ENCODERS, *_NETWORKS])
        if name in _NETWORKS and not issubclass(getattr(aezoo, name), kind):
            raise ValueError(
                f"The preset is for `{name}`, which is no autoencoder and trains from Python. Call "
                f"`aezoo.{name}.from_preset`."
            )
        kind = getattr(aezoo, name)
    arguments = build_object(dict(settings.get("model", {}))) | overrides
    if arguments.get("patches") and "code_dim" in overrides:
        raise ValueError("The preset's patches set the size of the code. Leave that out.")
    if kind is aezoo.DiscriminantAutoencoder and not labeled:
        kind = aezoo.Autoencoder
    if kind is aezoo.Autoencoder and not labeled:
        arguments = {k: v for k, v in arguments.items() if k not in _NEED_LABELS}
    return make_checked(kind, arguments)


def build_classifier(settings: Mapping[str, Any], encoder: Any) -> Any:
    """The classifier of a preset, on `encoder`."""
    stage = settings.get("classifier", {})
    return aezoo.Classifier(
        encoder, **{name: stage[name] for name in _OF_CLASSIFIERS if name in stage}
    )


def compile_arguments(stage: Mapping[str, Any]) -> dict[str, Any]:
    """A new optimizer, and the loss, for `compile`."""
    optimizer = build_object(stage.get("optimizer", {"class_name": "CosineAdam"}))
    optimizer = keras.optimizers.get(optimizer)
    if "learning_rate" in stage:
        optimizer.learning_rate = stage["learning_rate"]
    return {"optimizer": optimizer, "loss": build_object(stage.get("loss"))}


def model_of(kind: Any, preset: Any, load_weights: bool, overrides: dict[str, Any]) -> Any:
    """`kind.from_preset`."""
    if load_weights and (run := run_of(preset)):
        if overrides:
            raise ValueError(
                f"A trained model's `{next(iter(overrides))}` is fixed. Pass `load_weights=False` "
                "for a new model with the run's settings."
            )
        model = read_model(run / "model.keras")
    else:
        settings = load_preset(preset)
        if issubclass(kind, aezoo.Classifier):
            own = {name: overrides.pop(name) for name in _OF_CLASSIFIERS if name in overrides}
            settings["classifier"] = settings.get("classifier", {}) | own
            encoder = build_model(settings, aezoo.Autoencoder, False, **overrides)
            model, settings = build_classifier(settings, encoder), settings["classifier"]
        else:
            labeled = "class" in settings or issubclass(kind, aezoo.DiscriminantAutoencoder)
            model = build_model(settings, kind, labeled, **overrides)
        model.compile(**compile_arguments(settings))
    if not isinstance(model, kind):
        name = type(model).__name__
        raise ValueError(f"{preset} is for `{name}`. Call `aezoo.{name}.from_preset`.")
    return model
