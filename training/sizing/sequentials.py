"""Which plain `Sequential` models can change their size, and how to make one of other sizes."""

from typing import Any

import keras
from keras import activations, layers

from aezoo.models.networks import copy_weights
from aezoo.training.sizing.chain import CONVOLUTIONS, NORMS, Link, chain_of
from aezoo.training.sizing.sizes import Sizes

_UNIT_BY_UNIT = (
    *NORMS,
    *(layers.Activation, layers.ReLU, layers.LeakyReLU, layers.ELU, layers.PReLU),
    *(layers.Dropout, layers.GaussianDropout, layers.GaussianNoise, layers.Flatten),
    *(layers.MaxPooling1D, layers.MaxPooling2D, layers.AveragePooling1D, layers.AveragePooling2D),
    *(layers.GlobalMaxPooling1D, layers.GlobalMaxPooling2D),
    *(layers.GlobalAveragePooling1D, layers.GlobalAveragePooling2D),
)
_MIXING = (activations.softmax, activations.log_softmax, activations.sparsemax, activations.glu)


def check_sequential(model: keras.Sequential) -> None:
    if not model.built:
        raise ValueError(
            f"The model '{model.name}' has no weights yet. Start it with a `keras.Input`."
        )
    _, links = chain_of(model.layers)
    if not links:
        raise ValueError(f"The model '{model.name}' has no `Dense` layer or convolution to size.")
    inner = [layer for link in links[:-1] for layer in (link.layer, *link.followers)]
    for layer in model.layers:
        if cause := _obstacle(layer, layer in inner):
            raise ValueError(
                f"The size of '{model.name}' can't be changed: its {type(layer).__name__} layer "
                f"'{layer.name}' {cause}. Allowed are `Dense`, `Conv1D` and `Conv2D` layers with "
                "activations, dropout, batch normalization, pooling and `Flatten` between them."
            )


def _obstacle(layer: Any, hidden: bool) -> str | None:
    sized = isinstance(layer, (layers.Dense, *CONVOLUTIONS))
    if not sized and not isinstance(layer, _UNIT_BY_UNIT):
        if layer.trainable_weights or hasattr(layer, "tied_to"):
            return "has weights of another kind"
        return "may mix the units of a hidden layer" if hidden else None
    if hidden and getattr(layer, "activation", None) in _MIXING:
        return "has an activation that mixes the units of a hidden layer"
    if getattr(layer, "lora_enabled", False) or layer.quantization_mode:
        return "is quantized or has a low-rank adapter"
    last = getattr(layer, "axis", -1) in (-1, len(layer.input.shape) - 1)
    if not last or getattr(layer, "data_format", None) == "channels_first":
        return "does not keep its units on the last axis"
    return "convolves in groups" if getattr(layer, "groups", 1) > 1 else None


def sequential_of(model: keras.Sequential, sizes: Sizes) -> keras.Sequential:
    """A model like `model` but for its sizes, with new weights. What the layers at its ends have
    learned without training, such as a `Normalization`'s statistics, is kept."""
    leading, (*hidden, last) = chain_of(model.layers)
    filters, units = iter(sizes.filters), list(sizes.hidden_units)
    dense = [link for link in hidden if not link.convolves]
    stack = [_like(layer) for layer in leading]
    for link in hidden:
        if link.convolves:
            stack += _block(link, next(filters))
        elif units:
            stack += _block(link, units.pop(0))
        while units and link is dense[-1]:
            stack += _block(link, units.pop(0), suffix=f"_again_{len(stack)}")
    start = keras.Input(model.input_shape[1:], dtype=model.inputs[0].dtype)
    end = _block(last, sizes.code_dim)
    twin = keras.Sequential([start, *stack, *end], name=model.name)
    ends = [*stack[: len(leading)], *end[1:]]
    for layer, copy in zip([*leading, *last.followers], ends, strict=True):
        if not layer.trainable_weights:
            copy_weights(layer, copy)
    return twin


def _block(link: Link, width: int, suffix: str = "") -> list[Any]:
    own = _like(link.layer, suffix, **{"filters" if link.convolves else "units": width})
    return [own, *(_like(layer, suffix) for layer in link.followers)]


def _like(layer: Any, suffix: str = "", **changes: Any) -> Any:
    config = {**layer.get_config(), "name": layer.name + suffix, **changes}
    # A function of the user's own is not registered, so its name in the config leads nowhere.
    if "activation" in config and callable(getattr(layer, "activation", None)):
        config["activation"] = layer.activation
    return type(layer).from_config(config)
