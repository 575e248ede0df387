"""What every model in the zoo knows about its input, and how it answers for new rows."""

import hashlib
import math
import random
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from aezoo.arguments import check_choice, check_count
from aezoo.fitting.anchor import Anchor
from aezoo.fitting.compiling import compiled, fused
from aezoo.fitting.sources import Rows, features_in, is_stream
from aezoo.fitting.survey import Survey
from aezoo.inputs import RANKS, as_features, check_shape, check_values, resolve_kind
from aezoo.labels import UNLABELED, to_indices
from aezoo.layers import TableScaling
from aezoo.models.defaults import Labeled
from aezoo.models.stored_model import StoredModel
from aezoo.models.timing import is_untimed
from aezoo.presets.building import model_of
from aezoo.tables import Schema, infer_schema
from aezoo.tables.disk_frame import Frame

_BATCH_VALUES = 2**18
_STATISTICS_VALUES = 2**22
_FUSED_VALUES = 2**21
"""From this many values on, compiling the scaling takes less time than it saves."""


class EncodingModel(StoredModel):
    """The base of the zoo's models. A subclass's `build_parts` makes `encoder`, which takes raw
    features through `scaling` and `encoder_network`.

    Attributes:
        kind: "table", "image" or "sequence".
        feature_shape: The shape of one row of features.
        schema: The columns, if the model was trained on a data frame.
        classes_: The sorted classes, if it was trained with labels.
        anchor: An earlier encoder whose codes `fit` is to keep. It is not saved.
    """

    shift: Any = None
    unscaling: Any = None
    """The layer that follows `encoder_network`, if any does."""

    ignore_impulses = False
    measures_distances = False

    def __init__(self, input_kind: str = "auto", seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.input_kind = check_choice("input_kind", input_kind, ["auto", *RANKS])
        self.seed = None if seed is None else check_count("seed", seed, minimum=0)
        self.random_seed = random.randrange(2**31) if self.seed is None else self.seed % 2**31
        self.kind: str | None = None
        self.schema: Schema | None = None
        self.classes_: np.ndarray | None = None
        self.anchor: Anchor | None = None
        self._layout = SimpleNamespace(
            shape=None, lineage=None, inferred=None, functions={}, labeled=Labeled(), chosen=None
        )

    @property
    def feature_shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def scaled_shape(self) -> tuple[int, ...]:
        return tuple(self.encoder_network.input_shape[1:])

    @property
    def scaling(self) -> Any:
        return self.encoder.layers[0]

    @property
    def encoder_network(self) -> Any:
        return self.encoder.layers[1]

    @property
    def fitted(self) -> bool:
        """Whether the scaling has been learned."""
        return self.built and self.scaling.adapted

    @property
    def fills_gaps(self) -> bool:
        """Whether a value may be missing. Only the scaling of a table fills those in."""
        if self.built:
            return isinstance(self.scaling, TableScaling)
        return self.kind == "table" and getattr(self, "rescale", True)

    def check_fitted(self) -> None:
        if not self.fitted:
            raise ValueError("The model has not been trained yet. Call `fit` first.")

    def build_parts(self) -> None:
        raise NotImplementedError

    def assemble_encoder(self, scaling: Any, network: Any) -> None:
        features = keras.Input(self.feature_shape, dtype="float32", name="features")
        self.encoder = keras.Sequential([features, scaling, network], name="scaled_encoder")
        self.encoder.autocast = False

    def build_for_classes(self) -> None:
        """Builds the layers that need the number of classes, which may be known only after
        `build`. Keras takes no new layers then, so make them in the constructor."""

    def twin_for(self, owner: "EncodingModel") -> Self:
        """A new, untrained model with the same layers, built for the rows that `owner` takes."""
        twin = self.from_config(self.get_config())
        twin.kind, twin.schema, twin.random_seed = owner.kind, owner.schema, owner.random_seed
        twin._layout.chosen = owner._layout.chosen or self._layout.chosen
        twin._layout.labeled = owner._layout.labeled
        twin.build((None, *owner.feature_shape))
        owner._layout.chosen = twin._layout.chosen
        return twin

    def build(self, input_shape: Any) -> None:
        if not self.built:
            self._layout.shape = tuple(input_shape[1:])
            self.kind = self.kind or resolve_kind(self.input_kind, self.feature_shape, "float32")
            self.build_parts()

    # What `fit` calls, in this order.

    def learn_layout(self, x: Any, labels: np.ndarray | None) -> None:
        """Fixes the columns, the kind and the shape of the input, unless they are fixed."""
        if self.fitted:
            return
        if self.schema is self._layout.inferred:  # by a `fit` that then failed
            self.schema = None
        if isinstance(x, Frame):
            if self.schema is None:
                schema = infer_schema(x, labels, sweeps=self.y_holds == "values")
                self._layout.inferred = self._adopt(schema)
            x = x.take([0])
        if self.built:
            return
        x = as_features(x, self.schema)
        self.kind = resolve_kind(self.input_kind, x.shape[1:], x.dtype)
        self._layout.shape = x.shape[1:]

    def keep_layout(self) -> None:
        """Keeps the columns that `learn_layout` found, when it is next shown a part of the rows."""
        self._layout.inferred = None

    def _adopt(self, schema: Schema) -> Schema:
        if self.built:
            built_for = list(getattr(self.scaling, "categories", ())) or [0] * self.feature_shape[0]
            if built_for != [len(column.categories) for column in schema.columns]:
                raise ValueError(
                    "The model was built before it saw this table, for other columns. Make a new "
                    "one, and build it with `model.adapt(x, y)` or by `fit`."
                )
        self.schema = schema
        return schema

    def learn_statistics(self, survey: Survey) -> None:
        """Fixes the classes and the scaling, unless they are fixed."""
        if self.classes_ is None:
            self.set_classes(survey.classes)
        sample, labels = survey.sample, np.empty(0, int)
        if self.classes_ is not None and sample.labels is not None:
            labels = to_indices(sample.labels, self.classes_, allow_new=True)
            if sample.weights is not None:
                labels[sample.weights == 0] = UNLABELED
        labeled = np.flatnonzero(labels != UNLABELED)
        if not self.built:
            untimed = False
            if self.kind == "sequence" and len(labeled):
                rows = self._some(labeled)
                untimed = is_untimed(sample.x[rows], labels[rows], self.random_seed)
            self._layout.labeled = Labeled(len(labeled), untimed)
            self.build((None, *self.feature_shape))
        if not self.scaling.adapted:
            if self.ignore_impulses and len(labeled) and isinstance(self.scaling, TableScaling):
                rows = self._some(labeled)
                self.scaling.find_impulses(sample.x[rows], labels[rows], self.random_seed)
            self.scaling.adapt(sample.x[self._some(np.arange(len(sample)))], survey.extremes)
        self.build_for_classes()
        for noise in getattr(self, "noises", ()):
            if len(labeled) and not getattr(noise, "adapted", True):
                rows = self._some(labeled)
                impulses = self.scaling.impulse_share(sample.x[rows])
                noise.adapt(self.inputs_of(sample.x[rows]), labels[rows], len(labeled), impulses)

    def _some(self, rows: np.ndarray) -> np.ndarray:
        """Enough of `rows` to learn statistics from."""
        shape = self.scaled_shape if self.built else self.feature_shape
        size = min(len(rows), max(256, _STATISTICS_VALUES // math.prod(shape)))
        return np.sort(np.random.default_rng(self.random_seed).choice(rows, size, replace=False))

    def set_classes(self, classes: np.ndarray | None) -> None:
        self.classes_ = classes if classes is not None and len(classes) else None

    def inputs_of(self, features: np.ndarray) -> np.ndarray:
        """What a training step gets as "clean", or of explicit targets as "target"."""
        if features.size < _FUSED_VALUES:
            return self.in_batches(self.scaling, features)
        functions = self._layout.functions
        if "scaling" not in functions:
            functions["scaling"] = fused(self.scaling, _batch_rows(features))
        return self.in_batches(functions["scaling"], features)

    def checked_targets(self, y: Any) -> np.ndarray:
        return self.features(y, "y")

    def target_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        """What `compute_loss` needs of explicit targets."""
        return {"target": self.inputs_of(rows.targets)}

    def supervision(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """What `compute_loss` needs of the rows' class indices."""
        return {}

    def settle(self) -> None:
        """Updates what follows from the weights and `survey`. Called when `fit` ends."""

    # New rows.

    def features(self, x: Any, name: str = "x") -> Any:
        """An array or data frame as checked features, in the training data's shape and units.
        Large data on disk stays there, as a `DiskArray`."""
        if self.kind is None:
            self.check_fitted()
        x = check_shape(as_features(x, self.schema), self.feature_shape, name)
        check_values(x, "table" if self.fills_gaps else "any", name)
        return x

    def in_batches(self, function: Callable, x: Any, batch_size: int | None = None) -> Any:
        """`function` of float32 batches of `x`, joined in one array."""
        step = batch_size or _batch_rows(x)
        joined = None
        for start in range(0, len(x), step):
            batch = ops.convert_to_numpy(function(np.asarray(x[start : start + step], "float32")))
            if len(x) <= step:
                return batch
            if joined is None:
                joined = np.empty((len(x), *batch.shape[1:]), batch.dtype)
            joined[start : start + step] = batch
        return joined

    def answering(self, method: str) -> Callable:
        """The tensor method named, traced once for float32 batches of any size."""
        functions = self._layout.functions
        if method not in functions:
            self.check_fitted()
            functions[method] = compiled(getattr(self, method), self.feature_shape)
        return functions[method]

    def _answer(self, method: str, x: Any, batch_size: int | None) -> np.ndarray:
        """The tensor method named, for features in any form."""
        function = self.answering(method)
        parts = features_in(x) if is_stream(x) else [x]
        answers = [self.in_batches(function, self.features(part), batch_size) for part in parts]
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def code_of(self, features: Any) -> Any:
        """`encode` on a float32 tensor, without checks: what an export computes."""
        return ops.cast(self.encoder_network(self.scaling(features), training=False), "float32")

    def encode(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """The `(n, code_dim)` codes of an array, a data frame or a batched data set."""
        return self._answer("code_of", x, batch_size)

    def outside_range_of(self, features: Any) -> Any:
        """`outside_range` on a float32 tensor."""
        return self.scaling.outside(features)

    def outside_range(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """For each row, whether any of its values lies outside the range seen in training."""
        return self._answer("outside_range_of", x, batch_size)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Keras's `predict`, which also takes data frames. Under a strategy it runs locally."""
        if getattr(self, "_distribute_strategy", None) is not None:
            return self._answer("__call__", x, batch_size)
        if is_stream(x) or self.kind is None:
            return super().predict(x, batch_size, *args, **kwargs)
        return super().predict(np.asarray(self.features(x)), batch_size or 256, *args, **kwargs)

    def code_facts(self) -> dict[str, Any]:
        """What an export's description says of the code, if it is no point among other codes."""
        return {}

    def in_use(self, codes: Any, exact: Any, features: Any) -> list[tuple[Any, Any]]:
        """Rounded and exact codes, in the terms in which large values can't hide their error."""
        return [(codes, exact)]

    def code_space(self) -> str:
        """Names the space of the codes. Codes of two models compare only if their names agree.

        It is a hash of the encoder's weights, unless they were trained to keep an older space.
        """
        lineage = self._layout.lineage
        weights = self._encoder_hash()
        return lineage["space"] if lineage and lineage["weights"] == weights else weights

    def claim_code_space(self, space: str) -> None:
        """Records that the present weights encode into `space`. Further training voids this."""
        self._layout.lineage = {"space": space, "weights": self._encoder_hash()}

    def _encoder_hash(self) -> str:
        digest = hashlib.sha256()
        for weight in self.encoder.weights:
            if not self.scaling.is_idle(weight):
                digest.update(weight.numpy().tobytes())
        return digest.hexdigest()[:16]

    # Arguments.

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
        return {**config, "input_kind": self.input_kind, "seed": self.seed}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        deserialize = keras.saving.deserialize_keras_object
        return cls(**{name: deserialize(value) for name, value in config.items()})

    @classmethod
    def from_preset(cls, preset: Any, load_weights: bool = True, **overrides: Any) -> Self:
        """The compiled model of a preset's name, a settings file or a run folder.

        A preset's epochs, refreshes and stages are for `FeatureExtractor(preset=...)` to follow.

        Args:
            load_weights: Whether a run folder gives its trained model, or only its settings.
            **overrides: Arguments of the model, instead of the preset's.
        """
        return model_of(cls, preset, load_weights, overrides)


def _batch_rows(x: Any) -> int:
    return max(16, min(4096, _BATCH_VALUES // math.prod(x.shape[1:])))
