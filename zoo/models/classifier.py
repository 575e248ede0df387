"""A classifier on any encoder."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_sizes
from aezoo.labels import check_several
from aezoo.layers import NoScaling
from aezoo.models.encoding_model import EncodingModel
from aezoo.models.networks import copy_weights, fit_encoder


@keras.saving.register_keras_serializable("aezoo")
class Classifier(EncodingModel):
    """A softmax layer or an MLP on a copy of an encoder. The original stays as it is.

    `predict` gives each class's probability, in the order of `classes_`; `classify` the class;
    and `encode` the codes of the copy. Unlabeled rows are skipped. The default loss is
    cross-entropy. A sparse loss and its metrics get class indices, any other one-hot rows.

    Args:
        encoder: A model of the zoo, trained or not, whose scaling and columns come along. Or any
            Keras model or layer, which then gets the inputs in their own units.
        hidden_units: The widths of dense layers between the code and the softmax layer.
        freeze: Whether to keep the encoder's weights fixed. The codes are then computed once,
            not in every epoch.
        activation: Of the hidden layers.
        noisy: Whether a zoo model's noise also corrupts the inputs in fine-tuning.
        input_kind, seed: As in `Autoencoder`. By default those of a zoo model.

    >>> from sklearn.datasets import load_iris
    >>> x, y = load_iris(return_X_y=True)
    >>> autoencoder = aezoo.Autoencoder(code_dim=2, seed=0)
    >>> autoencoder.compile()
    >>> _ = autoencoder.fit(x, epochs=5, verbose=0)
    >>> model = Classifier(autoencoder)
    >>> model.compile()
    >>> _ = model.fit(x, y, epochs=20, verbose=0)
    >>> model.classify(x[[0, -1]]).tolist()
    [0, 2]
    """

    y_holds = "labels"
    default_loss = "sparse_categorical_crossentropy"
    skips_unlabeled = True

    def __init__(
        self,
        encoder: Any,
        hidden_units: Sequence[int] = (),
        *,
        freeze: bool = False,
        activation: Any = "relu",
        noisy: bool = True,
        **kwargs: Any,
    ) -> None:
        if not isinstance(encoder, keras.Layer):
            raise ValueError(f"`encoder` must be a Keras model or layer. Received: {encoder=}")
        ours = isinstance(encoder, EncodingModel)
        if ours and type(encoder).unscaling is not None:
            raise ValueError(
                f"A {type(encoder).__name__} predicts, and has no code to build on. To classify "
                "with it, give it a `coding`."
            )
        inherited = {"input_kind": encoder.input_kind, "seed": encoder.seed} if ours else {}
        super().__init__(**{**inherited, **kwargs})
        self.hidden_units = check_sizes("hidden_units", hidden_units)
        self.freeze, self.noisy = freeze, noisy
        self.activation = keras.activations.get(activation)
        # Kept out of Keras's tracking, which would train and save the original too.
        self._given = SimpleNamespace(encoder=encoder)
        starts = map(keras.initializers.GlorotUniform, self._seeds())
        self.hidden = [
            keras.layers.Dense(units, self.activation, kernel_initializer=next(starts))
            for units in self.hidden_units
        ]
        # Random softmax weights would begin by undoing what a trained encoder has learned.
        trained = (encoder.fitted if ours else encoder.built) and not self.hidden_units
        self.softmax = keras.layers.Dense(
            2, "softmax", kernel_initializer="zeros" if trained else next(starts), dtype="float32"
        )
        if ours:
            self.schema = encoder.schema
        if ours and encoder.fitted:
            self.kind = encoder.kind
            self.build((None, *encoder.feature_shape))

    def _seeds(self) -> list[int]:
        generator = np.random.default_rng([self.random_seed, 1])
        return generator.integers(2**31, size=len(self.hidden_units) + 1).tolist()

    def build_parts(self) -> None:
        original = self._given.encoder
        self.noises = []
        if isinstance(original, EncodingModel):
            twin = original.twin_for(self)
            self.encoder = twin.encoder
            if self.noisy and not self.freeze:
                self.noises = list(twin.noises)
            if original.built:
                copy_weights(original.encoder, self.encoder)
        else:
            copy = keras.models.clone_model(keras.Sequential([original]), recursive=True)
            network, _ = fit_encoder(copy, self.feature_shape)
            if original.built:
                copy_weights(original, network)
            self.assemble_encoder(NoScaling(per_channel=False), network)
        self.encoder_network.trainable = self.encoder_network.trainable and not self.freeze
        self.code_dim = self.encoder_network.output_shape[-1]
        for layer, width in zip(self.hidden, (self.code_dim, *self.hidden_units), strict=False):
            layer.build((None, width))

    def set_classes(self, classes: np.ndarray | None) -> None:
        super().set_classes(check_several(classes, "A classifier"))

    def build_for_classes(self) -> None:
        if self.classes_ is not None and not self.softmax.built:
            self.softmax.units = len(self.classes_)
            self.softmax.build((None, (self.code_dim, *self.hidden_units)[-1]))

    def inputs_of(self, features: np.ndarray) -> np.ndarray:
        return (
            self._answer("code_of", features, None) if self.freeze else super().inputs_of(features)
        )

    def supervision(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": labels}

    def call(self, inputs: Any, training: bool = False) -> Any:
        prepared = isinstance(inputs, dict)
        values = inputs["clean"] if prepared else self.scaling(inputs)
        if not (prepared and self.freeze):
            for noise in self.noises:
                values = noise(values, training=training)
            values = self.encoder_network(values, training=training)
        for layer in self.hidden:
            values = layer(values)
        return self.softmax(values)

    def compared(self, columns: dict[str, Any], outputs: Any) -> tuple[Any, Any]:
        name = getattr(getattr(self.loss, "fn", self.loss), "__name__", "")
        if name.startswith("sparse_"):
            return columns["label"], outputs
        return ops.one_hot(columns["label"], self.softmax.units), outputs

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, *self.compared(x, y_pred), sample_weight)

    def class_index_of(self, features: Any) -> Any:
        """`classify` on a float32 tensor, as indices into `classes_`."""
        return ops.argmax(self(features, training=False), axis=-1)

    def classify(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row, the most probable class."""
        if self.classes_ is None:
            raise ValueError("The classifier has not been trained yet. Call `fit` first.")
        return self.classes_[self._answer("class_index_of", x, batch_size)]

    def get_config(self) -> dict[str, Any]:
        encoder = keras.saving.serialize_keras_object(self._given.encoder)
        if isinstance(self._given.encoder, EncodingModel):  # only its arguments are needed
            encoder = {k: v for k, v in encoder.items() if not k.endswith("_config")}
        return {
            **super().get_config(),
            "encoder": encoder,
            "hidden_units": list(self.hidden_units),
            "freeze": self.freeze,
            "activation": keras.activations.serialize(self.activation),
            "noisy": self.noisy,
        }
