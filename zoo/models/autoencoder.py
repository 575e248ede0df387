"""The autoencoder that the zoo's other models extend."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import keras
from keras import ops

from aezoo import layers
from aezoo.arguments import check_choice, check_count, check_layers, check_number, check_sizes
from aezoo.fitting.survey import Survey
from aezoo.layers import KLSparsity, Scaling
from aezoo.models import defaults
from aezoo.models.decoding_model import DecodingModel
from aezoo.models.networks import Blueprint, final_activation, fit_decoder, fit_encoder
from aezoo.models.patches import Patches
from aezoo.models.preparing import Log, ScalingAlone, checked_preparation, scaling_for
from aezoo.models.stored_model import FORMAT_1_CHOICES

_RANGES = {
    **dict.fromkeys(["sigmoid", "hard_sigmoid", "relu", "relu6", "softplus"], (0.0, 1.0)),
    **dict.fromkeys(["tanh", "hard_tanh", "softsign"], (-1.0, 1.0)),
}


@keras.saving.register_keras_serializable("aezoo")
class Autoencoder(DecodingModel):
    """A denoising autoencoder for tables, images or sequences, in their own units.

    Args:
        code_dim: The size of the code.
        hidden_units: The widths of the dense layers before the code.
        filters: The filters of the convolutions before those; `()` for none. By default, images
            and sequences get convolutions unless `hidden_units` is given.
        kernel_sizes: One for each convolution. By default 3 for images and 5 for sequences.
        decoder_units: The widths of the decoder's dense layers. By default they mirror
            `hidden_units` if those are given.
        normalize: Whether batch normalization follows each hidden layer of the encoder, but for
            a first convolution. By default only in a discriminant autoencoder whose
            `hidden_units` are not given.
        global_pooling: Whether the last convolution's output is averaged over time or place. By
            default only in such a discriminant autoencoder, for sequences whose classes don't
            depend on when things happen.
        patches: An `aezoo.Patches`, instead of all those layers. It sets the size of the code.
        activation: Of the hidden layers.
        code_activation: By default none, or sigmoid with `sparsity`.
        output_activation: Also sets the range that inputs are scaled to: [0, 1] for sigmoid and
            ReLU, [−1, 1] for tanh. With none, images span [0, 1] and all else is standardized.
        rescale: Whether to scale the inputs at all.
        log: The columns of a table to read as logarithms, by name or by index, or "auto" for
            those whose skew a logarithm mends.
        pca: The number of a table's principal components that the network reads, or the share of
            the variance that they must keep, such as 0.95.
        tied: Whether the decoder uses the encoder's kernels, transposed.
        weight_decay: Adds `weight_decay / 2 · Σ w²` over all kernels to the loss.
        noise: A layer, or a list of layers, that corrupts the scaled input in training. By
            default images move by up to 1/14 of their side and all else gets Gaussian noise.
        sparsity: An `aezoo.layers.KLSparsity` on the code; with `patches`, on each kernel.
        encoder: Your own Keras model or layer from scaled inputs to codes. The attribute
            `encoder` is always the whole way from raw features to codes.
        decoder: Your own, from codes to scaled inputs.
        input_kind: "table", "image" or "sequence". By default it follows from the shape.
        seed: Fixes the initial weights, the noise, the shuffle and the validation split.

    >>> x = np.random.default_rng(0).normal(1000, 50, (64, 6))
    >>> model = Autoencoder(code_dim=2, seed=0)
    >>> model.compile()
    >>> _ = model.fit(x, epochs=2, verbose=0)
    >>> model.encode(x).shape
    (64, 2)
    """

    def __init__(
        self,
        code_dim: int = 32,
        hidden_units: Sequence[int] | str = "auto",
        filters: Sequence[int] | str = "auto",
        *,
        kernel_sizes: Sequence[int] | str = "auto",
        decoder_units: Sequence[int] | str = "auto",
        normalize: bool | str = "auto",
        global_pooling: bool | str = "auto",
        patches: Patches | None = None,
        activation: Any = "relu",
        code_activation: Any = "auto",
        output_activation: Any = None,
        rescale: bool = True,
        log: Log = None,
        pca: int | float | None = None,
        tied: bool = False,
        weight_decay: float = 0.0,
        noise: Any = "auto",
        sparsity: KLSparsity | None = None,
        encoder: Any = None,
        decoder: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if tied and (encoder is not None or decoder is not None):
            raise ValueError(
                "`tied` applies to the networks that aezoo builds. Tie your own with "
                "`aezoo.layers.TiedDense` or `aezoo.layers.TiedConvTranspose`."
            )
        noises = [] if noise == "auto" else check_layers("noise", noise)
        if not isinstance(sparsity, KLSparsity | None):
            raise ValueError(f"`sparsity` must be a `KLSparsity` or None. Received: {sparsity=}")
        if code_activation == "auto":
            code_activation = None if sparsity is None else "sigmoid"
        self.code_dim = check_count("code_dim", code_dim)
        self.hidden_units = _sizes("hidden_units", hidden_units)
        self.filters = _sizes("filters", filters)
        self.kernel_sizes = _sizes("kernel_sizes", kernel_sizes)
        self.decoder_units = _sizes("decoder_units", decoder_units)
        self.normalize = _switch("normalize", normalize)
        self.global_pooling = _switch("global_pooling", global_pooling)
        if self.global_pooling is True and (tied or encoder is not None):
            raise ValueError(
                "`global_pooling` applies to an encoder that aezoo builds, and a tied decoder "
                "can't mirror it. Leave it out, or else `encoder` and `tied`."
            )
        if tied and self.decoder_units != "auto":
            raise ValueError("A tied decoder mirrors the encoder. Leave out `decoder_units`.")
        if not isinstance(patches, Patches | None):
            raise ValueError(f"`patches` must be an `aezoo.Patches` or None. Received: {patches=}")
        sized = {
            self.hidden_units,
            self.filters,
            self.kernel_sizes,
            self.decoder_units,
            normalize,
            global_pooling,
        } != {"auto"}
        if patches and (sized or tied or encoder is not None or decoder is not None):
            raise ValueError(
                "`patches` makes the whole encoder and decoder. Leave out `hidden_units`, "
                "`filters`, `kernel_sizes`, `decoder_units`, `normalize`, `global_pooling`, "
                "`tied`, `encoder` and `decoder`."
            )
        self.activation = keras.activations.get(activation)
        self.code_activation = keras.activations.get(code_activation)
        self.output_activation = keras.activations.get(
            output_activation or final_activation(decoder)
        )
        self.patches = patches
        self.rescale = check_choice("rescale", rescale, (True, False))
        asked = checked_preparation(log, pca)
        if asked and not rescale:
            raise ValueError(
                f"`{next(iter(asked))}` is part of the scaling, which `rescale=False` turns off. "
                "Leave out one of them."
            )
        self.log, self.pca = asked.get("log"), asked.get("pca")
        self.tied = check_choice("tied", tied, (True, False))
        self.weight_decay = check_number("weight_decay", weight_decay)
        self.sparsity = sparsity
        # Kept out of Keras's tracking until `build_parts` puts them in their places.
        self._given = SimpleNamespace(
            noise=noise, noises=noises, encoder=encoder, decoder=decoder, scaling=None
        )

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        function = getattr(self.loss, "fn", self.loss)
        if (
            function is keras.losses.binary_crossentropy
            and self.output_activation is not keras.activations.sigmoid
        ):
            self.compiled = False
            raise ValueError(
                "Binary cross-entropy needs targets and outputs between 0 and 1. Make the model "
                "with output_activation='sigmoid'."
            )

    def loss_terms(self) -> list[str]:
        """The terms that `penalties` adds to the reconstruction loss."""
        return ["sparsity"] * (self.sparsity is not None) + ["weight_decay"] * bool(
            self.weight_decay
        )

    def learn_statistics(self, survey: Survey) -> None:
        if self.pca and not self.built:
            self._given.scaling = self.make_scaling()
            ScalingAlone(self, self._given.scaling).learn_statistics(survey)
        super().learn_statistics(survey)

    def build_parts(self) -> None:
        given = self._given
        scaling, given.scaling = given.scaling or self.make_scaling(), None
        shape = scaling.compute_output_shape((None, *self.feature_shape))[1:]
        layout = self._layout
        if layout.chosen == FORMAT_1_CHOICES:
            layout.chosen = defaults.for_reconstruction(self, shape)
        layout.chosen = layout.chosen or self.choose(shape)
        if self.pca:
            layout.chosen = {**layout.chosen, "components": shape[0]}
        sizes = {k: v for k, v in layout.chosen.items() if k not in ("noise", "components")}
        blueprint = Blueprint(
            str(self.kind), shape, **sizes, activation=self.activation, seed=self.random_seed
        )
        encoder, decoder = self._own_networks(shape)
        if encoder is None:
            network = blueprint.encoder(self.code_dim, self.code_activation)
            code_shape: tuple[int, ...] = (self.code_dim,)
        else:
            network, code_shape = fit_encoder(encoder, shape)
            self.code_dim = network.output_shape[-1]
        self.assemble_encoder(scaling, network)
        self._sparse_units = code_shape[-1] if self.patches else self.code_dim
        if decoder is None:
            self.decoder_network = blueprint.decoder(
                self.code_dim, self.output_activation, self.tied
            )
        else:
            self.decoder_network = fit_decoder(decoder, code_shape, shape)
        name, arguments = layout.chosen["noise"]
        default = getattr(layers, name)(**arguments, seed=self.random_seed)
        self.noises = [default] if given.noise == "auto" else list(given.noises)
        for layer in self.noises:
            layer(keras.KerasTensor((None, *shape)))
        if self.sparsity is not None:
            self.sparsity.build((None, self.code_dim))
        terms = self.loss_terms()
        self._term_means = {
            name: keras.metrics.Mean(name=f"{name}_loss")
            for name in terms and ["reconstruction", *terms]
        }

    def _own_networks(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        if self.patches is None:
            return self._given.encoder, self._given.decoder
        if self.kind != "image":
            raise ValueError(f"`patches` are for images, but the input is read as a {self.kind}.")
        activations = self.code_activation, self.output_activation
        return self.patches.networks(shape, *activations, self.random_seed)

    def make_scaling(self) -> Scaling:
        value_range = _RANGES.get(getattr(self.output_activation, "__name__", ""))
        # A share of the variance comes to a count of components once it is learned.
        pca = self.pca and (self._layout.chosen or {}).get("components", self.pca)
        return scaling_for(self, value_range, self.rescale, self.log, pca)

    def choose(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """What the arguments that are "auto" stand for, for scaled rows of `shape`."""
        return defaults.for_reconstruction(self, shape)

    def call(self, inputs: Any, training: bool = False) -> Any:
        """Raw features give reconstructions. The columns that `fit` prepared give what
        `compute_loss` needs: the code, and the reconstruction still in scaled units."""
        prepared = isinstance(inputs, dict)
        corrupted = inputs["clean"] if prepared else self.scaling(inputs)
        for noise in self.noises:
            corrupted = noise(corrupted, training=training)
        code = self.encoder_network(corrupted, training=training)
        scaled = self.decoder_network(code, training=training)
        if not prepared:
            return self.scaling.invert(scaled)
        return {"corrupted": corrupted, "code": code, "scaled": scaled}

    def penalties(self, columns: dict[str, Any], code: Any, weights: Any) -> dict[str, Any]:
        """The value of each of `loss_terms` on a batch."""
        terms = {}
        if self.sparsity is not None:
            terms["sparsity"] = self.sparsity.penalty(ops.reshape(code, (-1, self._sparse_units)))
        if self.weight_decay:
            kernels = [w for w in self.trainable_weights if w.name.endswith("kernel")]
            squares = sum(self.half_square(ops.cast(w, "float32")) for w in kernels)
            terms["weight_decay"] = self.weight_decay * squares
        return terms

    def half_square(self, values: Any) -> Any:
        """`Σ values² / 2`. The tuned path puts TensorFlow's single kernel in its place."""
        return ops.sum(ops.square(values)) / 2

    def compared(self, columns: dict[str, Any], outputs: Any) -> tuple[Any, Any]:
        return columns.get("target", columns["clean"]), outputs["scaled"]

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        terms = self.penalties(x, y_pred["code"], sample_weight)
        values = {"reconstruction": loss - sum(self.losses), **terms} if terms else {}
        for name, value in values.items():
            self._term_means[name].update_state(value, ops.shape(x["clean"])[0])
        if self.anchor is not None:
            loss += self.anchor.loss(y_pred["corrupted"], y_pred["code"])
        return sum(terms.values(), loss)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        clean, scaled = x["clean"], y_pred["scaled"]
        if sample_weight is not None and len(clean.shape) > 2:  # one weight must fit a whole row
            sample_weight = ops.reshape(sample_weight, (-1, *[1] * (len(clean.shape) - 2)))
        return super().compute_metrics(x, clean, scaled, sample_weight)

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        given = self._given
        return {
            **super().get_config(),
            "code_dim": self.code_dim,
            "hidden_units": serialize(self.hidden_units),
            "filters": serialize(self.filters),
            "kernel_sizes": serialize(self.kernel_sizes),
            "decoder_units": serialize(self.decoder_units),
            "normalize": self.normalize,
            "global_pooling": self.global_pooling,
            "patches": serialize(self.patches),
            "activation": keras.activations.serialize(self.activation),
            "code_activation": keras.activations.serialize(self.code_activation),
            "output_activation": keras.activations.serialize(self.output_activation),
            "rescale": self.rescale,
            "log": list(self.log) if isinstance(self.log, tuple) else self.log,
            "pca": self.pca,
            "tied": self.tied,
            "weight_decay": self.weight_decay,
            "noise": serialize(given.noise),
            "sparsity": serialize(self.sparsity),
            "encoder": serialize(given.encoder),
            "decoder": serialize(given.decoder),
        }


def _switch(name: str, value: Any) -> bool | str:
    return "auto" if check_choice(name, value, ("auto", True, False)) == "auto" else bool(value)


def _sizes(name: str, sizes: Any) -> Any:
    return sizes if isinstance(sizes, str) and sizes == "auto" else check_sizes(name, sizes)
