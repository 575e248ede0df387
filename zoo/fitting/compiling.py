"""Functions of batches as graphs, where the backend is TensorFlow."""

from collections.abc import Callable

import keras


def compiled(function: Callable, shape: tuple[int, ...]) -> Callable:
    """Under TensorFlow, `function` traced once for float32 batches of any size."""
    if keras.backend.backend() != "tensorflow":
        return function
    import tensorflow as tf

    traced = tf.function(function, autograph=False)
    concrete = traced.get_concrete_function(tf.TensorSpec((None, *shape), tf.float32))
    return lambda batch: concrete(tf.constant(batch))


def fused(function: Callable, rows: int) -> Callable:
    """`function` as one pass over a batch of so many `rows`. Each other size would compile anew."""
    if keras.backend.backend() != "tensorflow":
        return function
    import tensorflow as tf

    whole = tf.function(function, autograph=False, jit_compile=True)
    return lambda batch: whole(batch) if len(batch) == rows else function(batch)
