"""What sizing must know of each kind of model: where its layers are, and how to make another."""

from typing import Any

import keras
import numpy as np

from aezoo.models import MLP, RBM, Autoencoder
from aezoo.models.encoding_model import EncodingModel
from aezoo.training.sizing.chain import Link, chain_of
from aezoo.training.sizing.sequentials import check_sequential, sequential_of
from aezoo.training.sizing.sizes import Sizes


def check_sizable(model: Any) -> None:
    if isinstance(model, keras.Sequential):
        check_sequential(model)
    elif not isinstance(model, Autoencoder | MLP) or isinstance(model, RBM):
        raise ValueError(
            "`model` must be an `aezoo.Autoencoder`, a `DiscriminantAutoencoder`, an `aezoo.MLP` "
            f"or a `keras.Sequential`. Received a model of the class {type(model).__name__}."
        )
    elif isinstance(model, Autoencoder):
        config = model.get_config()
        if own := [name for name in ("patches", "encoder", "decoder") if config[name] is not None]:
            raise ValueError(
                f"The size of an autoencoder made with `{own[0]}` can't be changed. Describe its "
                "layers with `hidden_units` and `filters` instead."
            )


def check_trained(model: Any, purpose: str) -> None:
    check_sizable(model)
    if isinstance(model, EncodingModel) and not model.fitted:
        raise ValueError(f"{purpose} needs a trained model. Call `fit` first.")


def check_code_can_vary(model: Any, argument: str) -> None:
    if not isinstance(model, Autoencoder):
        raise ValueError(
            f"`{argument}` is for autoencoders: the targets fix the size of this "
            f"{type(model).__name__}'s output. Leave it out."
        )


def check_has_units(model: Any, code: bool) -> None:
    """Whether there is any width for `Sizes.changed` to change."""
    sizes = sizes_of(model)
    if code:
        check_code_can_vary(model, "code")
    elif not sizes.filters + sizes.hidden_units:
        otherwise = ", or pass `code=True` to size its code" * isinstance(model, Autoencoder)
        raise ValueError(f"The model has no hidden layer. Give it one{otherwise}.")


def _encoder_layers(model: Any) -> list[Any]:
    return getattr(model, "encoder_network", model).layers


def counted_links(model: Any) -> list[Link]:
    """The links whose weights count: those that an export holds, so none of a decoder."""
    return chain_of(_encoder_layers(model))[1]


def whole_chain(model: Any) -> tuple[list[Any], list[Link]]:
    """`chain_of` the way from scaled inputs to outputs, which leads through any decoder."""
    decoder = model.decoder_network.layers if isinstance(model, Autoencoder) else []
    return chain_of([*_encoder_layers(model), *decoder])


def sizes_of(model: Any) -> Sizes:
    *hidden, last = counted_links(model)
    filters = tuple(link.units for link in hidden if link.convolves)
    return Sizes(filters, tuple(link.units for link in hidden if not link.convolves), last.units)


def count_weights(model: Any) -> int:
    """How many entries of the counted kernels are not 0."""
    return sum(int(np.count_nonzero(link.kernel)) for link in counted_links(model))


def weights_at(links: list[Link], sizes: Sizes) -> int:
    """How many weights the counted `links` would have at other `sizes` of the same depth."""
    filters, units = iter(sizes.filters), iter(sizes.hidden_units)
    widths = [next(filters if link.convolves else units) for link in links[:-1]]
    total, inputs = 0.0, 1.0
    for link, width in zip(links, [*widths, sizes.code_dim], strict=True):
        outputs = width / link.units
        total += np.prod(link.layer.kernel.shape) * inputs * outputs
        inputs = outputs
    return round(total)


def arguments_for(model: Any, sizes: Sizes) -> dict[str, Any]:
    """The constructor's arguments that give a built model of the zoo these sizes.

    They spell out what "auto" came to, since naming the widths changes what it stands for.
    """
    arguments: dict[str, Any] = {"hidden_units": list(sizes.hidden_units)}
    if isinstance(model, Autoencoder):
        chosen = model._layout.chosen
        arguments |= {"code_dim": sizes.code_dim, "normalize": chosen["normalize"]}
        if sizes.filters:
            arguments |= {"filters": [*sizes.filters], "kernel_sizes": [*chosen["kernel_sizes"]]}
        if "global_pooling" in chosen:
            arguments["global_pooling"] = True
        if chosen["decoder_units"] is not None:
            arguments["decoder_units"] = list(chosen["decoder_units"])
    return arguments


def untrained(model: Any, sizes: Sizes | None = None) -> Any:
    """A model like `model` with new weights, and if that is built, perhaps of other sizes."""
    if isinstance(model, keras.Sequential):
        return sequential_of(model, sizes or sizes_of(model))
    arguments = {} if sizes is None else arguments_for(model, sizes)
    twin = type(model).from_config({**model.get_config(), **arguments})
    twin.kind, twin.schema, twin.random_seed = model.kind, model.schema, model.random_seed
    if chosen := model._layout.chosen:
        twin._layout.chosen = {name: arguments.get(name, value) for name, value in chosen.items()}
    return twin


def built_like(model: Any, sizes: Sizes) -> Any:
    """`untrained` at the same depth, and built for the rows and classes that `model` knows."""
    twin = untrained(model, sizes)
    if isinstance(twin, EncodingModel):
        twin.build_from_config({**model.get_build_config(), "chosen": twin._layout.chosen})
    return twin


def compile_like(model: Any, twin: Any) -> None:
    """Compiles `twin` as `model` is, if it is, with an optimizer and metrics of its own."""

    def renewed(part: Any) -> Any:
        stateful = isinstance(part, keras.Optimizer | keras.Metric)
        return type(part).from_config(part.get_config()) if stateful else part

    if not model.compiled:
        return
    # The objects as they were given: `get_compile_config` loses functions that aren't registered.
    arguments = {**model._compile_config.config, "optimizer": model.optimizer}
    if isinstance(model, EncodingModel):
        arguments["tuned"] = model.tuned
    twin.compile(**keras.tree.map_structure(renewed, arguments))


def adapted(model: Any, x: Any, y: Any) -> Any:
    """`model` if it knows its data, or else a compiled copy that does, so that it has sizes."""
    if not isinstance(model, EncodingModel) or model.fitted:
        return model
    twin = untrained(model)
    twin.adapt(x, y)
    compile_like(model, twin)
    return twin
