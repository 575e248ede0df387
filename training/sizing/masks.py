"""Setting single weights to 0, and keeping them there in training."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.models.encoding_model import EncodingModel
from aezoo.training.sizing import networks


def strongest(kernels: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """Masks of the `count` weights with the highest `wᵢ² / Σ {wⱼ² : |wⱼ| ≥ |wᵢ|}`.

    The sum runs over the weight's own kernel. So no kernel's scale matters, small kernels lose a
    smaller share than large ones, and each one's largest weight is among the last to go.
    """
    scores = []
    for kernel in kernels:
        squares = np.square(kernel.ravel(), dtype="float64")
        order = np.argsort(-squares, kind="stable")
        score = np.empty(len(order))
        score[order] = squares[order] / np.maximum(np.cumsum(squares[order]), 1e-300)
        scores.append(score)
    joined = np.concatenate(scores)
    kept = np.zeros(len(joined), bool)
    kept[np.argsort(-joined, kind="stable")[:count]] = True
    masks = np.split(kept, np.cumsum([kernel.size for kernel in kernels])[:-1])
    return [mask.reshape(kernel.shape) for mask, kernel in zip(masks, kernels, strict=True)]


def zero_weakest(model: Any, count: int) -> None:
    """Sets all but the `strongest` `count` of the counted weights to 0, in place."""
    links = networks.counted_links(model)
    masks = strongest([link.kernel * link.gains for link in links], max(count, len(links)))
    for link, mask in zip(links, masks, strict=True):
        link.kernel = np.where(mask, link.kernel, 0)


class _Mask(keras.constraints.Constraint):
    def __init__(self, kept: np.ndarray, earlier: Any) -> None:
        self._kept, self._earlier = kept, earlier

    def __call__(self, kernel: Any) -> Any:
        return ops.where(self._kept, self._earlier(kernel) if self._earlier else kernel, 0)

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("A mask is no part of a model's config.")


@contextmanager
def keep_zeros(model: Any) -> Iterator[None]:
    """Inside the block, `model.fit` leaves the kernels' zeros at 0. Of an autoencoder, those of
    the encoder. The model is an ordinary one afterward, and can be saved at any time.

    >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, use_bias=False)])
    >>> model.set_weights([np.array([[0.0], [1.0]])])
    >>> model.compile("sgd", "mse")
    >>> with keep_zeros(model):
    ...     _ = model.fit(np.ones((8, 2)), np.zeros(8), verbose=0)
    >>> (model.get_weights()[0] == 0).tolist()
    [[True], [False]]
    """
    networks.check_trained(model, "Keeping zeros")
    layers = [link.layer for link in networks.counted_links(model)]
    earlier = [(layer.kernel.constraint, layer.kernel_constraint) for layer in layers]
    try:
        for layer in layers:
            layer.kernel.constraint = _Mask(layer.kernel.numpy() != 0, layer.kernel.constraint)
            if isinstance(model, EncodingModel):
                # Models with equal configs share traced steps. A layer without one shares none.
                layer.kernel_constraint = layer.kernel.constraint
        _forget_steps(model)
        yield
    finally:
        for layer, (own, configured) in zip(layers, earlier, strict=True):
            layer.kernel.constraint, layer.kernel_constraint = own, configured
        _forget_steps(model)


def _forget_steps(model: Any) -> None:
    """A traced step goes on applying the constraints that it was traced with."""
    model.train_function = None
    if hasattr(model, "_runners"):
        vars(model._runners).pop("train", None)
