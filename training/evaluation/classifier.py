"""A softmax layer on a copy of an encoder."""

from types import SimpleNamespace
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from aezoo.losses import PrototypeLoss
from aezoo.models.encoding_model import EncodingModel
from aezoo.optimizers import CosineAdam
from aezoo.training.plan import Plan


class Classifier(EncodingModel):
    """Starts from the scaling, the noise and the encoder's weights of `template`, and leaves
    that model as it is. `initializer` is for the softmax layer's kernel.

    It is a zoo model so as to train on the same path, at the same speed.
    """

    takes_targets = False

    def __init__(self, template: Any, initializer: Any, seed: int) -> None:
        super().__init__(input_kind=template.kind, seed=seed)
        self.code_dim = template.code_dim
        # Hidden from Keras, which would train the template too.
        self._given = SimpleNamespace(template=template, initializer=initializer)

    def build_parts(self) -> None:
        template = self._given.template
        self.encoder = keras.models.clone_model(template.encoder, recursive=True)
        self.encoder.set_weights(template.encoder.get_weights())
        self.noises = [
            type(noise).from_config(noise.get_config()) for noise in getattr(template, "noises", [])
        ]
        for noise in self.noises:
            noise(keras.KerasTensor((None, *self.scaled_shape)))
        classes = len(np.asarray(self.classes_))
        self.head = keras.layers.Dense(classes, kernel_initializer=self._given.initializer)
        self.head.build((None, self.code_dim))

    def supervision(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": labels}

    def call(self, inputs: Any, training: bool = False) -> Any:
        scaled = inputs["clean"] if isinstance(inputs, dict) else self.scaling(inputs)
        for noise in self.noises:
            scaled = noise(scaled, training=training)
        return self.head(self.encoder_network(scaled, training=training))

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        return PrototypeLoss()(x["label"], y_pred, sample_weight)

    def learn(self, features: np.ndarray, labels: Any, plan: Plan, optimizer: CosineAdam) -> Self:
        self.compile(optimizer)
        self.fit(features, labels, plan.batch_size, plan.epochs, verbose=0)
        return self

    def classify(self, features: np.ndarray) -> np.ndarray:
        best = self.in_batches(lambda batch: ops.argmax(self(batch), axis=-1), features)
        return np.asarray(self.classes_)[best]
