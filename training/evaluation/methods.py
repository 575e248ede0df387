"""aezoo and the simpler ways to get codes, each fitted to the same training rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from aezoo.labels import UNLABELED
from aezoo.models import Autoencoder, Classifier
from aezoo.optimizers import CosineAdam
from aezoo.shifts.samples import members
from aezoo.tables import Schema
from aezoo.training.evaluation.points import scaled_rows
from aezoo.training.feature_extractor import FeatureExtractor

METHODS = {
    "raw": "raw features",
    "pca": "PCA",
    "lda": "LDA",
    "autoencoder": "plain autoencoder",
    "classifier": "classifier's hidden layer",
    "aezoo": "aezoo",
}

Encode = Callable[[np.ndarray], np.ndarray]


class Methods:
    """Has a method for each name in `METHODS`, which fits and returns a function to codes.

    Args:
        x: The training rows. Nothing else has a say in the scaling.
        labels: Their class indices.
        extractor: The settings that the neural methods share.
    """

    def __init__(
        self, x: Any, labels: np.ndarray, schema: Schema | None, extractor: FeatureExtractor
    ) -> None:
        self._x, self._schema, self._extractor = x, schema, extractor
        self._labeled = labels != UNLABELED
        self._labels = np.where(self._labeled, labels, np.nan)
        settings = extractor.get_params()
        self._code_dim, self._seed = settings["code_dim"], settings["random_state"]
        self.reader = Autoencoder(1, (), input_kind=extractor.input_kind, seed=self._seed)
        self.reader.schema = schema
        self.reader.adapt(x)
        self.features = self.reader.features(x)

    @cached_property
    def _trained(self) -> FeatureExtractor:
        return clone(self._extractor).fit(self._x, self._labels, schema=self._schema)

    def raw(self) -> Encode:
        return lambda features: scaled_rows(self.reader, features)

    def pca(self) -> Encode:
        scaled = scaled_rows(self.reader, self.features)
        size = min(self._code_dim, *scaled.shape)
        return self._after_scaling(PCA(size, random_state=self._seed).fit(scaled))

    def lda(self) -> Encode:
        scaled = scaled_rows(self.reader, self.features[self._labeled])
        labels = self._labels[self._labeled]
        if not any(np.ptp(scaled[rows], axis=0).any() for _, rows in members(labels)):
            return self.pca()  # LDA divides by the spread within classes; here all is between them
        size = min(self._code_dim, len(np.unique(labels)) - 1, scaled.shape[1])
        lda = LinearDiscriminantAnalysis(n_components=size)
        return self._after_scaling(lda.fit(scaled, labels))

    def _after_scaling(self, transformer: Any) -> Encode:
        return lambda features: transformer.transform(scaled_rows(self.reader, features))

    def autoencoder(self) -> Encode:
        return clone(self._extractor).fit(self._x, schema=self._schema).model_.encode

    def aezoo(self) -> Encode:
        return self._trained.model_.encode

    def classifier(self) -> Encode:
        """Starts from the weights that aezoo started from, and gets its steps and optimizer."""
        model, plan = self._trained.model_, self._trained.plan_
        classifier = Classifier(type(model).from_config(model.get_config()))
        classifier.schema = self._schema
        classifier.compile(CosineAdam.from_config(model.optimizer.get_config()))
        classifier.fit(self._x, self._labels, plan.batch_size, plan.epochs, verbose=0)
        return classifier.encode
