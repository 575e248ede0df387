"""A preset's stages: pretraining, the autoencoder's own training, and a classifier on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from aezoo.arguments import check_choice
from aezoo.models import Classifier
from aezoo.presets.building import build_classifier, compile_arguments, make_checked
from aezoo.training import pretraining
from aezoo.training.plan import Plan
from aezoo.training.refresh_targets import RefreshTargets

_METHODS: dict[str, Any] = {
    "greedy": pretraining.pretrain_greedy,
    "deepening": pretraining.pretrain_deepening,
    "dbn": pretraining.pretrain_dbn,
    "bidirectional": pretraining.pretrain_bidirectional,
    "forward": pretraining.pretrain_forward,
}
_FOR_CLASSIFIERS = ("bidirectional", "forward")


def last_stage(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings of the training that ends a preset."""
    return settings.get("classifier", settings)


def planned(plan: Plan, stage: Mapping[str, Any]) -> Plan:
    """`plan`, with what a stage's settings say instead."""
    return plan._replace(**{name: stage[name] for name in Plan._fields if name in stage})


def refreshing(model: Any, settings: Mapping[str, Any], plan: Plan) -> list[RefreshTargets]:
    """The callback that refreshes the targets of `model`, if any does."""
    arguments = _refresh(settings, plan) if "refresh" in settings else {"at": plan.refreshes}
    if model.shift is None or not any(arguments.values()):
        return []
    return [make_checked(RefreshTargets, arguments)]


def _refresh(settings: Mapping[str, Any], plan: Plan) -> dict[str, Any]:
    """With other epochs than the preset's, its refreshes keep their places in the run."""

    def scale(epochs: Any) -> Any:
        if isinstance(epochs, Sequence):
            return list(map(scale, epochs))
        return epochs and max(1, round(epochs * plan.epochs / settings.get("epochs", plan.epochs)))

    timed = ("every", "at", "unshifted_epochs")
    return {k: scale(v) if k in timed else v for k, v in settings["refresh"].items()}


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
    options = dict(settings.get("pretraining", {}))
    fine_tune = options.pop("fine_tune", True)
    if "pretraining" in settings:
        method = check_choice("pretraining.method", options.pop("method", None), _METHODS)
        if "stages" in options and method in ("bidirectional", "deepening"):
            raise ValueError(f"Pretraining by the method '{method}' takes no `stages`.")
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
