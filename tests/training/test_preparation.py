"""Logarithms, PCA and outlier removal through the command line, `train` and the extractor."""

import json

import keras
import numpy as np
import pytest
from sklearn.datasets import load_wine
from typer.testing import CliRunner

from aezoo.training import FeatureExtractor, load_run, train
from aezoo.training.holding_out import columns_holding
from aezoo.training.report.drawing import unit_names
from aezoo.training.splits import holdout, split
from aezoo_cli.main import app

WINE = load_wine(as_frame=True).frame
FRAME, Y = WINE.drop(columns="target"), WINE["target"].to_numpy()
ROWS = split(Y)
WRONG = [*ROWS.train[[3, 70]], ROWS.validation[0], ROWS.test[0]]
DIRTY = WINE.assign(alcohol=WINE["alcohol"].mask(WINE.index.isin(WRONG), 1e4))
SMALL = {"model": {"hidden_units": []}}


class Stop(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        raise KeyboardInterrupt


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preparation")
    DIRTY.to_csv(folder / "wine.csv", index=False)
    (folder / "small.json").write_text(json.dumps({**SMALL, "epochs": 1}))
    options = ["--log=proline", "--log=2", "--pca=90%", "--remove-outliers", "--code-dim=2"]
    options += ["--preset", str(folder / "small.json")]
    command = ["train", str(folder / "wine.csv"), *options, "--out", str(folder / "run")]
    done = CliRunner().invoke(app, command, env={"AEZOO_DEBUG": "1"}, catch_exceptions=False)
    return load_run(folder / "run"), done.output


def test_the_run_says_what_was_done(trained):
    run, printed = trained
    record, report = run.manifest["preparation"], (run.path / "report.html").read_text("utf-8")
    assert record["log"] == ["malic_acid", "proline"]
    assert record["pca"]["values"] == 13 and 0.9 < record["pca"]["variance"] < 0.94
    counts = {"training_rows": len(ROWS.train), "removed": 2, "held_out": 2}
    assert record["outliers"] == run.metrics["outliers"] == counts
    for line in (
        f"Outliers removed: 2 of the {len(ROWS.train)} training rows",
        "Read as logarithms (2)",
        f"13 values of a row to {record['pca']['components']}",
    ):
        assert line in printed and line in report
    assert "component 1" in unit_names(run.model)
    assert run.settings["model"]["log"] == ["proline", "2"] and run.settings["model"]["pca"] == 0.9


def test_all_is_learned_from_the_clean_training_rows_and_every_test_row_counts(trained):
    run, _ = trained
    scaling, clean = run.model.scaling, FRAME.iloc[np.setdiff1d(ROWS.train, WRONG)]
    assert scaling.offset.numpy()[0] == pytest.approx(clean["alcohol"].mean())
    assert scaling.log_origin[12] == clean["proline"].min()
    assert scaling.high[0] < 20, "the continuation took the outliers back in"
    assert run.metrics["test"]["knn"]["rows"] == len(ROWS.test)


@pytest.mark.parametrize("other", [{"pca": 3}, {"log": "auto"}])
def test_retraining_refuses_other_preparation(trained, other, tmp_path):
    with pytest.raises(ValueError, match=f"keeps its scaling, which has {next(iter(other))}="):
        train(WINE, tmp_path / "new", from_run=trained[0].path, **other)


def test_resuming_refuses_other_preparation(tmp_path):
    same = {"data": WINE, "out": tmp_path / "run", "preset": SMALL, "epochs": 2}
    with pytest.raises(KeyboardInterrupt):
        train(**same, pca=3, callbacks=[Stop()])
    with pytest.raises(ValueError, match="differs from this one in: log, pca, remove_outliers"):
        train(**same, resume=True, log="auto", remove_outliers=True)


def test_pca_on_the_command_line_is_a_count_or_a_share():
    done = CliRunner().invoke(app, ["train", "none.csv", "--out", "run", "--pca", "most"])
    assert done.exit_code == 2 and "neither a number" in done.output


def test_the_extractor_validates_on_outliers_but_never_learns_from_them():
    held = holdout(Y, 0.2, None, 0)
    wrong = sorted([np.flatnonzero(held)[0], np.flatnonzero(~held)[5]])
    x = FRAME.to_numpy().copy()
    x[wrong, 0] = 1e4
    extractor = FeatureExtractor(
        2, epochs=1, pca=3, remove_outliers=True, preset=SMALL, validation_fraction=0.2
    )
    assert extractor.set_params(random_state=0).fit_transform(x, Y).shape == (len(x), 2)
    assert extractor.outliers_.tolist() == wrong and extractor.history_["val_loss"][0] > 1e3
    assert extractor.continue_fit(x, Y).model_.scaling.high[0] < 20


def test_the_column_of_the_groups_is_no_feature():
    frame = FRAME.assign(visit=np.arange(len(Y)) % 7)
    extractor = FeatureExtractor(2, epochs=1, pca=3, preset=SMALL)
    schema = extractor.fit(frame, Y, groups=frame["visit"]).model_.schema
    assert [column.name for column in schema.columns] == list(FRAME)
    assert columns_holding(frame["visit"].tolist(), frame) == ["visit"]
    assert columns_holding(frame["visit"].mask(frame.index == 100), frame) == []
