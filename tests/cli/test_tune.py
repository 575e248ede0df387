import json

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

from aezoo.training import FeatureExtractor, tune
from aezoo.training.preparation import prepare
from aezoo.training.sizing import networks
from aezoo.training.understanding import understand
from aezoo_cli.main import app

SMALL = {"model": {"code_dim": 2, "hidden_units": [4], "decoder_units": []}, "learning_rate": 0.03}


@pytest.fixture
def table(tmp_path):
    generator = np.random.default_rng(0)
    y = np.arange(240) % 3
    frame = pd.DataFrame(generator.normal(size=(240, 4)) + 2 * np.eye(3, 4)[y], columns=[*"abcd"])
    frame.assign(site=np.arange(240) // 12, kind=y).to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_the_preset_trains_the_recommended_network_again(table, tmp_path):
    (tmp_path / "small.json").write_text(json.dumps(SMALL))
    out = tmp_path / "tuned"
    arguments = [table, "--out", out, "--preset", tmp_path / "small.json", "--label", "kind"]
    arguments += ["--group", "site", "--trials", 2, "--code-dim", 1, "--code-dim", 2, "--epochs", 3]
    arguments += ["--pca", 2, "--drop", "d"]
    result = CliRunner().invoke(app, ["tune", *map(str, arguments)], catch_exceptions=False)
    found = json.loads((out / "trials.json").read_text())
    assert found["verdict"] in result.stdout and "recommended" in result.stdout
    assert (out / "sizes.png").read_bytes().startswith(b"\x89PNG")
    trials, chosen = found["trials"], found["trials"][found["chosen"]]
    assert {trial["method"] for trial in trials} == {"anew", "grown", "pruned"}
    anew = [trial for trial in trials if trial["method"] == "anew"]
    best = min(anew, key=lambda trial: (trial["error"], trial["code_dim"], trial["weights"]))
    good = [t for t in anew if t["error"] <= best["error"] + best["standard_error"] + 1e-9]
    assert chosen == min(good, key=lambda trial: (trial["code_dim"], trial["weights"]))

    parts = prepare(understand(table, label="kind", group="site"), 0, "auto", ["d"], (), None)
    again = FeatureExtractor(preset=out / "preset.json", random_state=0)
    again.fit(parts.training.x, parts.training.y, schema=parts.schema)
    assert again.model_.pca == 2 and networks.count_weights(again.model_) == chosen["weights"]
    voters = KNeighborsClassifier().fit(again.transform(parts.training.x), parts.training.y)
    accuracy = voters.score(again.transform(parts.validation.x), parts.validation.y)
    assert 1 - accuracy == pytest.approx(chosen["error"])


def test_a_test_part_has_no_say_and_rows_need_no_labels(tmp_path):
    x, errors, lines = np.random.default_rng(0).normal(size=(100, 4)), [], []
    preset = {"model": {"code_dim": 2, "hidden_units": []}}
    for scale in (1, 1000):
        np.savez(tmp_path / "rows.npz", x_train=x[:80], x_test=scale * x[80:])
        found = tune(tmp_path / "rows.npz", preset=preset, epochs=1, tell=lines.append)
        errors.append([trial.error for trial in found.trials])
    assert errors[0] == errors[1] and found.measure == "reconstruction error"
    assert "The method 'prune' is left out. The model has no hidden layer." in lines


def test_nothing_is_replaced_or_left_half_written(table, tmp_path):
    with pytest.raises(FileExistsError, match="already exists"):
        tune(table, table)

    def interrupt(line):
        if line.startswith("Trial"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(
            table,
            tmp_path / "out",
            label="kind",
            group="site",
            preset=SMALL,
            epochs=1,
            tell=interrupt,
        )
    assert list(tmp_path.iterdir()) == [table]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["shrink"]}, "`methods` must be one of"),
        ({"code_dims": []}, "`code_dims` is empty"),
        ({"preset": {"classifier": {}}}, "ends in a classifier"),
        ({"preset": {"class": "RBM"}}, "of the class RBM"),
    ],
)
def test_refusals_come_before_any_training(table, options, message):
    with pytest.raises(ValueError, match=message):
        tune(table, label="kind", epochs=1, trials=1, **options)
