"""The search for settings behind `effort="best"`. It sees validation rows only."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

from aezoo.fitting.passes import DivergenceError
from aezoo.fitting.sources import Rows
from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.tables import Schema
from aezoo.training.data.dataset import SEARCHED_ROWS, Data

TRIALS = 16

Settings = dict[str, Any]


@contextmanager
def quiet_optuna() -> Iterator[Any]:
    """Yields the package, which logs only warnings until the block ends."""
    import optuna  # here, so that only a search waits for it

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


def has_choices(settings: Settings) -> bool:
    """Whether a preset leaves anything open that the search varies."""
    return "classifier" not in settings and not {"class", "learning_rate"} <= set(settings)


def search(
    settings: Settings,
    kind: str,
    shape: tuple[int, ...],
    rate: float,
    hits: Callable[[Settings], np.ndarray],
    seed: int,
) -> tuple[Settings, list[dict[str, Any]]]:
    """The best settings found, and each trial's accuracy. What `settings` states stays as it is.

    The first trial is `settings` itself, and wins unless another beats it by more than the
    standard error of their difference: the best of many trials is partly luck.

    Args:
        rate: The default learning rate.
        hits: Trains with some settings, and tells which validation rows its codes get right.
    """
    with quiet_optuna() as optuna:
        sampler = optuna.samplers.TPESampler(n_startup_trials=TRIALS // 3, seed=seed % 2**32)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        tried = [(settings, hits(settings))]
        for _ in range(TRIALS - 1):
            trial = study.ask()
            candidate = _beneath(settings, _suggest(trial, kind, shape, rate), "class" in settings)
            tried.append((candidate, hits(candidate)))
            study.tell(trial, float(tried[-1][1].mean()))
    best, right = max(tried, key=lambda each: each[1].mean())
    gains = right.astype(float) - tried[0][1]
    clear = gains.mean() > gains.std() / np.sqrt(len(gains))
    trials = [{"settings": each, "accuracy": float(found.mean())} for each, found in tried]
    return best if clear else settings, trials


def validation_hits(
    extractor: Any,
    training: Rows,
    validation: tuple[Any, Any],
    schema: Schema | None,
    seed: int,
    callbacks: Any,
    settings: dict[str, Any],
) -> np.ndarray:
    """Which labeled validation rows 5-NN gets right, after a standard run with `settings`."""
    plain = {"effort": "standard", "validation_fraction": 0.0, "verbose": 0}
    trial = clone(extractor).set_params(preset=settings, random_state=seed, **plain)
    try:
        trial.fit(training.x, training.labels, schema=schema, callbacks=callbacks)
    except DivergenceError:
        return np.zeros(answerable(training, validation[1]).sum(), bool)
    return code_hits(trial.model_, training, validation, seed)


def answerable(training: Rows, labels: Any) -> np.ndarray:
    """Which `labels` are of a class that the training rows have."""
    return to_indices(labels, find_classes(training.labels), allow_new=True) != UNLABELED


def code_hits(model: Any, training: Rows, validation: tuple[Any, Any], seed: int) -> np.ndarray:
    """Which `answerable` validation rows 5-NN gets right, among the codes of the training rows."""
    # Imported here, because that package imports the extractor, which imports this module.
    from aezoo.training.evaluation import neighbors

    classes = find_classes(training.labels)
    voting = Data(training.x, training.labels).sample(SEARCHED_ROWS, seed)
    known, truth = (to_indices(y, classes, True) for y in (voting.y, validation[1]))
    stored = known != UNLABELED
    codes, queries = (model.encode(x) for x in (voting.x, validation[0]))
    nearest = neighbors.search(queries, codes[stored], neighbors.VOTERS).rows
    return (neighbors.vote(known[stored][nearest]) == truth)[truth != UNLABELED]


def _suggest(trial: Any, kind: str, shape: tuple[int, ...], rate: float) -> Settings:
    def described(name: str, **arguments: Any) -> Settings:
        return {"class_name": name, "config": arguments}

    model: Settings = {
        "prototype_weight": trial.suggest_float("prototype_weight", 0.3, 10, log=True),
        "shift": described("ToCenter", strength=trial.suggest_float("shift", 0, 1)),
    }
    if kind == "image":
        model["noise"] = described(
            "TranslationNoise",
            pixels=trial.suggest_int("pixels", 0, min(shape[:2]) // 8),
            warp=trial.suggest_float("warp", 0, 0.3),
            flip=trial.suggest_categorical("flip", [False, True]),
        )
    elif kind == "sequence":
        deviation = trial.suggest_float("noise", 0.02, 1, log=True)
        model["noise"] = [
            described("TimeShiftNoise", steps=trial.suggest_int("steps", 0, shape[0] // 8)),
            described("AdditiveGaussianNoise", stddev=deviation),
        ]
    else:
        model["noise"] = described("WithinClassNoise", strength=trial.suggest_float("noise", 0, 2))
    rate *= trial.suggest_float("rate", 0.25, 3, log=True)
    return {"model": model, "learning_rate": rate}


def _beneath(settings: Mapping[str, Any], suggested: Settings, own_class: bool) -> Settings:
    """A preset that names its class of model keeps that model's defaults too."""
    merged = {**suggested, **settings}
    merged["model"] = {**({} if own_class else suggested["model"]), **settings.get("model", {})}
    return merged
