"""What `speed.py` times: each model of the zoo, with its twins in stock Keras and PyTorch."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import stock_models as stock
import torch_models as peer

import aezoo
from aezoo.training.pretraining.association import Association
from aezoo.training.pretraining.links import Link

CROSS_ENTROPY = ("sparse_categorical_crossentropy",) * 2

Product = tuple[int, int, int, int]
"""Rows for each sample, inputs, outputs, and how many of `xW`, `xᵀg` and `gWᵀ` a step needs."""


class Workload(NamedTuple):
    """`reads` is the form of aezoo's input: "images", "flat" images, or the letter "table"."""

    ours: Callable[[], Any]
    keras: Callable[[], Any]
    torch: Callable[[], Any]
    products: list[Product]
    rows: int = 6400
    batch_size: int = 32
    losses: tuple[Any, Any] = ("mse", "mse")
    reads: str = "images"


def chain(*widths: int, first: int = 2) -> list[Product]:
    """A network's first layer needs no gradient for its input."""
    return [(1, *pair, 3 if at else first) for at, pair in enumerate(itertools.pairwise(widths))]


def preset(name: str) -> Callable[[], Any]:
    return lambda: aezoo.Autoencoder.from_preset(name)


def denoising(rows: int, hidden: int, batch_size: int) -> Workload:
    sigmoids = {"code_activation": "sigmoid", "output_activation": "sigmoid"}
    return Workload(
        lambda: aezoo.Autoencoder(hidden, (), noise=aezoo.layers.MaskingNoise(0.2), **sigmoids),
        lambda: stock.denoising(hidden),
        lambda: peer.Autoencoder(peer.chain(784, hidden, 784), peer.masked),
        chain(784, hidden, 784),
        rows,
        batch_size,
        reads="flat",
    )


def sparse(name: str, units: int) -> Workload:
    twins = lambda: stock.SparseAutoencoder(784, units), lambda: peer.Sparse(units)
    return Workload(preset(name), *twins, chain(784, units, 784))


def classifier(frozen: bool) -> Workload:
    return Workload(
        lambda: aezoo.Classifier(preset("sparse")(), freeze=frozen),
        lambda: stock.dense(256, 10, last="softmax", frozen=int(frozen)),
        lambda: peer.Classifier(frozen),
        chain(256, 10) if frozen else chain(784, 256, 10),
        losses=CROSS_ENTROPY,
    )


TILES = [(16, 49, 49, 2), (16, 49, 49, 3)]
STACK = (784, 512, 128, 32, 128, 512, 784)
WORKLOADS = {
    "denoising, small": denoising(1_000, 100, 100),
    "denoising, small batches": denoising(10_000, 100, 32),
    "denoising, large": denoising(60_000, 256, 128),
    "default, images": Workload(
        aezoo.DiscriminantAutoencoder,
        stock.Discriminant,
        peer.Discriminant,
        [(196, 9, 32, 2), (49, 288, 64, 3), *chain(3136, 256, 32, 256, 784, first=3)],
        8192,
        128,
    ),
    "default, table": Workload(
        aezoo.DiscriminantAutoencoder,
        lambda: stock.Discriminant(16),
        lambda: peer.Discriminant(16),
        chain(16, *[192] * 5, 32, 128, 16),
        16_000,
        256,
        reads="table",
    ),
    "sparse, 784-256": sparse("sparse", 256),
    "sparse, 784-784": sparse("yin-sparse", 784),
    "convolutional": Workload(
        preset("yin-mnist"),
        lambda: stock.convolutional(7, 1),
        lambda: peer.Convolutional(7, 1),
        TILES,
    ),
    "convolutional, correntropy": Workload(
        preset("yin-mnist"),
        lambda: stock.convolutional(7, 1),
        lambda: peer.Convolutional(7, 1, peer.correntropy),
        TILES,
        losses=(aezoo.losses.Correntropy(), stock.correntropy),
    ),
    "convolutional, overlapping and pooled": Workload(
        preset("convolutional"),
        lambda: stock.convolutional(2, 3),
        lambda: peer.Convolutional(2, 3),
        [(144, 49, 49, 2), (16, 49, 121, 3)],
    ),
    "RBM, 784-256": Workload(
        lambda: aezoo.RBM(256),
        lambda: stock.RBM(784, 256),
        lambda: peer.RBM(256),
        chain(784, 256, 784),
    ),
    "stacked or DBN, fine-tuning": Workload(
        preset("dbn"),
        lambda: stock.dense(*STACK[1:]),
        lambda: peer.Autoencoder(peer.chain(*STACK)),
        chain(*STACK),
    ),
    "a stage of pretraining, 784-256": Workload(
        lambda: Association([Link(256, keras.activations.sigmoid), Link(784)], 0.1, 0),
        lambda: keras.Sequential(
            [keras.layers.GaussianNoise(0.1), stock.dense(256, 784, last="linear")]
        ),
        lambda: peer.Autoencoder(peer.chain(784, 256, 784, last=False), peer.jittered),
        chain(784, 256, 784),
        reads="flat",
    ),
    "classifier, 784-256-10": classifier(frozen=False),
    "classifier, frozen": classifier(frozen=True),
}
