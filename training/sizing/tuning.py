"""The search, pruning and growing on one encoder, and the settings that they recommend."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aezoo.arguments import check_choice, check_count
from aezoo.files import PathLike, clear_the_way, new_file
from aezoo.models.preparing import Log
from aezoo.presets import load_preset
from aezoo.training.data import read_data
from aezoo.training.evaluation.wording import counted
from aezoo.training.preparation import prepare
from aezoo.training.recipe import preparation_of, with_preparation
from aezoo.training.sizing import networks
from aezoo.training.sizing.encoders import Encoders
from aezoo.training.sizing.genetic import SCALES, TRIALS, check_choices, evolve, gene_pool
from aezoo.training.sizing.growing import check_can_grow, keep_growing
from aezoo.training.sizing.pruning import AMOUNTS, keep_pruning
from aezoo.training.sizing.trials import Sizing, Trial
from aezoo.training.understanding import understand

METHODS = ("search", "prune", "grow")

_DOUBLINGS = 4
"""Growth starts at the smallest of `SCALES`, and this many take it to twice the default."""

_CONFIRMATIONS = 4
_FIGURES = ("error", "standard_error")


@dataclass(frozen=True, eq=False)
class Tuning(Sizing):
    """What `tune` found. Only networks that were trained anew can be the best or be chosen, since
    only those are what `train` will make. The first trial is the network that it makes untold.

    Attributes:
        settings: The chosen network, as a preset.
    """

    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def candidates(self) -> Sequence[Trial]:
        return [trial for trial in self.trials if trial.method == "anew"]

    @property
    def verdict(self) -> str:
        chosen, best, first = self.chosen, self.best, self.trials[0]
        lines = [
            f"Recommended: {_network_text(chosen)} ({chosen.weights / first.weights:.1%} of the "
            f"first network's). Its {self.measure} on the validation rows is "
            f"{self.error_text(chosen.error)}; the best is {self.error_text(best.error)}, with a "
            f"standard error of {self.error_text(best.standard_error)}."
        ]
        lightest = min(filter(self.admits, self.candidates), key=lambda trial: trial.weights)
        if lightest.weights < chosen.weights:
            lines.append(
                f"A longer code is as good with fewer weights: {_network_text(lightest)}. To get "
                f"such a preset, tune with --code-dim {lightest.sizes.code_dim}."
            )
        return " ".join(lines)

    def summary(self) -> dict[str, Any]:
        """All but the models, ready for JSON. `best` and `chosen` are places in `trials`."""
        trials = [
            {"method": each.method, **each.sizes._asdict(), "weights": each.weights}
            | {name: None if each.diverged else getattr(each, name) for name in _FIGURES}
            for each in self.trials
        ]
        places = {name: self.trials.index(getattr(self, name)) for name in ("best", "chosen")}
        facts = {name: getattr(self, name) for name in ("verdict", "measure", "limit", "settings")}
        return {**facts, **places, "trials": trials}


def tune(
    data: Any,
    out: PathLike | None = None,
    code_dims: Sequence[int] | None = None,
    *,
    methods: Collection[str] = METHODS,
    trials: int = TRIALS,
    label: str | int | None = None,
    labels: Any = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | int | None = None,
    no_group: bool = False,
    input_kind: str = "auto",
    log: Log = None,
    pca: int | float | None = None,
    remove_outliers: bool = False,
    preset: Any = None,
    epochs: int | None = None,
    seed: int = 0,
    progress: Any = None,
    tell: Callable[[str], Any] = lambda line: None,
) -> Tuning:
    """Finds the smallest code, and then network, within one standard error of the best.

    The rows are split as `train` splits them with the same seed, and its test rows go unused.

    Args:
        out: A folder to make, for `preset.json`, `sizes.png` and `trials.json`. It must not exist,
            and appears whole or not at all.
        code_dims: The sizes of code to try. By default the preset's or 32, and the powers of two
            from 2 up to that.
        methods: Any of "search", "prune" and "grow". Only the search varies the code and the depth.
        trials: The most networks that the search trains.
        preset: The settings to start from. All but the sizes stay as they are.
        progress: A Keras callback for every `fit`.

    The other arguments are `train`'s.
    """
    asked = {check_choice("methods", name, METHODS) for name in methods}
    if not asked:
        raise ValueError(f"`methods` is empty. Name at least one of {list(METHODS)}.")
    trials, seed = check_count("trials", trials), check_count("seed", seed, minimum=0)
    epochs = None if epochs is None else check_count("epochs", epochs)
    code_dims = None if code_dims is None else check_choices("code_dims", code_dims)
    settings = with_preparation(load_preset(preset), log, pca)
    model_settings = settings.setdefault("model", {})
    if input_kind != "auto":
        model_settings["input_kind"] = input_kind
    if code_dims:
        model_settings["code_dim"] = max(code_dims)
    if out is not None:
        clear_the_way(Path(out))

    read = read_data(data, label=label, labels=labels, lazily=True)
    whole = understand(read, group=group, no_group=no_group, keep=keep)
    input_kind, preparation = (
        model_settings.get("input_kind", "auto"),
        preparation_of(settings, None),
    )
    parts = prepare(whole, seed, input_kind, drop, keep, None, preparation, remove_outliers)
    for line in parts.notes:
        tell(line)

    def watch(trial: Trial) -> None:
        sizing = encoders.experiment.sizing
        score = f"{sizing.measure} {sizing.error_text(trial.error)}"
        tell(f"Trial {len(sizing.trials)} ({trial.method}): {_network_text(trial)}; {score}.")

    encoders = Encoders(parts, settings, epochs, seed, progress, watch)
    first = encoders.first()
    if "search" in asked:
        own = first.sizes
        code_dims = code_dims or [
            own.code_dim,
            *(2**n for n in range(1, own.code_dim.bit_length())),
        ]
        # A preset's stages of pretraining may count on its layers.
        depths = [len(own.hidden_units)] if "pretraining" in settings and own.hidden_units else None
        pool = gene_pool(own, SCALES, depths, code_dims)
        evolve(encoders.experiment, own, pool, encoders.anew, trials)
    _prune_and_grow(encoders, asked, tell)
    _confirm(encoders)

    found = _so_far(encoders)
    found.settings.update(encoders.preset_of(found.chosen))
    if out is not None:
        _write(found, out)
    return found


def _so_far(encoders: Encoders) -> Tuning:
    sizing = encoders.experiment.sizing
    return Tuning(sizing.trials, sizing.measure)


def _prune_and_grow(encoders: Encoders, asked: set[str], tell: Callable[[str], Any]) -> None:
    """Prunes the choice so far, and grows a narrow copy of the first network with that code."""
    experiment, chosen = encoders.experiment, _so_far(encoders).chosen

    def is_possible(method: str, check: Callable[[Any, bool], None]) -> bool:
        try:
            if method in asked:
                check(chosen.model, False)
        except ValueError as refusal:
            tell(f"The method '{method}' is left out. {str(refusal).split('. ')[0]}.")
            return False
        return method in asked

    if is_possible("prune", networks.check_has_units):
        keep_pruning(experiment, chosen, "units", AMOUNTS, patience=1, code=False)
    if is_possible("grow", check_can_grow):
        narrow = experiment.trials[0].sizes.scaled(SCALES[0])
        start = encoders.anew(narrow._replace(code_dim=chosen.sizes.code_dim))
        keep_growing(experiment, start, factor=2, patience=1, rounds=_DOUBLINGS, code=False)


def _confirm(encoders: Encoders) -> None:
    """Trains anew the pruned and grown sizes that would change the choice, smallest first. They
    have had more training than `train` would give them, and a larger network's weights."""
    for _ in range(_CONFIRMATIONS):
        found = _so_far(encoders)
        known = {trial.sizes for trial in found.candidates}
        promising = [
            trial
            for trial in found.trials
            if trial.sizes not in known
            and found.admits(trial)
            and (
                trial.size < found.chosen.size
                or trial.error + trial.standard_error < found.best.error
            )
        ]
        if not promising:
            return
        encoders.anew(min(promising, key=lambda trial: trial.size).sizes)


def _network_text(trial: Trial) -> str:
    sizes = trial.sizes
    return f"a code of {sizes.code_dim}, {sizes.layers_text}, {counted(trial.weights, 'weight')}"


def _write(found: Tuning, out: PathLike) -> None:
    with new_file(out) as folder:
        folder.mkdir()
        for name, content in {"preset": found.settings, "trials": found.summary()}.items():
            (folder / f"{name}.json").write_text(json.dumps(content, indent=2) + "\n", "utf-8")
        found.plot().savefig(folder / "sizes.png", dpi=150)
