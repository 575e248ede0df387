"""A copy of a trained model with more or fewer units, which keeps what the model has learned."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from aezoo.arguments import check_count, check_sizes
from aezoo.layers import TiedDense
from aezoo.models.encoding_model import EncodingModel
from aezoo.models.networks import copy_weights
from aezoo.training.data import Data
from aezoo.training.sizing import networks
from aezoo.training.sizing.chain import Link
from aezoo.training.sizing.redundancy import substitute
from aezoo.training.sizing.sizes import Sizes

_SAMPLE_VALUES = 2**20
_SAMPLE_ROWS = (64, 4096)


class _Change(NamedTuple):
    """What becomes of a layer's units: of the `old` ones, those `kept` are the first of `new`.

    Where some go, `mix` is a `Substitution`'s and `means` holds the old units' mean values.
    """

    old: int
    new: int
    kept: np.ndarray
    mix: np.ndarray | None = None
    means: np.ndarray | None = None

    def carried(self, values: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """`fresh`, with the kept units' `values`. The last axes run over positions, then units."""
        if values.shape == fresh.shape:
            return values
        result = fresh.reshape(*fresh.shape[:-1], -1, self.new).copy()
        values = values.reshape(*values.shape[:-1], -1, self.old)
        result[..., : len(self.kept)] = values[..., self.kept]
        return result.reshape(fresh.shape)

    def read_by(self, kernel: np.ndarray) -> np.ndarray:
        """A kernel that read the old units, for the kept ones and with 0 for any others."""
        by_unit = kernel.reshape(-1, self.old, kernel.shape[-1])
        if self.mix is not None:
            by_unit = self.mix @ by_unit
        by_unit = np.pad(by_unit, [(0, 0), (0, self.new - len(self.kept)), (0, 0)])
        return by_unit.reshape(*kernel.shape[:-2], -1, kernel.shape[-1])


def resize(
    model: Any,
    hidden_units: Sequence[int] | None = None,
    filters: Sequence[int] | None = None,
    code_dim: int | None = None,
    *,
    x: Any = None,
) -> Any:
    """A copy of `model` with layers of other widths, compiled as it is but with a new optimizer.

    New units start with random weights in and zeros out, so the copy computes the same function.
    The units that go are those that the others can best stand in for, by least squares on `x`,
    and their weights are handed over. A decoder that mirrors the encoder changes with it.

    Args:
        model: A trained autoencoder or `MLP` of the zoo, or a `keras.Sequential`.
        hidden_units: A width for each of its hidden dense layers; `filters` for each convolution.
        code_dim: An autoencoder's.
        x: Training rows, if any layer is to shrink.

    >>> model = keras.Sequential([keras.Input((3,)), *map(keras.layers.Dense, (4, 1))])
    >>> x = np.random.default_rng(0).normal(size=(50, 3))
    >>> np.allclose(resize(model, [9])(x), model(x), atol=1e-5)
    True
    """
    networks.check_trained(model, "Resizing")
    own = networks.sizes_of(model)
    if code_dim is not None:
        networks.check_code_can_vary(model, "code_dim")
    sizes = Sizes(
        _widths("filters", filters, own.filters),
        _widths("hidden_units", hidden_units, own.hidden_units),
        own.code_dim if code_dim is None else check_count("code_dim", code_dim),
    )
    return resized(model, sizes, x)


def _widths(name: str, given: Any, own: tuple[int, ...]) -> tuple[int, ...]:
    widths = own if given is None else check_sizes(name, given)
    if len(widths) != len(own):
        raise ValueError(
            f"`{name}` must have a width for each of the model's {len(own)} such layers, which "
            f"now have {list(own)}. Received: {name}={given}. `search_sizes` tries other depths."
        )
    return widths


def resized(model: Any, sizes: Sizes, x: Any = None) -> Any:
    """`resize`, for a checked model and sizes."""
    twin = networks.built_like(model, sizes)
    (leading, old), (new_leading, new) = map(networks.whole_chain, (model, twin))
    for pair in zip(_fixed_parts(model, leading), _fixed_parts(twin, new_leading), strict=True):
        copy_weights(*pair)
    changes = _changes(old, new, _outputs(model, leading, old, x))
    width = old[0].layer.input.shape[-1]
    before = [_Change(width, width, np.arange(width)), *changes[:-1]]
    for parts in zip(old, new, before, changes, strict=True):
        _transfer(*parts)
    if hasattr(model, "prototypes"):
        code, points = changes[len(networks.counted_links(model)) - 1], twin.prototypes.points
        points.assign(code.carried(model.prototypes.points.numpy(), np.zeros(points.shape)))
    _cancel_echoes(new, changes)
    networks.compile_like(model, twin)
    return twin


def _fixed_parts(model: Any, leading: list[Any]) -> list[Any]:
    """The layers outside the chain, whose size stays."""
    if not isinstance(model, EncodingModel):
        return leading
    around = [layer for layer in model.encoder.layers if layer is not model.encoder_network]
    return [*around, *model.noises]


def _outputs(model: Any, leading: list[Any], links: list[Link], x: Any) -> Iterator[np.ndarray]:
    """For each link, what its units give on a sample of `x`, as `(rows · positions, units)`."""
    if x is None:
        raise ValueError("Removing units needs rows to show which are redundant. Pass `x`.")
    ours = isinstance(model, EncodingModel)
    x = model.features(x) if ours else np.asarray(x)
    rows = int(np.clip(_SAMPLE_VALUES // math.prod(x.shape[1:]), *_SAMPLE_ROWS))
    values = np.asarray(Data(x).sample(rows).x, "float32")
    for layer in [model.scaling, *leading] if ours else leading:
        values = layer(values)
    for link in links:
        values = link(values)
        found = ops.convert_to_numpy(ops.cast(values, "float32")).reshape(-1, link.units)
        if not np.isfinite(found).all():
            raise ValueError(f"The layer '{link.layer.name}' gives NaN or infinity on `x`.")
        yield found


def _changes(old: list[Link], new: list[Link], outputs: Iterator[np.ndarray]) -> list[_Change]:
    shrinks = any(after.units < link.units for link, after in zip(old, new, strict=True))
    changes: list[_Change] = []
    for index, (link, after) in enumerate(zip(old, new, strict=True)):
        values = next(outputs) if shrinks else None
        change = _Change(link.units, after.units, np.arange(link.units))
        if link.tied and after.units != link.units:  # it rebuilds what its partner reads
            partner = [each.layer for each in old].index(link.layer.tied_to)
            change = changes[partner - 1]
        elif values is not None and after.units < link.units:
            reader = old[index + 1]
            weights = reader.kernel * reader.gains
            outgoing = weights.reshape(-1, link.units, weights.shape[-1]).swapaxes(0, 1)
            outgoing = outgoing.reshape(link.units, -1)
            kept, mix = substitute(values, outgoing, after.units, reader.takes_constants)
            change = change._replace(kept=kept, mix=mix)
        if values is not None and after.units < link.units:
            change = change._replace(means=values.mean(axis=0))
        changes.append(change)
    return changes


def _transfer(old: Link, new: Link, inputs: _Change, outputs: _Change) -> None:
    """Sets the weights of `new`, given what became of the units that it reads and of its own."""

    def carry(source: Any, target: Any) -> None:
        target.assign(outputs.carried(source.numpy(), target.numpy()))

    if old.layer.use_bias:
        carry(old.layer.bias, new.layer.bias)
    for source, target in zip(old.followers, new.followers, strict=True):
        for pair in zip(source.weights, target.weights, strict=True):
            carry(*pair)
    if not old.tied:
        kernel = outputs.carried(inputs.read_by(old.kernel), new.kernel)
        by_unit = kernel.reshape(-1, inputs.new, kernel.shape[-1])
        by_unit[:, len(inputs.kept) :] = 0  # toward new units too: a tied decoder runs backward
        new.kernel = by_unit.reshape(kernel.shape)
    if inputs.means is not None and new.takes_constants:  # the sums keep their means
        left = new.response_to(inputs.means[inputs.kept])
        new.add_to_sums(outputs.carried(old.response_to(inputs.means), left) - left)


def _cancel_echoes(links: list[Link], changes: list[_Change]) -> None:
    """A tied decoder reads its new units through their random weights. They get no input, so each
    gives a constant, which the next bias must take back."""
    for link, reader, change in zip(links, links[1:], changes, strict=False):
        if not reader.tied or change.new <= change.old:
            continue
        if not link.tied:
            raise ValueError(
                "With `tied=True` the code can't grow: the decoder would read the new units, and "
                "change its output. Grow the hidden layers only, or use `search_sizes`."
            )
        if not (level := float(link.layer.activation(ops.zeros(())))):
            continue
        if not isinstance(reader.layer, TiedDense):
            raise ValueError(
                "Tied convolutions can grow only with an activation that is 0 at 0, such as ReLU "
                f"or tanh. This one gives {level:g}. Change `activation`, or use `search_sizes`."
            )
        reader.add_to_sums(reader.response_to(-level * (np.arange(change.new) >= change.old)))
