"""A model's scaling as plain data, for the integer-only file, which can't hold it."""

from typing import Any

import numpy as np
from keras import ops

from aezoo.layers import PCAScaling, TableScaling


def describe_scaling(scaling: Any) -> dict[str, list[Any]]:
    """Lists with an entry for each input of a table's network, or for each channel.

    With PCA they are for the values that go into it, and two more lists lead on to the inputs.
    """
    facts = {"offset": scaling.offset.numpy(), "gain": scaling.gain.numpy()}
    if isinstance(scaling, TableScaling):
        numbers, units = len(scaling.number_columns), len(scaling.unit_columns)
        facts |= {
            "column": np.concatenate([scaling.number_columns, scaling.unit_columns]),
            "category": np.pad(scaling.unit_indices.astype(int), (numbers, 0), constant_values=-1),
            "fill": np.pad(scaling.median.numpy(), (0, units)),
            "tail_unit": np.pad(scaling.tail_unit.numpy(), (0, units)),
        }
        if np.isfinite(scaling.bounds).any():
            facts["lowest"] = np.pad(scaling.lowest.numpy(), (0, units))
            facts["highest"] = np.pad(scaling.highest.numpy(), (0, units))
        if len(scaling.log_columns):  # a logarithm is a tail's formula about another origin
            origin, unit = scaling.log_origin.numpy(), scaling.log_unit.numpy()
            facts["origin"] = np.pad(np.where(unit > 0, origin, scaling.median.numpy()), (0, units))
            facts["tail_unit"] += np.pad(unit, (0, units))
    if isinstance(scaling, PCAScaling):
        projection, zeros = scaling.projection, np.zeros((1, len(facts["gain"])), "float32")
        facts["component_weights"] = (projection.axes.numpy() * projection.gain.numpy()).ravel()
        facts["component_bias"] = ops.convert_to_numpy(projection.call(zeros))[0]
    return {name: values.tolist() for name, values in facts.items()}


def apply_scaling(facts: dict[str, Any], features: np.ndarray) -> np.ndarray:
    """What `describe_scaling` tells an app to do with float32 features."""
    values = features
    if "column" in facts:
        cells = features[:, facts["column"]]
        category, fill, unit = (np.array(facts[k], "f4") for k in ("category", "fill", "tail_unit"))
        trusted = (cells >= facts.get("lowest", -np.inf)) & (cells <= facts.get("highest", np.inf))
        numbers = np.where(trusted, cells, fill)
        origin = np.array(facts.get("origin", fill), "f4")
        tails = (numbers - origin) / np.where(unit > 0, unit, 1)
        numbers = np.where(unit > 0, np.sign(tails) * np.log1p(np.abs(tails)), numbers)
        values = np.where(category >= 0, cells == category, numbers)
    values = (values - np.array(facts["offset"], "f4")) * np.array(facts["gain"], "f4")
    if "component_weights" in facts:
        weights = np.reshape(facts["component_weights"], (values.shape[1], -1))
        values = np.nan_to_num(values) @ weights + facts["component_bias"]
    return values
