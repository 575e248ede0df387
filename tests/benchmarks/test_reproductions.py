"""The quick modes of the reproductions of Yin et al. and of bidirectional pretraining."""

import importlib
import sys
from pathlib import Path

import pytest


@pytest.fixture
def quick(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")

    def run(name):
        """The cells of each printed row."""
        monkeypatch.setattr(sys, "argv", [name, "--quick"])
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
