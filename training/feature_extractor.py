"""The zoo as a scikit-learn transformer."""

import math
from functools import partial
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from aezoo.arguments import check_choice, check_count
from aezoo.fitting.disk import DiskArray
from aezoo.fitting.sources import Rows
from aezoo.inputs import resolve_kind
from aezoo.labels import UNLABELED, to_indices
from aezoo.models import DiscriminantAutoencoder
from aezoo.models.preparing import Log, check_table
from aezoo.presets import load_preset
from aezoo.presets.building import build_model, compile_arguments
from aezoo.tables import Schema, from_features, infer_schema
from aezoo.tables.disk_frame import DiskFrame, Frame
from aezoo.training.holding_out import columns_holding, pair_in, rows_in, validation_mask
from aezoo.training.outliers import find_outliers
from aezoo.training.plan import EFFORTS, Plan, make_plan
from aezoo.training.recipe import (
    last_stage,
    lead_up,
    planned,
    preparation_of,
    refreshing,
    warm_up,
    with_preparation,
)
from aezoo.training.refresh_targets import RefreshTargets
from aezoo.training.search import has_choices, search, validation_hits

_MOST_SCORED = 5000
_CONTINUATION_RATE = 0.3
"""A continuation's peak learning rate, as a share of the first one."""


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Learns codes that separate the classes, and picks its own settings from the data.

    It trains a `DiscriminantAutoencoder`, or a plain `Autoencoder` if there are no labels.
    `X` is a table `(n, columns)` or data frame, images `(n, height, width[, channels])`, or
    sequences `(n, time, channels)`. A large `np.memmap` is never read whole.

    Args:
        code_dim: The size of the code. By default the preset's, or 32.
        epochs: By default from the number of rows.
        batch_size: By default from the number of rows.
        input_kind: "table", "image" or "sequence". By default it follows from the shape.
        log: The columns of a table to read as logarithms, by name or by index, or "auto" for
            those whose skew a logarithm mends.
        pca: The number of a table's principal components that the network reads, or the share of
            the variance that they must keep.
        remove_outliers: Whether `fit` leaves out the rows that lie far from the others of their
            class. `transform` encodes every row.
        preset: Settings to follow instead: a name that `aezoo presets` lists, a JSON file, a run
            folder or a dictionary. `epochs` and `batch_size` overrule those of its last stage.
        effort: "fast" trains a quarter of the epochs. "best" first tries 16 settings on
            validation rows, and then trains twice the epochs with the best of them.
        validation_fraction: The share of rows to hold out for the validation curves in
            `history_`. A short continuation then learns from them too.
        verbose: As in Keras's `fit`.
        random_state: One seed gives the same codes twice. `None` draws a fresh one, and does
            not touch NumPy's global generator.

    Attributes:
        model_: The trained Keras model.
        plan_: The epochs, the batch size and the learning rate that were used.
        refreshes_: The numbers of epochs after which the targets were refreshed.
        settings_: The preset, with what the search chose. `trials_` holds what it tried.
        outliers_: The positions in `X` of the rows that `fit` did not learn from.
        history_: Each logged quantity by epoch, without the continuation.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureExtractor(code_dim=2, random_state=0).fit(X, y).transform(X).shape
    (178, 2)
    """

    def __init__(
        self,
        code_dim: int | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        input_kind: str = "auto",
        log: Log = None,
        pca: int | float | None = None,
        remove_outliers: bool = False,
        preset: Any = None,
        effort: str = "standard",
        validation_fraction: float = 0.0,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.code_dim = code_dim
        self.epochs = epochs
        self.batch_size = batch_size
        self.input_kind = input_kind
        self.log = log
        self.pca = pca
        self.remove_outliers = remove_outliers
        self.preset = preset
        self.effort = effort
        self.validation_fraction = validation_fraction
        self.verbose = verbose
        self.random_state = random_state

    @classmethod
    def from_preset(cls, preset: Any, **arguments: Any) -> Self:
        """`FeatureExtractor(preset=preset)`, with the preset checked at once."""
        load_preset(preset)
        return cls(preset=preset, **arguments)

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        validation_data: Any = None,
        schema: Schema | None = None,
        start: Any = None,
        callbacks: Any = (),
        stage_callbacks: Any = (),
    ) -> Self:
        """Trains a new model.

        Args:
            groups: Rows of one group stay on one side of the validation split. By default, a
                data frame's repeating identifier. A frame's column that holds these very values
                is no feature.
            validation_data: `(X, y)` for the validation curves, instead of a split.
            schema: How to read a data frame's columns, if not as `infer_schema` does.
            start: A model to train, instead of a new one. A trained one is treated gently.
            callbacks: Keras callbacks. `stage_callbacks` are for a preset's earlier stages.
        """
        rows = Rows.of(self._checked(X, reset=True), y, None, "labels")
        settings = with_preparation(load_preset(self.preset), self.log, self.pca)
        preparation = preparation_of(settings, start)
        seed = self._seed()
        check_choice("effort", self.effort, EFFORTS)
        check_choice("remove_outliers", self.remove_outliers, (True, False))
        kind = resolve_kind(self.input_kind, rows.x.shape[1:], getattr(rows.x, "dtype", None))
        check_table(kind, preparation)

        held = np.zeros(len(rows), bool)
        if self.validation_fraction and validation_data is None:
            held = validation_mask(rows, self.validation_fraction, groups, seed)
            validation_data = pair_in(rows, held)
        if start is not None:
            schema = start.schema
        if schema is None and isinstance(rows.x, Frame):
            grouping = columns_holding(groups, rows.x)
            if grouping or self.remove_outliers:
                schema = infer_schema(*pair_in(rows, ~held), drop=grouping)
        self._log = preparation.get("log")
        outliers = self._outliers(rows, ~held, kind, schema, seed)
        self.outliers_ = np.flatnonzero(outliers)
        training = rows_in(rows, ~held & ~outliers)

        plan = make_plan(len(training), math.prod(rows.x.shape[1:]), kind)
        self.trials_: list[dict[str, Any]] = []
        if self.effort == "best" and start is None and y is not None and has_choices(settings):
            parts = (training, validation_data)
            if validation_data is None:
                scored = validation_mask(rows, min(0.25, _MOST_SCORED / len(rows)), groups, seed)
                parts = (rows_in(rows, ~scored & ~outliers), pair_in(rows, scored))
            if parts[1] is not None:
                trial = clone(self).set_params(remove_outliers=False)
                hits = partial(validation_hits, trial, *parts, schema, seed, stage_callbacks)
                found = search(settings, kind, rows.x.shape[1:], plan.learning_rate, hits, seed)
                settings, self.trials_ = found
        self.settings_ = settings
        self.plan_ = self._overruled(plan, last_stage(settings))
        model, rate = start, self.plan_.learning_rate
        watching = {"verbose": self.verbose, "callbacks": stage_callbacks}
        if model is None:
            model = self._new_model(settings, y is not None, seed)
            model.schema = schema
            model = lead_up(model, settings, plan, training.x, training.labels, **watching)
        elif model.fitted:
            rate *= _CONTINUATION_RATE
        model.compile(**compile_arguments({**last_stage(settings), "learning_rate": rate}))
        refresh = refreshing(model, settings, self.plan_)
        if (
            start is None
            and "refresh" not in settings
            and warm_up(model, training, self.plan_.epochs / plan.epochs, **watching)
        ):
            refresh = [RefreshTargets(at=[0, *self.plan_.refreshes])]
        self.refreshes_ = [at for each in refresh for at in each.epochs(self.plan_.epochs)]
        self.history_ = model.fit(
            training.x,
            training.labels,
            self.plan_.batch_size,
            self.plan_.epochs,
            self.verbose,
            [*refresh, *callbacks],
            validation_data=validation_data,
            validation_batch_size=512,
        ).history
        self.model_ = model
        if held.any():
            self._train_on(rows_in(rows, ~outliers), ())
        return self

    def continue_fit(self, X: Any, y: Any = None, callbacks: Any = ()) -> Self:
        """Trains on briefly and gently, to take in rows that were held out. Pass all the rows.

        With `remove_outliers`, they are sought anew among these rows.
        """
        check_is_fitted(self)
        model = self.model_
        rows = Rows.of(model.features(self._checked(X, reset=False)), y, None, "labels")
        every = np.ones(len(rows), bool)
        outliers = self._outliers(rows, every, model.kind, model.schema, model.random_seed)
        self.outliers_ = np.flatnonzero(outliers)
        self._train_on(rows_in(rows, ~outliers), callbacks)
        return self

    def _outliers(
        self, rows: Rows, training: np.ndarray, kind: str, schema: Schema | None, seed: int
    ) -> np.ndarray:
        if not self.remove_outliers:
            return np.zeros(len(rows), bool)
        reading: dict[str, Any] = {"kind": kind, "schema": schema, "log": self._log, "seed": seed}
        return find_outliers(rows.x, rows.labels, np.flatnonzero(training), **reading)

    def _train_on(self, rows: Rows, callbacks: Any) -> None:
        self.model_.optimizer.learning_rate = _CONTINUATION_RATE * self.plan_.learning_rate
        features, y = self.model_.features(rows.x), rows.labels
        callbacks = [_CoverRange(), *callbacks]
        # The raw labels would undo what the refreshes inferred.
        if "doubt" in self.history_ and y is not None:
            doubt = self.history_["doubt"][-1]
            if doubt or (to_indices(y, self.model_.classes_) == UNLABELED).any():
                callbacks.append(RefreshTargets(at=[0], doubt=doubt))
        self.model_.fit(
            features,
            y,
            self.plan_.batch_size,
            self.plan_.continuation_epochs,
            self.verbose,
            callbacks,
        )

    def transform(self, X: Any) -> np.ndarray:
        """The `(n, code_dim)` float32 codes."""
        check_is_fitted(self)
        features = self.model_.features(self._checked(X, reset=False))
        if isinstance(features, DiskArray):
            return self.model_.encode(features)
        features = np.ascontiguousarray(features)
        # A row's last bits depend on its place in a batch, and scikit-learn allows no such thing.
        rows = features.reshape(len(features), -1)
        order = np.argsort(rows.view(f"V{rows[0].nbytes}")[:, 0])
        return self.model_.encode(features[order])[np.argsort(order)]

    def inverse_transform(self, X: Any) -> Any:
        """What codes reconstruct to. After `fit` on a data frame, a frame of the kept columns."""
        check_is_fitted(self)
        if not hasattr(self.model_, "decode"):
            raise ValueError("The preset ends in a classifier, which has no decoder.")
        features = self.model_.decode(X)
        schema = self.model_.schema
        return features if schema is None else from_features(features, schema)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.array([f"code_{index}" for index in range(self.model_.code_dim)], object)

    def _checked(self, X: Any, reset: bool) -> Any:
        """Arrays by scikit-learn's rules. The model matches a frame's columns by name itself."""
        if isinstance(X, DiskArray):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, Frame) and (reset or self.model_.schema is not None):
            if reset:
                named = pd.DataFrame(columns=X.columns) if isinstance(X, DiskFrame) else X
                validate_data(self, named, skip_check_array=True)
                self._columns = X.columns
            return X
        if not reset and self.model_.schema is not None:
            X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
            return pd.DataFrame(X, columns=self._columns)
        return validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite=False)

    def _seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**31))
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return check_count("random_state", self.random_state, minimum=0)

    def _new_model(self, settings: dict[str, Any], labeled: bool, seed: int) -> Any:
        arguments: dict[str, Any] = {"seed": seed}
        if self.input_kind != "auto":
            arguments["input_kind"] = self.input_kind
        if self.code_dim is not None:
            arguments["code_dim"] = self.code_dim
        return build_model(settings, DiscriminantAutoencoder, labeled, **arguments)

    def _overruled(self, plan: Plan, stage: Any) -> Plan:
        """The rule's plan, after the preset, the effort and the caller have each had their say."""
        plan = planned(plan, stage)
        plan = plan._replace(epochs=math.ceil(plan.epochs * EFFORTS[self.effort]))
        given = {name: getattr(self, name) for name in ("epochs", "batch_size")}
        return planned(plan, {k: check_count(k, v) for k, v in given.items() if v is not None})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _CoverRange(keras.callbacks.Callback):
    """Widens the scaling's known range to the rows of this `fit`, which has just surveyed them."""

    def on_train_begin(self, logs: Any = None) -> None:
        self.model.scaling.cover(self.model.survey.extremes)
