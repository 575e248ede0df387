"""The three ways to train, with Keras's callbacks and `History`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import keras
import numpy as np

from aezoo.arguments import check_count
from aezoo.fitting.trainer import Trainer, end_epoch, first_epoch
from aezoo.training.second_order import evidence, steps
from aezoo.training.second_order.curvature import Curvature
from aezoo.training.second_order.examples import Examples, arrays_in, open_examples
from aezoo.training.second_order.objective import Objective
from aezoo.training.second_order.steps import Function, Point

Method = Callable[[Objective, Examples], Callable[[Function, Point], Iterator[Point]]]


def fit_levenberg_marquardt(
    model: Any, x: Any, y: Any = None, epochs: int = 200, **options: Any
) -> keras.callbacks.History:
    """Trains a small Keras model in place, by damped Gauss–Newton steps on all rows at once.

    It lowers the compiled loss with its penalties, and compiles a model that has none for squared
    error. The optimizer is not used, and layers act as in `evaluate`. Training ends early once no
    step lowers the loss. The logs also hold `gradient_norm` and `damping`.

    Args:
        x, y: As the model's `fit` takes them.
        epochs: The most steps to take.
        **options: `validation_data`, `validation_split`, `sample_weight`, `callbacks` and
            `verbose`, as in `fit`.

    Raises:
        ValueError: Before any step, if the network has over 4000 trainable weights.

    >>> x = np.linspace(-1, 1, 20)[:, None]
    >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    >>> _ = fit_levenberg_marquardt(model, x, 3 * x + 2, verbose=0)
    >>> [round(weight.item(), 4) for weight in model.get_weights()]
    [3.0, 2.0]
    """

    def method(objective: Objective, examples: Examples) -> Callable:
        curvature = Curvature(objective, examples)
        return lambda function, start: steps.levenberg_marquardt(function, curvature, start)

    return _fit(method, model, x, y, epochs, **options)


def fit_scaled_conjugate_gradient(
    model: Any, x: Any, y: Any = None, epochs: int = 1000, **options: Any
) -> keras.callbacks.History:
    """`fit_levenberg_marquardt` for networks of any size, by Møller's scaled conjugate gradient.

    An epoch takes two gradients on all rows, and memory for a few copies of the weights.
    """

    def method(objective: Objective, examples: Examples) -> Callable:
        objective.checked_row(examples)
        probe = float(np.finfo(objective.dtype).eps) ** (1 / 3)
        return partial(steps.scaled_conjugate_gradient, probe=probe)

    return _fit(method, model, x, y, epochs, **options)


def fit_bayesian_regularization(
    model: Any, x: Any, y: Any = None, epochs: int = 200, **options: Any
) -> keras.callbacks.History:
    """`fit_levenberg_marquardt` with a weight decay that it sets itself, from the training rows.

    Each weight tensor has its own decay. So has each column of a table in a first dense layer,
    which switches off those that don't help. The loss must be plain squared error, and `loss` is
    logged without the decay. The logs also hold `effective_parameters`, `log_evidence`, and
    `weight_decay`, a mean over the weights.

    >>> generator = np.random.default_rng(0)
    >>> x = generator.uniform(-1, 1, (60, 1))
    >>> y = np.sin(3 * x[:, 0]) + generator.normal(0, 0.1, 60)
    >>> history = fit_bayesian_regularization(aezoo.MLP([20], "tanh", seed=0), x, y, verbose=0)
    >>> history.history["effective_parameters"][-1] < 10  # of 61
    True
    """

    def method(objective: Objective, examples: Examples) -> Callable:
        curvature = Curvature(objective, examples)
        if curvature.penalized or not curvature.squared or curvature.summed:
            raise ValueError(
                "Bayesian regularization needs mean squared error on one output as the whole loss, "
                "since it sets the penalty itself. Leave out other losses, weight decay, "
                "regularizers, sparsity and the prototype loss, or use `fit_levenberg_marquardt`."
            )
        inputs, _, weights = examples.batch()
        rows = len(arrays_in(inputs)[0]) * (1 if weights is None else np.mean(weights > 0))
        sizes = evidence.groups_of(objective.variables, getattr(model, "kind", "table") == "table")
        errors = round(rows * curvature.width)
        return lambda function, start: evidence.bayesian_regularization(
            function, curvature, start, sizes, errors
        )

    return _fit(method, model, x, y, epochs, **options)


def check_descends(model: Any) -> None:
    """Refuses a model whose loss on all rows can't be followed, and compiles one that needs it."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"Expected a Keras model. Received: {type(model).__name__}")
    if keras.backend.backend() != "tensorflow" or getattr(model, "_distribute_strategy", None):
        raise ValueError(
            "Training on all rows at once needs Keras's TensorFlow backend, and a model made "
            "outside any strategy's scope. Use `model.fit`."
        )
    if not getattr(model, "descends", True):
        raise ValueError(
            f"A model of the class {type(model).__name__} follows the gradient of no loss. Train "
            "it with `model.fit`."
        )
    if not model.compiled:
        model.compile(**({} if isinstance(model, Trainer) else {"loss": "mean_squared_error"}))


def _fit(
    method: Method,
    model: Any,
    x: Any,
    y: Any,
    epochs: int,
    *,
    validation_data: Any = None,
    validation_split: float = 0.0,
    sample_weight: Any = None,
    callbacks: Any = None,
    verbose: Any = "auto",
    **others: Any,
) -> keras.callbacks.History:
    if others:
        raise TypeError(
            f"Training on all rows at once takes no `{next(iter(others))}`. Its options are "
            "`validation_data`, `validation_split`, `sample_weight`, `callbacks` and `verbose`."
        )
    check_count("epochs", epochs, minimum=0)
    check_descends(model)
    training, validation = open_examples(
        model, x, y, sample_weight, validation_split, validation_data
    )
    objective = Objective(model)
    descent = _Descent(objective, training, method(objective, training))
    objective.learn_normalization(training)
    shown = 2 if verbose == "auto" else verbose
    callbacks = keras.callbacks.CallbackList(
        callbacks, True, shown != 0, model, verbose=shown, epochs=epochs, steps=1
    )
    model.stop_training, logs = False, None
    with training.lent_to(model):
        callbacks.on_train_begin()
        for epoch in range(first_epoch(model, 0), epochs):
            callbacks.on_epoch_begin(epoch)
            for callback in callbacks.callbacks:  # a `CallbackList` would start threads
                callback.on_train_batch_begin(0, {})
            at, moved = descent.step()
            logs = {"loss": at.loss, **objective.metrics(training), **at.logs}
            logs["gradient_norm"] = float(np.linalg.norm(at.gradient))
            for callback in callbacks.callbacks:
                callback.on_train_batch_end(0, dict(logs))
            if validation is not None:
                found = {"loss": objective(validation, at.weights)[0]}
                logs |= {f"val_{k}": v for k, v in (found | objective.metrics(validation)).items()}
            end_epoch(callbacks, epoch, logs)
            if model.stop_training or not (moved or descent.disturbed):
                break
        callbacks.on_train_end(logs)
    return model.history


class _Descent:
    """A method's steps, which begin anew when a callback changes the weights or the targets."""

    def __init__(self, objective: Objective, examples: Examples, begin: Callable) -> None:
        self._objective, self._examples, self._begin = objective, examples, begin
        self._batch: Any = None
        self._left = np.empty(0)

    @property
    def disturbed(self) -> bool:
        same_rows = self._examples.batch() is self._batch
        return not (same_rows and np.array_equal(self._objective.weights(), self._left))

    def _start(self) -> None:
        objective = self._objective
        weights = objective.assign(objective.weights())  # initial ones may break their constraints
        function = partial(objective, self._examples)
        self._at = Point(weights, *function(weights), {})
        if not np.isfinite([self._at.loss, *self._at.gradient]).all():
            raise ValueError(
                f"Before any step, the loss is {self._at.loss}, or its gradient is not finite. "
                "Check x, y and the weights for NaN and infinity, and scale large inputs."
            )
        self._batch, self._points = self._examples.batch(), self._begin(function, self._at)

    def step(self) -> tuple[Point, bool]:
        """Where the model is after one more step, and whether it could take one."""
        if self.disturbed:
            self._start()
        found, last = next(self._points, None), self._at
        if found is None and not np.allclose(last.weights, self._objective.weights(), 1e-3, 1e-6):
            # Beyond its bound a weight has no gradient. Put back on it, it may come inside again.
            self._start()
            found = next(self._points, None)
        self._at = found or self._at._replace(logs=last.logs)
        self._left = self._objective.assign(self._at.weights)
        return self._at, found is not None
