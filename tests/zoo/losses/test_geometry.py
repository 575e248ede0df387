import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import aezoo
from aezoo.losses.geometry import geometry_loss


@given(st.lists(st.integers(-1, 3), min_size=1, max_size=12))
def test_it_pairs_each_row_with_the_next_of_its_class(labels):
    labels = np.array(labels, "int32")
    rows, codes = np.split(np.random.default_rng(0).normal(size=(len(labels), 7)), [5], axis=1)
    errors = []
    for label in range(4):
        wanted = np.sqrt(np.mean((3 * np.diff(rows[labels == label], axis=0)) ** 2, axis=1) + 1e-3)
        found = np.sqrt(np.sum(np.diff(codes[labels == label], axis=0) ** 2, axis=1) + 1e-3)
        errors += list((found - wanted) ** 2)
    batch = rows.astype("float32"), codes.astype("float32"), labels, 3.0
    expected = np.mean(errors or [0])
    assert float(geometry_loss(*batch)) == pytest.approx(expected, rel=1e-4)
    weighted = geometry_loss(*batch, np.full(len(labels), 0.01))
    assert float(weighted) == pytest.approx(0.01 * expected, rel=1e-4)


def test_training_with_it_keeps_the_distances_within_a_class():
    y = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=(200, 4)) + 3 * y[:, None]
    wanted, errors = 2 * pdist((x / x.std(axis=0))[y == 0]), []
    for weight in (0, 1):
        model = aezoo.DiscriminantAutoencoder(8, (32,), noise=None, geometry_weight=weight, seed=0)
        model.compile(aezoo.optimizers.CosineAdam(0.02))
        model.fit(x, y, epochs=30, verbose=0)
        errors.append(np.abs(pdist(model.encode(x)[y == 0]) / wanted - 1).mean())
    assert errors[1] < 0.15 and errors[1] < errors[0] / 2
    losses = [model.evaluate(x, y, size, verbose=0, return_dict=True)["loss"] for size in (2, 200)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
