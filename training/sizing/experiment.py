"""What growing, pruning and the search share: training a model, and scoring it as a trial."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aezoo.arguments import check_count, check_number
from aezoo.fitting.passes import DivergenceError
from aezoo.fitting.sources import Rows, is_stream
from aezoo.models.encoding_model import EncodingModel
from aezoo.training.evaluation.uncertainty import estimate
from aezoo.training.plan import make_plan
from aezoo.training.restarts import own_copies
from aezoo.training.search import answerable
from aezoo.training.sizing import networks
from aezoo.training.sizing.measures import Measure, measure_for
from aezoo.training.sizing.trials import Sizing, Trial


class Experiment:
    """One model's data and way of training, and the trials so far.

    Args:
        groups: One value for each validation row. Rows that share it count as one in the standard
            error. No group may be in the training rows too.
        tolerance: How much more error than the best the choice may have. By default, one standard
            error of the best.
        error: `error(model, x, y)` gives each validation row's error, instead of the default.
        fit: `fit(model, x, y, **fit_options)` trains in place, instead of `model.fit`.
        seed: Of the search, and of the sample that 5-NN looks among.
        watch: Receives each `Trial` as it ends.
        **fit_options: For `model.fit`. `epochs` and `batch_size` follow from the number of rows
            by default. `callbacks` also get the validation rows' logs.
    """

    def __init__(
        self,
        model: Any,
        x: Any,
        y: Any,
        validation_data: Any,
        *,
        groups: Any = None,
        tolerance: float | None = None,
        error: Callable | None = None,
        fit: Callable | None = None,
        seed: int = 0,
        watch: Callable[[Trial], Any] = lambda trial: None,
        **fit_options: Any,
    ) -> None:
        networks.check_sizable(model)
        if fit is None and not model.compiled:
            raise ValueError("Sizing trains copies of the model as it is compiled. Call `compile`.")
        self.x, self.y, self.seed = x, y, check_count("seed", seed, minimum=0)
        self.tolerance = None if tolerance is None else check_number("tolerance", tolerance)
        self.trials: list[Trial] = []
        self._fit, self._options, self._watch = fit, fit_options, watch
        self._validation_data = _as_pair(validation_data, y)
        training, held = _rows(model, x, y), _rows(model, *self._validation_data)
        self._scored = _scored(training, held)
        self._groups = None if groups is None else _checked_groups(groups, held)[self._scored]
        if error is None:
            self._held, self.measure = held.take(self._scored), measure_for(model, training, seed)
        else:
            self._held, self._own_error = held, error
            self.measure = Measure("error", self._own_errors)

    @property
    def sizing(self) -> Sizing:
        return Sizing(tuple(self.trials), self.measure.name, self.tolerance)

    def attempt(self, method: str, model: Any) -> Trial:
        """Trains `model` in place and records it. Only a first trial fails by diverging."""
        try:
            self._train(model)
        except DivergenceError:
            if not self.trials:
                raise
            return self.give_up(method, model)
        return self.record(method, model)

    def record(self, method: str, model: Any) -> Trial:
        """Scores `model` as it is."""
        errors = np.asarray(self.measure.errors(model, self._held), "float64")
        if np.isfinite(errors).all():
            found = estimate(errors, self._groups)
            least = self.measure.name.endswith("rate") / len(errors)  # as if one row were wrong
            spread = max(found["standard_error"] or 0.0, least)
            return self._add(method, model, found["value"], spread)
        if not self.trials:
            raise DivergenceError(f"the {self.measure.name} on the validation rows is not finite")
        return self.give_up(method, model)

    def give_up(self, method: str, model: Any) -> Trial:
        """Records that `model` diverged."""
        return self._add(method, model, math.inf, 0.0)

    def _add(self, method: str, model: Any, error: float, spread: float) -> Trial:
        size = networks.sizes_of(model), networks.count_weights(model)
        self.trials.append(Trial(method, *size, error, spread, model))
        self._watch(self.trials[-1])
        return self.trials[-1]

    def _train(self, model: Any) -> None:
        options = dict(self._options)
        if options.get("callbacks"):
            options["callbacks"] = own_copies(options["callbacks"])
            options["validation_data"] = self._validation_data
        if self._fit is not None:
            self._fit(model, self.x, self.y, **options)
            return
        kind = getattr(model, "kind", None) or ("table" if len(np.shape(self.x)) < 3 else "image")
        plan = make_plan(len(self.x), math.prod(np.shape(self.x)[1:]), kind)
        defaults: dict[str, Any] = {"epochs": plan.epochs, "batch_size": plan.batch_size}
        model.fit(self.x, self.y, **{"verbose": 0, **defaults, **options})

    def _own_errors(self, model: Any, rows: Rows) -> np.ndarray:
        errors = np.asarray(self._own_error(model, *self._validation_data))
        if errors.shape != (len(rows),):
            raise ValueError(
                f"`error` must give one value for each of the {len(rows)} validation rows. "
                f"It gave the shape {errors.shape}."
            )
        return errors[self._scored]


def _as_pair(validation_data: Any, y: Any) -> tuple[Any, Any]:
    parts = validation_data if isinstance(validation_data, tuple | list) else (validation_data,)
    if validation_data is None or len(parts) not in ((1, 2) if y is None else (2,)):
        raise ValueError(
            "`validation_data` must be `(x, y)` of rows that the model never trains on, or `x` "
            f"alone if there is no `y`. Received a {type(validation_data).__name__}"
            f"{f' of {len(parts)} parts' * (parts is validation_data)}."
        )
    return parts[0], None if y is None else parts[1]


def _rows(model: Any, x: Any, y: Any) -> Rows:
    if is_stream(x):
        raise ValueError("Sizing needs arrays or data frames. Received a stream of batches.")
    if hasattr(model, "windows") and np.ndim(x) != 3:
        raise ValueError(
            "Sizing takes a series as windows. Pass what `model.windows(...)` gives as `x` and "
            "`y`, and the same of the later steps as `validation_data`."
        )
    if isinstance(model, EncodingModel):
        return Rows.of(x, y, None, model.y_holds)
    if y is None or len(x) != len(y):
        raise ValueError(
            f"A `keras.Sequential` needs a target in `y` for each of the {len(x)} rows of `x`. "
            f"Received {'none' if y is None else len(y)}."
        )
    return Rows(np.asarray(x), targets=np.asarray(y))


def _scored(training: Rows, held: Rows) -> np.ndarray:
    """The numbers of the validation rows that can be right or wrong."""
    rows = np.arange(len(held))
    if training.labels is not None and held.labels is not None:
        rows = rows[answerable(training, held.labels)]
    elif training.labels is not None:
        rows = rows[:0]
    if len(rows) < 2:
        which = " with a class that the training rows have" * (training.labels is not None)
        raise ValueError(
            f"Choosing a size needs at least 2 validation rows{which}, but there are {len(rows)}. "
            "Give more rows."
        )
    return rows


def _checked_groups(groups: Any, held: Rows) -> np.ndarray:
    if len(groups) != len(held):
        raise ValueError(
            f"`groups` must have a value for each of the {len(held)} validation rows. "
            f"Received {len(groups)}."
        )
    return np.asarray(groups)
