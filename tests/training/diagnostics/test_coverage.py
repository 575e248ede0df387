import math

import numpy as np
import pandas as pd
import pytest

from aezoo.training import check_coverage, split, split_in_time
from aezoo.training.diagnostics.coverage import chance_of_run

X = np.random.default_rng(0).normal(size=(200, 4))


def flagged(coverage):
    table = coverage.table
    return table.loc[table["flagged"], ["part", "column"]].to_numpy().tolist()


def test_shares_and_chances_are_those_counted_by_hand():
    x = [1, 2, 3, 4, np.nan, 2.5, 9]
    table = check_coverage(x, {"training": slice(5), "test": [5, 6]}).table
    assert table.iloc[1].tolist() == ["test", "column", 2.5, 9, 2 / 5, 1 / 2, False]
    assert chance_of_run(3, 7, 5) == pytest.approx(math.comb(7, 3) / math.comb(12, 3))


def test_random_splits_pass_however_small_their_parts():
    for rows in (20, 200):
        assert sum(check_coverage(X[:rows], split(rows, seed=seed)).ok for seed in range(40)) >= 39


def test_a_drifting_column_is_named_in_each_later_part():
    x = np.c_[X, np.arange(200), np.ones(200)]
    found = check_coverage(x, split_in_time(200))
    assert flagged(found) == [["validation", "column 5"], ["test", "column 5"]] and not found.ok
    assert "In 'column 5', it leaves 100% of the training rows uncovered, and 100%" in found.verdict


def test_categories_and_empty_columns_of_a_frame():
    frame = pd.DataFrame({"mass": X[:, 0], "size": X[:, 1], "site": ["a", "b", "c", "d"] * 50})
    parts = {"training": slice(120), "test": slice(120, None)}
    assert check_coverage(frame, parts).ok
    frame.loc[120:, "size"] = np.nan
    frame.loc[120:, "site"] = ["a", "e"] * 40
    found = check_coverage(frame, parts)
    assert flagged(found) == [["test", "size"], ["test", "site"]]
    assert found.table.iloc[-2:][["uncovered", "outside"]].to_numpy().tolist() == [
        [1, 0],
        [0.75, 0.5],
    ]


def test_sequences_are_compared_by_channel():
    x = np.random.default_rng(0).random((100, 30, 2))
    x[85:, 3, 1] = 2
    assert flagged(check_coverage(x, split_in_time(100))) == [["test", "channel 2"]]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"training": slice(None), "test": []}, "only 'training' has rows"),
        ({"training": [0], "test": [200]}, "'test' must be row numbers from 0 to 199"),
        ({"training": [True, False]}, "a mask of 200 rows"),
        ({"training": []}, "holds no rows"),
        ([[0], [1]], "what `split` returns, or a dictionary"),
    ],
)
def test_refusals(parts, message):
    with pytest.raises(ValueError, match=message):
        check_coverage(X, parts)
