"""The discriminant autoencoder (Nousi, 2014)."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_choice, check_number
from aezoo.fitting.beliefs import as_beliefs
from aezoo.labels import check_several, to_indices
from aezoo.layers import Prototypes
from aezoo.losses import belief_loss
from aezoo.losses.geometry import geometry_loss
from aezoo.models import defaults
from aezoo.models.autoencoder import Autoencoder
from aezoo.shifts import Shift, ToCenter

_TAIL = 10.0
_SMOOTHING = 0.05
_CODE_UNITS = 4.0
"""How far apart two codes should lie whose rows differ by one deviation in every column."""


@keras.saving.register_keras_serializable("aezoo")
class DiscriminantAutoencoder(Autoencoder):
    """An autoencoder whose targets are shifted to where the classes separate better.

    Labels are needed in training only. The targets are shifted once, at the start of `fit`, and
    unlabeled rows just reconstruct, unless `aezoo.training.RefreshTargets` renews the targets.

    Args:
        code_dim: The size of the code.
        shift: One of `aezoo.shifts`, or `None` for unshifted targets. By default
            `ToCenter(0.5)`.
        prototype_weight: The weight of the prototype loss on the code, relative to the
            reconstruction loss divided by the data's variance. The thesis has 0.
        geometry_weight: The weight, on the same scale, of a loss in training that keeps the
            distances within each class. About 0.1 helps on classes never seen, at a cost on the
            known ones.
        ignore_impulses: Whether a table's extreme values count as missing in the columns where
            they have nothing to do with the rest of the row or its class.
        **kwargs: Any argument of `Autoencoder`.

    >>> from sklearn.datasets import load_iris
    >>> x, y = load_iris(return_X_y=True)
    >>> model = DiscriminantAutoencoder(code_dim=2, seed=0)
    >>> model.compile()
    >>> _ = model.fit(x, y, epochs=20, verbose=0)
    >>> model.classify(x[[0, -1]]).tolist()
    [0, 2]
    """

    y_holds = "labels"

    def __init__(
        self,
        code_dim: int = 32,
        *args: Any,
        shift: Shift | str | None = "auto",
        prototype_weight: float = 1.0,
        geometry_weight: float = 0.0,
        ignore_impulses: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(code_dim, *args, **kwargs)
        if shift != "auto" and not isinstance(shift, Shift | None):
            raise ValueError(f"`shift` must be one of `aezoo.shifts`, or None. Received: {shift=}")
        self.shift = ToCenter(0.5) if shift == "auto" else shift
        self.prototype_weight = check_number("prototype_weight", prototype_weight)
        self.geometry_weight = check_number("geometry_weight", geometry_weight)
        self.ignore_impulses = check_choice("ignore_impulses", ignore_impulses, (True, False))
        # Keras takes no new layers after `build`, which may come before the classes are known.
        self.prototypes = Prototypes(2, self.random_seed, _TAIL, trainable=bool(prototype_weight))

    def loss_terms(self) -> list[str]:
        return ["prototype"] * bool(self.prototype_weight) + super().loss_terms()

    def choose(self, shape: tuple[int, ...]) -> dict[str, Any]:
        labeled = self._layout.labeled
        if self._given.encoder is not None:
            labeled = labeled._replace(untimed=False)
        return defaults.for_classes(self, shape, labeled)

    def set_classes(self, classes: np.ndarray | None) -> None:
        otherwise = ", or train a plain `Autoencoder`"
        super().set_classes(check_several(classes, "A discriminant autoencoder", otherwise))

    def build_for_classes(self) -> None:
        if self.classes_ is not None and not self.prototypes.built:
            self.prototypes.num_classes, self.prototypes.seed = len(self.classes_), self.random_seed
            self.prototypes.build((None, self.code_dim))

    def supervision(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": labels, **as_beliefs(labels)}

    def penalties(self, columns: dict[str, Any], code: Any, weights: Any) -> dict[str, Any]:
        terms = super().penalties(columns, code, weights)
        if self.prototype_weight:
            logits = self.prototypes(code)
            losses = belief_loss(columns["likely"], columns["chances"], logits, _SMOOTHING)
            loss = ops.mean(losses if weights is None else losses * ops.cast(weights, "float32"))
            terms["prototype"] = self.prototype_weight * self.scaling.variance * loss
        return terms

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        """The geometry loss depends on which rows share a batch, so validation leaves it out."""
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        if not training or not self.geometry_weight:
            return loss
        rows = ops.reshape(ops.cast(x["clean"], "float32"), (-1, math.prod(self.scaled_shape)))
        codes, variance = ops.cast(y_pred["code"], "float32"), self.scaling.variance
        scale = _CODE_UNITS * ops.rsqrt(variance + 1e-12)
        term = geometry_loss(rows, codes, x["label"], scale, sample_weight)
        return loss + self.geometry_weight * variance * term

    def save_own_variables(self, store: Any) -> None:
        self.settle()
        super().save_own_variables(store)

    def settle(self) -> None:
        """Without the prototype loss, each prototype becomes the mean code of its class."""
        sample = self.survey and self.survey.sample
        if self.prototype_weight or not sample or sample.labels is None or self.classes_ is None:
            return
        labels = to_indices(sample.labels, self.classes_)
        self.prototypes.place_at_means(self.encode(sample.x), labels)

    def class_index_of(self, features: Any) -> Any:
        """`classify` on a float32 tensor, as indices into `classes_`."""
        return ops.argmax(self.prototypes(self.code_of(features)), axis=-1)

    def classify(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row, the class whose prototype is nearest to its code."""
        self.settle()
        indices = self._answer("class_index_of", x, batch_size)
        return np.asarray(self.classes_)[indices]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "shift": keras.saving.serialize_keras_object(self.shift),
            "prototype_weight": self.prototype_weight,
            "geometry_weight": self.geometry_weight,
            "ignore_impulses": self.ignore_impulses,
        }
