import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aezoo.training.evaluation.uncertainty import estimate, lead

seeds = st.integers(0, 2**31)


@given(seeds, st.integers(2, 60))
def test_independent_rows_get_students_interval(seed, rows):
    values = np.random.default_rng(seed).normal(size=rows)
    found = estimate(values)
    assert found["standard_error"] == pytest.approx(stats.sem(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected)


@given(seeds, st.integers(2, 20), st.integers(2, 9))
def test_repeating_each_row_within_its_group_adds_no_certainty(seed, rows, repeats):
    values = np.random.default_rng(seed).random(rows) < 0.7
    once = estimate(values, share=True)
    often = estimate(values.repeat(repeats), np.arange(rows).repeat(repeats), share=True)
    assert often == pytest.approx({**once, "rows": rows * repeats})


@given(seeds, st.integers(2, 40), st.floats(0, 1))
def test_the_interval_of_a_share_holds_it_and_is_never_a_point(seed, rows, chance):
    generator = np.random.default_rng(seed)
    values, weights = generator.random(rows) < chance, generator.random(rows) + 0.1
    found = estimate(values, np.arange(rows) % 5, weights, share=True)
    assert 0 <= found["low"] <= found["value"] <= found["high"] <= 1
    assert found["low"] < found["high"]
    assert found["value"] == pytest.approx((values * weights).sum() / weights.sum())


def test_a_share_of_many_rows_gets_wilsons_interval():
    found = estimate(np.arange(2000) < 1990, share=True)
    expected = stats.binomtest(1990, 2000).proportion_ci(method="wilson")
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=1e-5)


def test_intervals_cover_the_truth_of_repeated_measures_only_if_groups_are_given():
    generator = np.random.default_rng(0)
    groups = np.arange(15).repeat(12)
    covered = {True: 0, False: 0}
    for _ in range(300):
        values = generator.random(len(groups)) < generator.beta(0.7, 0.3, 15)[groups]
        for grouped in covered:
            found = estimate(values, groups if grouped else None, share=True)
            covered[grouped] += found["low"] <= 0.7 <= found["high"]
    assert covered[True] / 300 > 0.92
    assert covered[False] / 300 < 0.7


def test_one_group_has_no_interval_and_a_row_without_a_group_is_its_own():
    assert estimate(np.array([1, 0, 1]), np.array(["a"] * 3), share=True)["low"] is None
    assert estimate(np.array([1, 0, 1]), np.array(["a", None, None]))["units"] == 3


def test_a_lead_is_judged_on_paired_rows():
    worse = np.arange(200) % 2 == 0
    assert lead(worse | (np.arange(200) < 20), worse) == 1
    assert lead(worse, worse | (np.arange(200) < 20)) == -1
    assert lead(worse | (np.arange(200) < 2), worse) == 0
    assert lead(worse | (np.arange(200) < 20), worse, np.arange(200) // 20) == 0
