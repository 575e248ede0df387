"""A genetic search over the sizes of a network."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from aezoo.arguments import check_count, check_number, check_sizes
from aezoo.training.search import quiet_optuna
from aezoo.training.sizing import networks
from aezoo.training.sizing.experiment import Experiment
from aezoo.training.sizing.sizes import Sizes
from aezoo.training.sizing.trials import Sizing, Trial

TRIALS = 20
SCALES = tuple(2 ** (step / 2) for step in range(-6, 2))
"""From an eighth of the widths to 1.4 times."""

_GENERATIONS = 5
_SMALLEST_POPULATION = 4
_DRAWS_PER_TRIAL = 20
"""A draw of sizes that were tried costs nothing, but a small space has no others."""

_TOO_POOR = 1e9

Genes = dict[str, list[Any]]


def search_sizes(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    validation_data: Any,
    trials: int = TRIALS,
    scales: Sequence[float] = SCALES,
    depths: Sequence[int] | None = None,
    code_dims: Sequence[int] | None = None,
    **options: Any,
) -> Sizing:
    """Breeds networks like `model` but of other sizes, trains each anew, and chooses one.

    Optuna's NSGA-II sampler selects for a low error and, among the networks within the tolerance
    of the best, for a small size. The first trial has the sizes that are nearest to the model's.

    Args:
        model: A compiled autoencoder or `MLP` of the zoo, or a `keras.Sequential`. Its weights are
            not used, and it stays as it is.
        validation_data: `(x, y)` of other rows, which choose the size.
        trials: The most networks to train.
        scales: The factors to try on the hidden dense layers' widths, and apart on the filters.
        depths: The numbers of hidden dense layers to try; by default from 1 to the model's.
            The last one is repeated to go deeper.
        code_dims: The sizes of an autoencoder's code to try; by default only the model's.
        **options: As in `grow`.
    """
    trials = check_count("trials", trials)
    experiment = Experiment(model, x, y, validation_data, **options)
    if code_dims is not None:
        networks.check_code_can_vary(model, "code_dims")
    template = networks.adapted(model, x, y)
    own = networks.sizes_of(template)

    def attempt(sizes: Sizes) -> Trial:
        candidate = networks.untrained(template, sizes)
        networks.compile_like(template, candidate)
        return experiment.attempt("anew", candidate)

    evolve(experiment, own, gene_pool(own, scales, depths, code_dims), attempt, trials)
    return experiment.sizing


def check_choices(name: str, values: Any) -> tuple[int, ...]:
    """Returns `values` as a tuple if it is a list of at least one size."""
    if not (sizes := check_sizes(name, values)):
        raise ValueError(f"`{name}` is empty. Give at least one value, or leave it out.")
    return sizes


def gene_pool(own: Sizes, scales: Any, depths: Any, code_dims: Any) -> Genes:
    """The values that each gene can take, in order."""
    if not hasattr(scales, "__iter__") or not min(
        (check_number("scales", scale) for scale in scales), default=0
    ):
        raise ValueError(f"`scales` must be a list of numbers above 0. Received: {scales=}")
    depth = len(own.hidden_units)
    if depths is None:
        depths = range(min(1, depth), depth + 1)
    elif not depth:
        raise ValueError("`depths` needs a hidden dense layer to repeat, but the model has none.")
    else:
        depths = check_choices("depths", depths)
    code_dims = [own.code_dim] if code_dims is None else check_choices("code_dims", code_dims)
    pool = {
        "filters": scales if own.filters else [1],
        "units": scales if depth else [1],
        "depth": depths,
        "code": code_dims,
    }
    return {name: sorted(set(values)) for name, values in pool.items()}


def _expressed(own: Sizes, genes: dict[str, Any]) -> Sizes:
    units = own.with_depth(genes["depth"]).scaled(genes["units"]).hidden_units
    return Sizes(own.scaled(genes["filters"]).filters, units, genes["code"])


def _founders(own: Sizes, pool: Genes) -> list[dict[str, int]]:
    """The model's own network with each size of code, as places in the pool. Its own is first."""
    genes = {"filters": 1, "units": 1, "depth": len(own.hidden_units), "code": own.code_dim}

    def nearest_first(name: str) -> list[int]:
        return sorted(range(len(pool[name])), key=lambda at: abs(pool[name][at] - genes[name]))

    nearest = {name: nearest_first(name)[0] for name in pool}
    return [nearest | {"code": place} for place in nearest_first("code")]


def evolve(
    experiment: Experiment, own: Sizes, pool: Genes, attempt: Callable[[Sizes], Trial], trials: int
) -> None:
    """Calls `attempt` with at most `trials` sizes, none of them twice."""
    founders, tried = _founders(own, pool), set()
    population = max(_SMALLEST_POPULATION, len(founders) + 1, trials // _GENERATIONS)
    with quiet_optuna() as optuna:
        sampler = optuna.samplers.NSGAIISampler(
            population_size=population, seed=experiment.seed % 2**32
        )
        study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
        for founder in founders:
            study.enqueue_trial(founder)
        for _ in range(_DRAWS_PER_TRIAL * trials):
            draw = study.ask()
            _ = draw.relative_params  # or a founder joins no generation, and has no children
            genes = {
                name: values[draw.suggest_int(name, 0, len(values) - 1)]
                for name, values in pool.items()
            }
            if (sizes := _expressed(own, genes)) in tried:
                study.tell(draw, state=optuna.trial.TrialState.PRUNED)
                continue
            tried.add(sizes)
            study.tell(draw, _fitness(attempt(sizes), experiment.sizing))
            if len(tried) == trials:
                return


def _fitness(trial: Trial, sizing: Sizing) -> tuple[float, float]:
    """The error, and a number that orders as `Trial.size` does. Being small earns a poor network
    nothing, or the population would fill with the smallest ones."""
    code_dim, weights = trial.size
    size = code_dim + math.log1p(weights) / 100
    return min(trial.error, 1e300), size if sizing.admits(trial) else _TOO_POOR
