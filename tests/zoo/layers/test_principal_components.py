import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from aezoo.layers import PCAScaling


def table(seed, rows=40):
    """Five correlated columns of very different sizes, and the same standardized."""
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 5))) * [1e-3, 1, 1e6, 5, 1] + [
        0,
        9,
        0,
        0,
        0,
    ]
    return x.astype("float32"), (x - x.mean(axis=0)) / x.std(axis=0)


def adapted(x, *arguments):
    scaling = PCAScaling(*arguments)
    scaling.adapt(x)
    return scaling


@settings(max_examples=6)
@given(st.integers(0, 2**16), st.sampled_from([1, 3, 5, 0.5, 0.9, 0.999]))
def test_it_agrees_with_the_singular_value_decomposition(seed, pca):
    x, z = table(seed)
    left, sizes, axes = np.linalg.svd(z, full_matrices=False)
    shares = np.cumsum(sizes**2) / np.sum(sizes**2)
    count = pca if pca >= 1 else np.count_nonzero(shares <= pca) + 1
    scores = left[:, :count] * sizes[:count]
    unit = scores.std()

    scaling = adapted(x, pca)
    scaled = scaling(x).numpy()
    assert scaled.shape == (len(x), count)
    assert scaling.kept_share == pytest.approx(shares[count - 1], abs=1e-5)
    np.testing.assert_allclose(pdist(scaled), pdist(scores / unit), atol=1e-3)
    rebuilt = (scaling.invert(scaled).numpy() - x.mean(axis=0)) / x.std(axis=0)
    np.testing.assert_allclose(rebuilt, scores @ axes[:count], atol=1e-3)
    lost = np.square((z - scores @ axes[:count]) / unit).sum(axis=1) / count
    np.testing.assert_allclose(scaling.discarded(x), lost, atol=1e-3)


def test_components_span_the_range_that_the_output_needs():
    x, _ = table(0)
    scaling = adapted(x, 3, (0, 1))
    scaled = scaling(x).numpy()
    np.testing.assert_allclose([scaled.min(), scaled.max()], [0, 1], atol=1e-5)
    np.testing.assert_allclose(scaling.scaled_ends((5,)), [0, 1], atol=1e-5)


def test_a_direction_without_variance_never_moves_the_output():
    column = table(0)[0][:, :1]
    scaling = adapted(np.hstack([column, 2 * column]), 2)
    apart = np.array([[0.01, -0.02], [3e38, 3e38]], "float32")
    assert np.isfinite(scaling(apart)).all() and np.isfinite(scaling.discarded(apart)).all()
    assert abs(scaling(apart)[0, 1]) < 1e-5 < 1 < scaling.discarded(apart)[0]
    assert not adapted(np.ones((5, 3)), 0.9)(apart[:, [0, 1, 1]]).numpy().any()


def test_categories_come_back_as_indices():
    x = np.stack([np.arange(30) % 3, np.arange(30)], axis=1).astype("float32")
    scaling = adapted(x, 0.999, None, [3, 0])
    assert scaling(x).shape[1] == 3  # the three units of a block sum to 1
    np.testing.assert_allclose(scaling.invert(scaling(x)), x, atol=1e-4)


@pytest.mark.parametrize(
    ("pca", "rows", "message"),
    [
        (6, 40, "only 5 values"),
        (4, 3, "only 3 rows"),
        *((bad, 40, "whole number of components") for bad in (0, 1.0, 2.5, True, "3", np.nan)),
    ],
)
def test_refusals(pca, rows, message):
    with pytest.raises(ValueError, match=message):
        adapted(table(0, rows)[0], pca)
