"""The KL sparsity penalty."""

from typing import Any

from keras import ops

_EPSILON = 1e-6


def kl_sparsity(activations: Any, target: float) -> Any:
    """`Σⱼ ρ log(ρ / ρ̂ⱼ) + (1 − ρ) log((1 − ρ) / (1 − ρ̂ⱼ))`, with `ρ` the target.

    `ρ̂ⱼ` is the mean of unit j (the last axis) over all other axes. An empty batch gives 0.
    """
    rows = ops.reshape(ops.cast(activations, "float32"), (-1, activations.shape[-1]))
    count = ops.cast(ops.shape(rows)[0], "float32")
    mean = ops.clip(ops.sum(rows, axis=0) / ops.maximum(count, 1.0), _EPSILON, 1 - _EPSILON)
    divergence = target * ops.log(target / mean) + (1 - target) * ops.log((1 - target) / (1 - mean))
    return ops.sum(divergence) * ops.minimum(count, 1.0)
