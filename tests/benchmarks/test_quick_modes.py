"""The benchmarks, in their quick modes or on made-up data."""

import importlib
import math
import sys
from pathlib import Path

import pytest

from aezoo.training.plan import make_plan


@pytest.fixture
def quick(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")

    def run(name, *options):
        """The cells of each printed row."""
        monkeypatch.setattr(sys, "argv", [name, *(options or ["--quick"])])
        importlib.import_module(name).main()
        lines = capsys.readouterr().out.splitlines()
        return [line[2:-2].split(" | ") for line in lines if line.startswith("|")]

    return run


def test_yin(quick):
    rows = quick("yin")
    for name, _, error, *moved, _ in rows[2:7]:
        assert float(error) < 60 and float(moved[-1]) > float(error), name
    assert rows[-1][0] == "convolutional, correntropy"


def test_correntropy_rebuilds_clean_images_better(quick):
    assert float(quick("correntropy")[-1][-1]) >= 25


def test_bidirectional(quick):
    accuracy = {row[1]: float(row[3]) for row in quick("bidirectional")[2:]}
    assert accuracy["bidirectional"] > 85 > accuracy["random"]


def test_the_quality_table_keeps_its_results_and_compares_with_the_best_peer(quick, tmp_path):
    options = ["--sets", "embeddings", "--seeds", "1", "--results", str(tmp_path / "kept.jsonl")]
    *_, row = quick("quality", *options, "--run", "pca")
    assert float(row[1].split()[0]) > 5 and row[2:] == [*["not run"] * 7, "", ""]
    assert quick("quality", *options, "--run")[-1] == row
    runs = {"pca": [{"accuracy": 0.6}], "lda": [{"accuracy": 0.8}], "ivis": [{}], "umap": []}
    error_ratio = importlib.import_module("quality").error_ratio
    ours = {**runs, "aezoo": [{"accuracy": 0.9}]}
    assert error_ratio(ours, tuple(runs)) == pytest.approx(0.5)
    assert math.isnan(error_ratio({**ours, "ivis": []}, tuple(runs)))


def test_hard_cases(quick, monkeypatch):
    for module in ("quality", "aezoo.training.feature_extractor"):
        monkeypatch.setattr(
            f"{module}.make_plan", lambda *data: make_plan(*data)._replace(epochs=12)
        )
    *_, row = quick("hard_cases", "--quick", "--parts", "new")
    assert row[1] == "new classes" and min(map(float, row[2:])) > 60


def test_second_order(quick):
    rows = {row[0]: row[1:] for row in quick("second_order")}
    assert min(float(rows[curve][-1]) for curve in ("saturation", "logistic")) > 6
    assert float(rows["Levenberg–Marquardt"][0]) > 0 and rows["Adam, tuned"][-1].startswith("over")
    assert float(rows["Bayesian regularization"][0]) < 2


def test_networks(quick):
    rows = {row[0].split(",")[0]: row[1:] for row in quick("networks")}
    assert float(rows["time-delay network"][1]) < float(rows["the last value"][1]) / 2
    assert float(rows["NARX"][1]) < 10 < float(rows["linear"][1])
    assert float(rows["stand-in"][2]) < 20


def test_sizing(quick):
    rows = {row[0]: row[1:] for row in quick("sizing")[2:]}
    weights = {name: float(row[0].replace(",", "").replace(" ", "")) for name, row in rows.items()}
    assert min(weights.values()) < 0.6 * weights["not pruned"]
    assert min(float(row[1].split()[0]) for row in rows.values()) > 70
