import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.linear_model import LogisticRegression

from aezoo.training.diagnostics import (
    autocorrelation,
    cross_correlation,
    regression_line,
    roc_curves,
)

NOISE = np.random.default_rng(0).normal(size=(3, 200))


def test_the_line_is_scipys_whatever_the_shapes_and_gaps():
    t, y = 1e6 + NOISE[0], 2 * NOISE[0] + NOISE[1]
    expected = stats.linregress(t[2:], y[2:])
    gappy = pd.Series([None, *t[1:]], dtype="Float64")
    line = regression_line(gappy, np.r_[y[0], np.nan, y[2:]][:, None])
    assert line[:3] == pytest.approx(expected[:3])
    assert line[3:] == pytest.approx((np.linalg.norm((t - y)[2:]) / 198**0.5, 198))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("targets", "outputs", "expected"),
    [
        ([0.1] * 3, [0.1, 0.1, 3.1], (np.nan, np.nan, np.nan, 3**0.5, 3)),
        ([1, 3], [2, 2], (0, 2, np.nan, 1, 2)),
        (np.uint8([0, 2]), np.uint8([2, 0]), (-1, 2, -1, 2, 2)),
        ([1, np.nan], [np.nan, 1], (np.nan, np.nan, np.nan, np.nan, 0)),
    ],
)
def test_degenerate_lines(targets, outputs, expected):
    assert regression_line(targets, outputs) == pytest.approx(expected, nan_ok=True)


def test_autocorrelation_and_its_test_follow_the_formulas():
    e = NOISE[0, :30] + 5
    e[7] = np.nan
    d = e - np.nanmean(e)
    r = np.array([np.nansum(d[k:] * d[:-k]) / np.nansum(d * d) for k in (1, 2, 3)])
    found = autocorrelation(e[:, None], 3)
    np.testing.assert_allclose(found.values, r)
    assert found.band == pytest.approx(1.96 / 29**0.5, rel=1e-4)
    assert found.p_value == pytest.approx(stats.chi2.sf(29 * 31 * sum(r**2 / [28, 27, 26]), 3))
    assert [len(autocorrelation(NOISE[0, :n]).lags) for n in (3, 40, 200)] == [1, 10, 20]


def test_cross_correlation_peaks_at_the_delay_that_is_missing():
    u = NOISE[0]
    e = np.roll(u, 3) + NOISE[1]
    found = cross_correlation(e, u, 5)
    assert found.lags[found.values.argmax()] == 3 and found.p_value < 1e-9
    assert found.values[5] == pytest.approx(np.corrcoef(e, u)[0, 1])


def test_chance_alone_stays_within_the_bands_even_for_smooth_series():
    white = np.random.default_rng(0).normal(size=(200, 2, 400))
    smooth = signal.lfilter([1], [1, -0.8], white)
    alone = [autocorrelation(e) for e, _ in white]
    crossed = [cross_correlation(e, u) for e, u in smooth]
    for found in (alone, crossed):
        assert 0.03 < np.mean([np.abs(each.values) > each.band for each in found]) < 0.07
        assert np.mean([each.p_value < 0.05 for each in found]) < 0.09
    assert autocorrelation(smooth[0, 0]).p_value < 1e-9


@pytest.mark.filterwarnings("error")
def test_a_constant_has_no_correlation():
    offset = NOISE[0] - (NOISE[0] - 0.1)
    assert np.ptp(offset)
    for found in (autocorrelation(offset), cross_correlation(NOISE[0], np.zeros(200))):
        assert np.isnan([*found.values, found.p_value]).all() and found.band > 0


def ranked_above(scores, positive):
    """The share of (positive, negative) pairs in the right order, with ties as halves."""
    return np.mean(np.sign(scores[positive, None] - scores[~positive]) + 1) / 2


def test_areas_are_shares_of_pairs_ranked_rightly():
    labels = np.arange(200) % 3
    scores = (NOISE.T + np.eye(3)[labels]).round()
    expected = [ranked_above(scores[:, k], labels == k) for k in range(3)]
    for given, names in [
        (labels, [0, 1, 2]),
        (labels + 1, [1, 2, 3]),
        (np.eye(3)[labels], [0, 1, 2]),
        (np.array(["a", "b", "c"])[labels], ["a", "b", "c"]),
    ]:
        areas = {name: curve.auc for name, curve in roc_curves(given, scores).items()}
        assert areas == pytest.approx(dict(zip(names, expected, strict=True)))
    turned = roc_curves(labels, scores[:, ::-1], classes=[2, 1, 0])
    assert turned[0].auc == pytest.approx(expected[0])
    # Class 1 becomes unlabeled, and its column is not taken for class 2's.
    some = roc_curves(np.where(labels == 1, -1, labels), scores)
    assert list(some) == [0, 2]
    assert some[2].auc == pytest.approx(
        ranked_above(scores[labels != 1, 2], labels[labels != 1] > 0)
    )


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (False, True), ("no", "yes")])
def test_two_classes_have_the_curve_of_the_second(classes):
    positive = NOISE[0] + NOISE[1] > 0
    labels, x = np.array(classes)[positive.astype(int)], NOISE[0][:, None]
    for scores in (NOISE[0], x, np.c_[-x, x], LogisticRegression().fit(x, labels)):
        ((name, curve),) = roc_curves(labels, scores, x=x).items()
        assert name == classes[1]
        assert curve.auc == pytest.approx(ranked_above(NOISE[0], positive))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (regression_line, ([1, 2], [1, 2, 3]), r"`targets` has the shape \(2,\), but `outputs`"),
        (regression_line, (np.eye(2), np.eye(2)), "single column, but has 2"),
        (regression_line, ([1, 2], [1, np.inf]), "Row 1 of `outputs` is infinite"),
        (regression_line, (["a"], [1]), "`targets` must be one array of numbers"),
        (regression_line, ([], []), r"for each sample. Received the shape \(0,\)"),
        (autocorrelation, ([1, 2, np.nan],), "at least 3 steps .* but there are 2"),
        (autocorrelation, ([1, 2, 3], 3), "less than the 3 known steps"),
        (cross_correlation, ([1, 2, 3], [1, 2]), "but `inputs`"),
        (roc_curves, ([1, 1], [0.2, 0.3]), r"two classes, but `labels` has \[1\]"),
        (roc_curves, ([0, 1], [0.2, np.nan]), "Row 1 of `scores` is NaN"),
        (roc_curves, ([0, 1], [0.2]), "2 labels, but 1 rows"),
        (roc_curves, ([0, 1, 2], [1, 2, 3]), r"of 2 classes, but the classes are \[0, 1, 2\]"),
        (roc_curves, (["a", "b"], np.eye(2, 3)), "name the columns' classes in `classes`"),
        (roc_curves, ([0, 1], LogisticRegression()), "Pass them as `x`"),
    ],
)
def test_refusals(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
