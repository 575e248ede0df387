"""The trained models that the benchmarks of exports measure, and how they are scored."""

import argparse
from pathlib import Path
from typing import Any

import keras
import numpy as np
from datasets import Dataset, add_folder_option
from sklearn.neighbors import KNeighborsClassifier

from aezoo.training import FeatureExtractor

CALIBRATION_ROWS = 500


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_folder_option(parser)
    parser.add_argument("--preset")
    parser.add_argument("--code-dim", type=int)
    parser.add_argument("--epochs", type=int, help="Instead of the default for the data.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="A folder that keeps the trained models.")


def trained(name: str, data: Dataset, options: argparse.Namespace) -> Any:
    settings = (name, options.preset, options.code_dim, options.epochs, options.seed)
    saved = options.cache and options.cache / f"{'-'.join(map(str, settings))}.keras"
    if saved and saved.exists():
        return keras.saving.load_model(saved)
    extractor = FeatureExtractor(
        options.code_dim, epochs=options.epochs, preset=options.preset, random_state=options.seed
    )
    model = extractor.fit(data.x_train, data.y_train).model_
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        model.save(saved)
    return model


def as_features(model: Any, data: Dataset) -> Dataset:
    return data._replace(x_train=model.features(data.x_train), x_test=model.features(data.x_test))


def calibration_rows(data: Dataset, draw: int = 0) -> np.ndarray:
    order = np.random.default_rng(draw).permutation(len(data.x_train))
    return data.x_train[order[:CALIBRATION_ROWS]]


def hits(encode: Any, data: Dataset) -> np.ndarray:
    """For each test row, whether its 5 nearest training codes vote for its class."""
    train, test = (
        np.concatenate([encode(x[start : start + 1000]) for start in range(0, len(x), 1000)])
        for x in (data.x_train, data.x_test)
    )
    return KNeighborsClassifier(5).fit(train, data.y_train).predict(test) == data.y_test
