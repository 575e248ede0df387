"""What a saved model holds beside its arguments and its weights."""

import json
from typing import Any

import numpy as np

from aezoo.fitting.team import Team
from aezoo.fitting.trainer import Trainer
from aezoo.tables import Schema

FORMAT_VERSION = 4
"""Of what a saved model holds beside its constructor's arguments."""

FORMAT_1_CHOICES = "format 1"
"""Stands for what "auto" came to in a model of that format, which did not store it."""

_ARGUMENTS = (
    "filters",
    "kernel_sizes",
    "hidden_units",
    "decoder_units",
    "normalize",
    "global_pooling",
    "centers",
    "shape",
)


class StoredModel(Trainer):
    """The part of `EncodingModel` that writes and reads its layout, in every format so far."""

    kind: str | None
    schema: Schema | None

    # Keras makes an optimizer's variables whenever it walks a model, and only the chief saves.

    def save(self, *args: Any, **kwargs: Any) -> Any:
        return Team.of(self).alone(super().save, *args, **kwargs)

    def save_weights(self, *args: Any, **kwargs: Any) -> Any:
        return Team.of(self).alone(super().save_weights, *args, **kwargs)

    def load_weights(self, *args: Any, **kwargs: Any) -> Any:
        return Team.of(self).alone(super().load_weights, *args, **kwargs)

    def get_build_config(self) -> dict[str, Any] | None:
        if not self.built:
            return None
        return {
            "format_version": FORMAT_VERSION,
            "feature_shape": self.feature_shape,
            "kind": self.kind,
            "random_seed": self.random_seed,
            "trainable": [layer.trainable for layer in self._network_layers()],
            **self._meaning(),
        }

    def _network_layers(self) -> list[Any]:
        """Each layer before those that it holds."""
        return self.encoder._flatten_layers()

    def _meaning(self) -> dict[str, Any]:
        """What the weights' rows and columns stand for."""
        return {
            "schema": self.schema and self.schema.get_config(),
            "classes": None if self.classes_ is None else self.classes_.tolist(),
            "lineage": self._layout.lineage,
            "chosen": self._layout.chosen,
        }

    def _take_meaning(self, config: dict[str, Any]) -> None:
        self.schema = config["schema"] and self._adopt(Schema.from_config(config["schema"]))
        self._layout.lineage = config["lineage"]
        if config["classes"] is not None:
            self.set_classes(np.array(config["classes"]))

    def save_own_variables(self, store: Any) -> None:
        """`load_weights` gets no config, and would pair the weights with other categories."""
        store["meaning"] = np.frombuffer(json.dumps(self._meaning()).encode(), "uint8")

    def load_own_variables(self, store: Any) -> None:
        if self.built:
            meaning = json.loads(np.asarray(store["meaning"]).tobytes())
            self._check_network(meaning.get("chosen") or {})
            self._take_meaning(meaning)
            with Team.of(self).scope():
                self.build_for_classes()

    def _check_network(self, saved: dict[str, Any]) -> None:
        own = json.loads(json.dumps(self._layout.chosen or saved))
        network = {name: value for name, value in saved.items() if name != "noise"}
        if network and network != {name: value for name, value in own.items() if name != "noise"}:
            given = {k: v for k, v in network.items() if v is not None and k in _ARGUMENTS}
            arguments = ", ".join(f"{name}={value}" for name, value in given.items())
            raise ValueError(
                f"The weights are of another network. Make the model with {arguments}, or call "
                "`adapt` on the data that they were trained on. `load_model` needs neither."
            )

    def build_from_config(self, config: dict[str, Any]) -> None:
        if config["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"The model was saved in format {config['format_version']}, but this version of "
                f"aezoo reads formats up to {FORMAT_VERSION}. Upgrade aezoo."
            )
        self.kind, self.random_seed = config["kind"], config["random_seed"]
        self._layout.chosen = config["chosen"] if config["format_version"] > 1 else FORMAT_1_CHOICES
        self._take_meaning(config)
        self.build((None, *config["feature_shape"]))
        for layer, trainable in zip(self._network_layers(), config["trainable"], strict=True):
            layer.trainable = trainable
        self.build_for_classes()
