"""The tuned path: many steps in one call into TensorFlow, on data that stays there."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import keras
import numpy as np
import tensorflow as tf

from aezoo.fitting.feeds import Block
from aezoo.fitting.plain import as_batch
from aezoo.fitting.traces import traced
from aezoo.optimizers import CosineAdam

_SMALL_STEP = 1.5e7
"""Multiplications in a step's largest product below which sharing it among threads is a loss."""

_LARGE_BYTES = 2**24
"""Before a larger column is copied in, the one that it replaces is freed."""


class TunedRunner:
    """Runs batches of a block through the model's `train_step` or `test_step`, in one loop."""

    def __init__(self, model: Any, training: bool) -> None:
        self._model, self._training = model, training
        self._variables: dict[str, tf.Variable] = {}
        self._loaded: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()
        self._loops: dict[tuple, Callable[[], dict[str, Any]]] = {}

    def __call__(self, block: Block, start: int, stop: int) -> dict[str, float]:
        columns = block.table.columns()
        bounds = block.bounds[start : stop + 1]
        for name, values in {**columns, "order": block.order, "bounds": bounds}.items():
            self._load(name, values)
        key = (tuple(sorted(columns)), self._is_small(np.diff(block.bounds).max()))
        if key not in self._loops:
            self._loops[key] = self._trace(*key)
        return {name: value.numpy().tolist() for name, value in self._loops[key]().items()}

    def _load(self, name: str, values: np.ndarray) -> None:
        if name not in self._variables:
            shape = (None, *values.shape[1:])
            self._variables[name] = tf.Variable(values[:0], shape=shape, trainable=False)
        if self._loaded.get(name) is not values:
            if values.nbytes > _LARGE_BYTES:
                self._empty(name)
            self._variables[name].assign(values, read_value=False)
            self._loaded[name] = values

    def _empty(self, name: str) -> None:
        variable = self._variables[name]
        variable.assign(tf.zeros((0, *variable.shape[1:]), variable.dtype), read_value=False)

    def reset_metrics(self) -> None:
        """Keras takes a millisecond for each mean, which tells on an epoch of a few steps."""
        if not self._model.reset_metrics.__module__.startswith("aezoo."):  # a subclass's own
            self._model.reset_metrics()
            return
        for metric in self._model.metrics:
            if type(metric) is not keras.metrics.Mean:
                metric.reset_state()
                continue
            for variable in metric.variables:
                zero = _zero(variable.dtype)
                tf.raw_ops.AssignVariableOp(resource=variable.value.handle, value=zero)

    def release(self) -> None:
        """Lets go of the data, and keeps the traced loops for the next `fit`."""
        for name in self._variables:
            self._empty(name)
        self._loaded.clear()

    def _is_small(self, batch_size: int) -> bool:
        if not hasattr(self, "_work"):
            positions = max(1, math.prod(self._model.scaled_shape) // 4)
            self._work = max(
                math.prod(weight.shape) * (positions if weight.ndim > 2 else 1)
                for weight in self._model.trainable_weights or self._model.weights
            )
            if self._model.jit_compile or tf.config.get_visible_devices("GPU"):
                self._work = math.inf
        return bool(batch_size * self._work < _SMALL_STEP)

    def _trace(self, names: tuple[str, ...], small: bool) -> Callable[[], dict[str, Any]]:
        model = self._model
        step = model.train_step if self._training else model.test_step
        step = tf.function(step, jit_compile=True) if model.jit_compile else step

        def loop() -> dict[str, Any]:
            held = {name: variable.read_value() for name, variable in self._variables.items()}
            order, bounds = held["order"], held["bounds"]

            def body(index: Any) -> list[Any]:
                rows = order[bounds[index] : bounds[index + 1]]
                step(as_batch({name: tf.gather(held[name], rows) for name in names}))
                return [index + 1]

            steps = tf.size(bounds) - 1
            tf.while_loop(lambda index: index < steps, body, [0], parallel_iterations=1)
            return model.get_metrics_result()

        def trace() -> Any:
            with quickened(model):
                return tf.function(loop, autograph=customized).get_concrete_function()

        customized, data = is_customized(model), list(self._variables.values())
        purpose = [self._training, names, list(self._variables)]
        function = trace() if customized else traced(model, purpose, data, trace)
        return _one_thread_per_operation(function) if small else function


@cache
def _zero(dtype: str) -> Any:
    return tf.constant(0, dtype)


@contextmanager
def quickened(model: Any) -> Iterator[None]:
    """While tracing a step, puts TensorFlow's single kernels in the place of several operations."""
    with _fused(model.optimizer), _replaced(model, "half_square", tf.nn.l2_loss):
        yield


def is_customized(model: Any) -> bool:
    """Whether a step may run code from elsewhere, which may need AutoGraph. That takes seconds."""
    loss = getattr(model.loss, "__module__", "keras")
    parts = [type(part).__module__ for part in model._flatten_layers()]
    theirs = any(name.split(".")[0] not in ("keras", "aezoo") for name in [loss, *parts])
    return theirs or model._compile_metrics is not None


def _one_thread_per_operation(function: Callable[[], Any]) -> Callable[[], Any]:
    """Independent operations still overlap. `tf.data` is the one way to ask for this without
    changing the thread settings of the whole process."""
    options = tf.data.Options()
    options.threading.max_intra_op_parallelism = 1
    # Nothing may run ahead of the caller: each element is a run of training steps.
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    options.experimental_warm_start = False
    call = tf.autograph.experimental.do_not_convert(lambda _: function())
    return iter(tf.data.Dataset.from_tensors(0).repeat().map(call).with_options(options)).get_next


@contextmanager
def _fused(optimizer: Any) -> Iterator[None]:
    """While tracing, swaps Adam's dozen passes over each weight for TensorFlow's single kernel."""
    adams = (keras.optimizers.Adam, keras.optimizers.AdamW, CosineAdam)
    if type(optimizer) not in adams or optimizer.amsgrad:
        yield
        return
    stock = optimizer.update_step
    shared: dict[Any, dict[str, Any]] = {}

    def update_step(gradient: Any, variable: Any, learning_rate: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices) or variable.dtype != tf.float32:
            stock(gradient, variable, learning_rate)
            return
        index = optimizer._get_variable_index(variable)
        graph = tf.compat.v1.get_default_graph()
        if graph not in shared:  # tracing these once, not per weight, saves a tenth of a small job
            count = tf.cast(optimizer.iterations + 1, tf.float32)
            fixed = {
                "beta1": optimizer.beta_1,
                "beta2": optimizer.beta_2,
                "epsilon": optimizer.epsilon,
            }
            shared[graph] = {name: tf.constant(value, tf.float32) for name, value in fixed.items()}
            for name in ("beta1", "beta2"):
                shared[graph][f"{name}_power"] = tf.pow(shared[graph][name], count)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=optimizer._momentums[index].value.handle,
            v=optimizer._velocities[index].value.handle,
            lr=tf.cast(learning_rate, tf.float32),
            grad=gradient,
            **shared[graph],
        )

    with _replaced(optimizer, "update_step", update_step):
        yield


@contextmanager
def _replaced(owner: Any, method: str, function: Callable) -> Iterator[None]:
    vars(owner)[method] = function
    try:
        yield
    finally:
        del vars(owner)[method]
