"""The reproduction of the thesis, in its quick mode."""

import importlib
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def thesis(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("thesis")


def test_quick_mode_learns_and_resumes(thesis, tmp_path, monkeypatch, capsys):
    results, picture = tmp_path / "results.jsonl", tmp_path / "curves.png"
    paths = ["--data", tmp_path / "absent", "--results", results, "--picture", picture]
    monkeypatch.setattr(sys, "argv", ["thesis.py", "--quick", *map(str, paths)])
    thesis.main()
    printed = capsys.readouterr().out
    _, digits, *_, faces = (
        {name: cells for name, *cells in (line[2:-2].split(" | ") for line in table.splitlines())}
        for table in printed.split("\n\n")
    )
    for row in [*map(digits.get, thesis.THESIS), faces["Unshifted"], faces["(a)"], faces["(b)"]]:
        assert len(row) == 4
        assert all(float(each.split()[0]) > 70 for each in row), row
    assert digits["(a) 4000"][0].endswith("(88.0)")
    assert picture.read_bytes().startswith(b"\x89PNG")

    stored = results.read_text()
    results.write_text(stored + '{"key": {"experi')  # as an interrupted run may leave it
    thesis.main()
    assert capsys.readouterr().out == printed
    assert results.read_text() == stored


def test_late_schedule_goes_on_from_the_unshifted_run(thesis):
    """Without noise and in one batch, sharing that run must equal a single `fit`."""
    split = thesis.mnist_split(Namespace(quick=True), 0)
    split = thesis.Split(*({"train": parts["train"][:100]} for parts in split))
    late = thesis.Recipe("thesis-mnist-late", 0.004, {"noise": 0.0})
    plain = thesis.train(late.but(shift=None), split, 0, [4000, 5000])
    shared = thesis.train(late, split, 0, [5000], plain[4000])[5000][0]
    single = thesis.train(late, split, 0, [5000])[5000][0]
    assert np.abs(shared - single).mean() < 0.01 * np.abs(shared - plain[5000][0]).mean()


def test_each_shift_moves_digits_its_own_way(thesis):
    x, y = (parts["train"] for parts in thesis.mnist_split(Namespace(quick=True), 0))
    moved = [make(0.5)(x, y) for make in thesis.SHIFTS.values()]
    assert len({each.tobytes() for each in [x.astype("float32"), *moved]}) == len(moved) + 1


def test_each_person_is_tested_once_or_only_validates(thesis):
    people = np.repeat(np.arange(20), 3)
    validating = thesis.face_parts(people, 0, 0)["validation"]
    for seed in range(2):
        folds = [thesis.face_parts(people, seed, fold) for fold in range(thesis.FOLDS)]
        assert (sum(parts["test"] for parts in folds) == ~validating).all()
        for parts in folds:
            assert sorted(p for mask in parts.values() for p in {*people[mask]}) == [*range(20)]


def test_test_rows_pick_no_setting(thesis):
    y = {"validation": np.ones(2), "test": np.ones(2)}
    validates = {"validation": np.ones(2), "test": np.zeros(2)}
    tests = {"validation": np.array([1, 0]), "test": np.ones(2)}
    assert thesis.best_on_validation([tests, validates], y) == {"validation": 1, "test": 0}
