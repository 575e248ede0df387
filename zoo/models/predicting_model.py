"""What the networks that map inputs to targets share."""

import hashlib
import json
import math
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from aezoo.arguments import check_choice, check_layers, check_number
from aezoo.codings import CODINGS, class_codes
from aezoo.fitting.sources import Rows, Stream
from aezoo.fitting.survey import Survey
from aezoo.labels import UNLABELED, check_several, to_indices
from aezoo.layers import Scaling, Unscaling
from aezoo.layers.distances import squared_distances
from aezoo.losses.suitability import check_loss
from aezoo.models.encoding_model import EncodingModel
from aezoo.models.preparing import Log, checked_preparation, scaling_for

_SHARPNESS = 4.0
"""An output that hits one target then gives a target at a distance of 1 a chance of about 2%."""


class PredictingModel(EncodingModel):
    """A network whose code is its prediction, so that `encode` and every export predict.

    The loss compares scaled outputs with scaled targets. Metrics see the targets' own units; with
    a `coding`, they see one-hot classes and a chance for each, or of two classes the second's.

    Args:
        coding: `None` to fit numbers. To classify, how a class is written: "scalar" (its number),
            "binary" (that number's digits), "one-hot", or "soft" (one-hot with 0.12 and 0.88).
        standardize: Whether inputs and targets get mean 0 and variance 1, instead of [−1, 1].
        log: The columns of a table to read as logarithms, as in `Autoencoder`.
        weight_decay: Adds `weight_decay / 2 · Σ w²` over all kernels to the loss.
        noise: A layer, or a list of layers, that jitters the scaled input in `fit`.
        input_kind, seed: As in `Autoencoder`.
    """

    detrend = False
    pca = None

    def __init__(
        self,
        *,
        coding: str | None = None,
        standardize: bool = False,
        log: Log = None,
        weight_decay: float = 0.0,
        noise: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.coding = check_choice("coding", coding, (None, *CODINGS))
        self.standardize = check_choice("standardize", standardize, (True, False))
        self.log = checked_preparation(log, None).get("log")
        self.weight_decay = check_number("weight_decay", weight_decay)
        self.y_holds = "labels" if coding else "values"
        self.skips_unlabeled = bool(coding)
        self._given = SimpleNamespace(noises=check_layers("noise", noise))
        self._layout.names = {}

    @property
    def scaling(self) -> Any:
        return self.encoder.layers[1]

    @property
    def encoder_network(self) -> Any:
        return self.encoder.layers[2]

    @property
    def unscaling(self) -> Any:
        return self.encoder.layers[3]

    @property
    def target_shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        return tuple(self._layout.chosen["target_shape"])

    @property
    def class_codes(self) -> np.ndarray:
        """The target of each of `classes_`."""
        if self.coding is None or self.classes_ is None:
            raise ValueError(
                f"This {type(self).__name__} has no classes. To classify, make it with a `coding`, "
                "such as 'one-hot', and call `fit`."
            )
        return class_codes(self.coding, len(self.classes_))

    @property
    def _value_range(self) -> tuple[float, float] | None:
        return None if self.standardize else (-1.0, 1.0)

    @property
    def names(self) -> dict[str, Any]:
        """The columns of the targets or series that it was trained on, where they had names."""
        return self._layout.chosen["names"] if self.built else self._layout.names

    # What a subclass supplies.

    def choose(self, inputs: int, outputs: int, rows: Rows) -> dict[str, Any]:
        """What the arguments that are "auto" stand for."""
        raise NotImplementedError

    def make_layers(self, inputs: int) -> list[Any]:
        """The layers from flat scaled rows to `code_dim` outputs."""
        raise NotImplementedError

    def make_scaling(self) -> Scaling:
        return scaling_for(self, self._value_range, log=self.log)

    def make_flattening(self) -> list[Any]:
        return [] if self.kind == "table" else [keras.layers.Flatten()]

    def dense(self, units: int, activation: Any, initializer: Any, **options: Any) -> Any:
        decay = keras.regularizers.L2(self.weight_decay / 2) if self.weight_decay else None
        return keras.layers.Dense(
            units, activation, kernel_initializer=initializer, kernel_regularizer=decay, **options
        )

    def build_parts(self) -> None:
        if self._layout.chosen is None:
            raise ValueError(
                f"The size of this {type(self).__name__} depends on the targets. Build it with "
                "`fit`, or with `model.adapt(x, y)`."
            )
        self.code_dim = math.prod(self.target_shape)
        features = keras.Input(self.feature_shape, dtype="float32", name="features")
        scaled = self.make_scaling()(features)
        stack = [keras.Input(scaled.shape[1:]), *self.make_flattening()]
        stack += self.make_layers(self._width(scaled.shape))
        outputs = keras.Sequential(stack, name="encoder")(scaled)
        rescale = self.coding in (None, "scalar")
        unscaling = Unscaling(self._value_range, rescale, self.detrend)
        self.encoder = keras.Model(features, unscaling(outputs, features), name="scaled_encoder")
        self.encoder.autocast = False
        self.noises = list(self._given.noises)
        for layer in self.noises:
            layer(scaled)

    def _width(self, shape: tuple[Any, ...]) -> int:
        """How many values the first layer reads of scaled batches of `shape`."""
        for layer in self.make_flattening():
            shape = layer.compute_output_shape(shape)
        return shape[-1]

    # What `fit` calls.

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        try:
            check_loss(self, bounded=self.coding not in (None, "scalar"))
        except ValueError:
            self.compiled = False
            raise

    def sources_of(self, *args: Any, **kwargs: Any) -> Any:
        self._layout.names = {}  # those of a `fit` that failed
        return super().sources_of(*args, **kwargs)

    def source_of(self, x: Any, y: Any, weights: Any) -> Rows | Stream:
        if isinstance(y, pd.DataFrame) and not self.coding:
            given = list(map(str, y.columns))
            known = self.names.get("y") if self.built else self.names.setdefault("y", given)
            if known and known != given and sorted(known) == sorted(given):
                y = y.iloc[:, list(map(given.index, known))]
        return super().source_of(x, y, weights)

    def set_classes(self, classes: np.ndarray | None) -> None:
        if self.coding:
            super().set_classes(check_several(classes, f"With a `coding`, {type(self).__name__}"))

    def learn_statistics(self, survey: Survey) -> None:
        if self.fitted:
            return
        if self.classes_ is None:
            self.set_classes(survey.classes)
        rows = self._with_targets(survey.sample)
        if not self.built:
            shape = self.make_scaling().compute_output_shape((None, *self.feature_shape))
            target_shape = list(rows.targets.shape[1:])
            sizes = self.choose(self._width(shape), math.prod(target_shape), rows)
            self._layout.chosen = {"target_shape": target_shape, "names": self.names, **sizes}
            self.build((None, *self.feature_shape))
        targets = self.class_codes if self.coding else self.checked_targets(rows.targets)
        self.unscaling.adapt(targets.reshape(len(targets), -1), rows.x)
        super().learn_statistics(survey)
        self.start_from(rows)

    def _with_targets(self, rows: Rows) -> Rows:
        """The rows that have a target and a weight, with classes written as targets."""
        counted = np.ones(len(rows), bool) if rows.weights is None else rows.weights > 0
        if self.classes_ is not None:
            labels = to_indices(rows.labels, self.classes_)
            rows = Rows(rows.x, None, self.class_codes[labels], rows.weights)
            counted &= labels != UNLABELED
        if not counted.any():
            raise ValueError("Every row with a target has a `sample_weight` of 0.")
        return rows if counted.all() else rows.take(np.flatnonzero(counted))

    def start_from(self, rows: Rows) -> None:
        """Sets the weights that are not to start at random, once the scaling is known."""

    def checked_targets(self, y: Any) -> np.ndarray:
        if self.built and math.prod(y.shape[1:]) != self.code_dim:
            raise ValueError(
                f"y has {math.prod(y.shape[1:])} values a row, but the model was trained to "
                f"predict {self.code_dim}."
            )
        return y

    def target_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        truth = rows.targets.reshape(len(rows), -1)
        return {"target": self.unscaling.scale(truth, rows.x), "truth": truth}

    def supervision(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        if not self.coding:
            return {}
        return {"label": labels, "target": self.unscaling.scale(self.class_codes, None)[labels]}

    def call(self, inputs: Any, training: bool = False) -> Any:
        """Raw features give predictions. The columns that `fit` prepared give scaled ones."""
        prepared = isinstance(inputs, dict)
        values = inputs["clean"] if prepared else self.scaling(inputs)
        for noise in self.noises:
            values = noise(values, training=training)
        outputs = self.encoder_network(values, training=training)
        if prepared:
            return outputs
        return ops.reshape(self.unscaling(outputs, inputs), (-1, *self.target_shape))

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        invert = self.unscaling.targets.invert
        if self.coding:
            codes = self.class_codes
            found = ops.softmax(-_SHARPNESS * squared_distances(invert(y_pred), codes))
            truth = ops.one_hot(x["label"], len(codes))
            if len(codes) == 2:
                truth, found = truth[:, 1:], found[:, 1:]
        else:  # by way of the error, which a window's level does not change
            truth, found = x["truth"], x["truth"] + (invert(y_pred) - invert(x["target"]))
        return super().compute_metrics(x, truth, found, sample_weight)

    # New rows.

    def code_of(self, features: Any) -> Any:
        return self.unscaling(super().code_of(features), features)

    def class_index_of(self, features: Any) -> Any:
        """`classify` on a float32 tensor, as indices into `classes_`."""
        return ops.argmin(squared_distances(self.code_of(features), self.class_codes), axis=-1)

    def classify(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row, the class whose target is nearest to the network's output."""
        indices = self._answer("class_index_of", x, batch_size)
        return np.asarray(self.classes_)[indices]

    def in_use(self, codes: Any, exact: Any, features: Any) -> list[tuple[Any, Any]]:
        """A prediction of 1000 ± 1 is only as good as its last digit."""
        return [(self.unscaling.scale(codes, features), self.unscaling.scale(exact, features))]

    def code_facts(self) -> dict[str, Any]:
        codes = self.class_codes.tolist() if self.coding else None
        return {"code_holds": "prediction", "class_codes": codes, "targets": self.names.get("y")}

    def code_space(self) -> str:
        """One network can stand in for another that reads and predicts the same, as far as shapes
        and names tell, whatever their weights."""
        classes = None if self.classes_ is None else self.classes_.tolist()
        columns = self.schema and [(each.name, each.categories) for each in self.schema.columns]
        meaning = json.dumps(
            [self.feature_shape, columns, self.code_dim, classes, self.code_facts()]
        )
        return hashlib.sha256(meaning.encode()).hexdigest()[:16]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "coding": self.coding,
            "standardize": self.standardize,
            "log": list(self.log) if isinstance(self.log, tuple) else self.log,
            "weight_decay": self.weight_decay,
            "noise": keras.saving.serialize_keras_object(self._given.noises),
        }
