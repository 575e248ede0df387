import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from aezoo.training import train
from aezoo.training.evaluation import METRICS
from aezoo_cli.main import app


def readings(plots, seed):
    """Five rows from each plot, which nothing but `--group` shows to belong together."""
    generator = np.random.default_rng(seed)
    plot = np.repeat(plots, 5)
    frame = pd.DataFrame(generator.normal(size=(len(plot), 3)).round(3), columns=list("abc"))
    frame["a"] += 6 * (plot % 2)
    return frame.assign(field=plot, crop=np.where(plot % 2, "[red]rye", "oat"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    readings(range(24), 0).to_csv(folder / "old.csv", index=False)
    readings(range(22, 34), 1).to_csv(folder / "new.csv", index=False)
    train(folder / "old.csv", folder / "run", 2, label="crop", group="field", epochs=10)
    return folder


@pytest.fixture
def evaluate(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*arguments):
        result = CliRunner().invoke(app, ["evaluate", "run", *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_it_prints_every_metric_and_warns_of_groups_on_both_sides(evaluate):
    text = evaluate("new.csv", "--reference", "old.csv")
    for metric in METRICS.values():
        assert re.search(rf"{metric.title} +[\d.%]+ +\S+ to \S+ +60 rows in 12 groups", text)
    assert "rows of 2 tested groups" in text


def test_it_cross_validates_by_the_groups_of_training(evaluate):
    found = json.loads(evaluate("new.csv", "--json", "--quick", "--folds", "3"))
    assert "3-fold cross-validation of whole groups" in found["description"]
    assert found["scores"]["knn"]["units"] == 12
    assert found["scores"]["knn"]["value"] > 0.9
    by_row = json.loads(evaluate("new.csv", "--json", "--quick", "--no-group"))
    assert by_row["scores"]["knn"]["units"] == 60


@pytest.mark.parametrize("options", [[], ["--no-group"], ["--reference", "new.csv"]])
def test_the_training_data_is_not_tested_even_in_disguise(evaluate, folder, options):
    readings(range(24), 0).assign(extra=1).iloc[::-1, ::-1].to_parquet("copy.parquet", index=False)
    found = json.loads(evaluate("copy.parquet", "--json", *options))
    assert found["protocol"] == "recorded"
    assert "training data is no test" in found["description"]
    assert found["scores"] == json.loads((folder / "run" / "metrics.json").read_text())["test"]


def test_the_reports_snippets_run_in_the_run_folder_and_agree(folder, monkeypatch):
    monkeypatch.chdir(folder / "run")
    page = (folder / "run" / "report.html").read_text("utf-8")
    setup, *calls = map(html.unescape, re.findall("<pre><code>(.*?)</code>", page, re.DOTALL))
    codes = []
    for call in calls:
        exec(f"{setup}\n{call}", names := {})
        codes.append(names["codes"])
    assert np.shape(codes) == (3, 1, 2)
    np.testing.assert_allclose(codes[1:], codes[:2], atol=1e-4)
