"""A preset's stages: pretraining, the autoencoder's own training, and a classifier on it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aezoo.arguments import check_choice, check_count
from aezoo.fitting.disk import check_room
from aezoo.fitting.sources import Rows
from aezoo.labels import UNLABELED, find_classes, to_indices
from aezoo.models import Classifier
from aezoo.models.preparing import checked_preparation
from aezoo.presets.building import build_classifier, build_object, compile_arguments, make_checked
from aezoo.training import pretraining
from aezoo.training.plan import Plan, make_plan
from aezoo.training.refresh_targets import RefreshTargets

_METHODS: dict[str, Any] = {
    "greedy": pretraining.pretrain_greedy,
    "deepening": pretraining.pretrain_deepening,
    "dbn": pretraining.pretrain_dbn,
    "bidirectional": pretraining.pretrain_bidirectional,
    "forward": pretraining.pretrain_forward,
}
_FOR_CLASSIFIERS = ("bidirectional", "forward")
_TIMING = ("every", "at", "unshifted_epochs")
_FEW_LABELS = 0.25


def last_stage(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings of the training that ends a preset."""
    return settings.get("classifier", settings)


def planned(plan: Plan, stage: Mapping[str, Any]) -> Plan:
    """`plan`, with what a stage's settings say instead."""
    return plan._replace(**{name: stage[name] for name in Plan._fields if name in stage})


def refreshing(model: Any, settings: Mapping[str, Any], plan: Plan) -> list[RefreshTargets]:
    """The callback that refreshes the targets of `model`, if any does."""
    stated = _refresh(settings, plan) if "refresh" in settings else {}
    timing = {name: stated[name] for name in _TIMING if name in stated} or {"at": plan.refreshes}
    if model.shift is None or settings.get("refresh") == {} or not any(timing.values()):
        return []
    return [make_checked(RefreshTargets, {**stated, **timing})]


def _refresh(settings: Mapping[str, Any], plan: Plan) -> dict[str, Any]:
    """With other epochs than the preset's, its refreshes keep their places in the run."""

    def scale(epochs: Any) -> Any:
        if isinstance(epochs, list):
            return list(map(scale, epochs))
        return check_count("refresh", epochs, minimum=0) and max(
            1, round(epochs * plan.epochs / settings.get("epochs", plan.epochs))
        )

    return {k: scale(v) if k in _TIMING else v for k, v in settings["refresh"].items()}


def with_preparation(settings: Mapping[str, Any], log: Any, pca: Any) -> dict[str, Any]:
    """The settings, with `log` and `pca` as their model's arguments if they are given."""
    asked = checked_preparation(log, pca)
    return {**settings, "model": {**settings.get("model", {}), **asked}} if asked else {**settings}


def preparation_of(settings: Mapping[str, Any], start: Any) -> dict[str, Any]:
    """The `log` and `pca` in force. A model to `start` from has its own, which can't change."""
    arguments = build_object({k: settings.get("model", {}).get(k) for k in ("log", "pca")})
    asked = checked_preparation(**arguments)
    if start is None:
        return asked
    own = checked_preparation(getattr(start, "log", None), getattr(start, "pca", None))
    for name, value in asked.items():
        if own.get(name) != value:
            raise ValueError(
                f"Training on from a model keeps its scaling, which has {name}={own.get(name)!r}. "
                f"Received: {name}={value!r}. Leave that out, or train a new model."
            )
    return own


def as_followed(settings: Mapping[str, Any], model: Any, plan: Plan) -> dict[str, Any]:
    """The settings that train such a model again, with what the caller overruled."""
    arguments = {**settings.get("model", {}), "input_kind": model.input_kind}
    if not arguments.get("patches"):
        arguments["code_dim"] = model.code_dim
    followed = {**settings, "model": arguments}
    if "classifier" in settings:
        return {**followed, "classifier": {**settings["classifier"], **plan._asdict()}}
    if "refresh" in settings:
        followed["refresh"] = _refresh(settings, plan)
    return {**followed, **plan._asdict()}


def lead_up(
    model: Any, settings: Mapping[str, Any], plan: Plan, x: Any, y: Any, **watching: Any
) -> Any:
    """Runs every stage but the last on a new autoencoder, and gives the model for the last.

    Args:
        plan: For whatever a stage's settings leave out.
        **watching: `verbose` and `callbacks`, for each `fit`.
    """
    classifies = "classifier" in settings
    if classifies and y is None:
        raise ValueError("The preset ends in a classifier, which needs labels.")
    if classifies and model.pca:  # a classifier's copy can be sized only once it is learned
        model.adapt(x, y)
    options = dict(settings.get("pretraining", {}))
    fine_tune = options.pop("fine_tune", True)
    if "pretraining" in settings:
        method = check_choice("pretraining.method", options.pop("method", None), _METHODS)
        if "stages" in options and method in ("bidirectional", "deepening"):
            raise ValueError(f"Pretraining by the method '{method}' takes no `stages`.")
        if not isinstance(x, np.ndarray | pd.DataFrame):
            check_room(math.prod(x.shape), "Pretraining")
        if method in _FOR_CLASSIFIERS:
            if not classifies:
                raise ValueError(f"Pretraining by the method '{method}' needs a `classifier`.")
            model = build_classifier(settings, model)
        _METHODS[method](model, x, y, seed=model.random_seed, **options, **watching)
    if not classifies or isinstance(model, Classifier):
        return model
    if fine_tune:
        own = planned(plan, settings)
        model.compile(**compile_arguments({**settings, "learning_rate": own.learning_rate}))
        callbacks = [*refreshing(model, settings, own), *watching["callbacks"]]
        model.fit(x, y, own.batch_size, own.epochs, watching["verbose"], callbacks)
    return build_classifier(settings, model)


def warm_up(model: Any, rows: Rows, share: float, **watching: Any) -> bool:
    """Where few rows have labels, trains the compiled `model` on those alone, and says so.

    Among all the rows they would come up too seldom to shape the codes that labels spread through.
    `share` scales the epochs that the plan gives so few rows.
    """
    if model.shift is None or not model.prototype_weight:
        return False
    labeled = np.flatnonzero(to_indices(rows.labels, find_classes(rows.labels)) != UNLABELED)
    if len(labeled) > _FEW_LABELS * len(rows):
        return False
    model.adapt(rows.x, rows.labels)
    plan = make_plan(len(labeled), math.prod(model.feature_shape), model.kind)
    few = rows.take(labeled)
    model.fit(few.x, few.labels, plan.batch_size, math.ceil(share * plan.epochs), **watching)
    return True
