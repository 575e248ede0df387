"""Encoders of any size, trained as `train` would train them."""

from collections.abc import Callable
from typing import Any

from aezoo.fitting.passes import DivergenceError
from aezoo.models import DiscriminantAutoencoder
from aezoo.presets.building import build_model
from aezoo.training.feature_extractor import FeatureExtractor
from aezoo.training.preparation import Parts
from aezoo.training.recipe import as_followed
from aezoo.training.sizing import networks
from aezoo.training.sizing.experiment import Experiment
from aezoo.training.sizing.sizes import Sizes
from aezoo.training.sizing.trials import Trial

Settings = dict[str, Any]


class Encoders:
    """Holds the `experiment` of `tune`, and the preset behind each trial that was trained anew."""

    def __init__(
        self,
        parts: Parts,
        settings: Settings,
        epochs: int | None,
        seed: int,
        progress: Any,
        watch: Callable[[Trial], Any],
    ) -> None:
        if "classifier" in settings:
            raise ValueError(
                "The preset ends in a classifier, and only an autoencoder's size can be tuned. "
                "Leave out its `classifier`, or choose another preset."
            )
        training, validation = parts.training, parts.validation
        if len(validation) < 2:
            raise ValueError(
                f"{parts.whole.source} has too few rows to hold out 2 for validation, which "
                "choosing a size needs. Give more rows of each class, or more groups."
            )
        self._parts, self._settings, self._epochs = parts, settings, epochs
        self._watchers = [] if progress is None else [progress]
        self._presets: dict[Trial, Settings] = {}
        self.experiment = Experiment(
            build_model(settings, DiscriminantAutoencoder, training.y is not None),
            training.x,
            training.y,
            (validation.x, validation.y),
            groups=validation.groups,
            fit=lambda model, x, y: self._fit(settings, model),
            seed=seed,
            watch=watch,
        )

    def first(self) -> Trial:
        """Trains with the settings as they are. This must come before `anew`."""
        return self._trial(self._settings)

    def anew(self, sizes: Sizes) -> Trial:
        """Trains a new network of these sizes, unless that has been done."""
        for trial in self.experiment.trials:
            if (trial.method, trial.sizes) == ("anew", sizes):
                return trial
        template = self.experiment.trials[0].model
        arguments = {**self._settings["model"], **networks.arguments_for(template, sizes)}
        try:
            return self._trial({**self._settings, "model": arguments})
        except DivergenceError:
            stand_in = networks.untrained(template, sizes)
            stand_in.build((None, *template.feature_shape))
            return self.experiment.give_up("anew", stand_in)

    def preset_of(self, trial: Trial) -> Settings:
        described = {"description": "The size that `aezoo tune` recommended.", "source": "aezoo"}
        return {**self._presets[trial], **described}

    def _trial(self, settings: Settings) -> Trial:
        extractor = self._fit(settings, None)
        model = extractor.model_
        trial = self.experiment.record("anew", model)
        settings = {**settings, "model": {**settings["model"], "code_dim": model.code_dim}}
        if self._epochs is not None:
            settings = as_followed(settings, model, extractor.plan_)
        self._presets[trial] = settings
        return trial

    def _fit(self, settings: Settings, start: Any) -> FeatureExtractor:
        extractor = FeatureExtractor(
            epochs=self._epochs,
            input_kind=settings["model"].get("input_kind", "auto"),
            preset=settings,
            random_state=self.experiment.seed,
        )
        return extractor.fit(
            self._parts.training.x,
            self._parts.training.y,
            schema=self._parts.schema,
            start=start,
            callbacks=self._watchers,
            stage_callbacks=self._watchers,
        )
