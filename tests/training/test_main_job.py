import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from aezoo import DivergenceError
from aezoo.export import export_saved_model
from aezoo.training import code_table, load_run, train

X, Y = load_digits(return_X_y=True)
OLD = Y < 6


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train((X[OLD], Y[OLD]), tmp_path_factory.mktemp("runs") / "digits", 8, epochs=12)


def test_a_run_folder_holds_everything_and_says_what_was_measured(run):
    assert [path.name for path in run.path.parent.iterdir()] == ["digits"]
    promised = ["model.keras", "saved_model/1", "encoder.tflite", "metrics.json", "report.html"]
    assert all((run.path / name).exists() for name in promised)
    loaded = load_run(run.path)
    np.testing.assert_array_equal(loaded.encode(X), run.model.encode(X))
    assert not loaded.model.novelty(X[OLD]).outside_range.any()
    assert loaded.metrics["test"]["knn"]["value"] > 0.97
    assert "before a short continuation" in loaded.metrics["figures_of"]
    assert len(loaded.metrics["history"]["val_loss"]) == 12
    assert loaded.model.optimizer.iterations.numpy() == 12 * 12 + 2 * 17  # 70%, then all rows
    manifest = loaded.manifest
    assert (manifest["format_version"], manifest["seed"], manifest["input"]["shape"]) == (
        1,
        0,
        [64],
    )
    assert manifest["versions"]["keras"] == keras.__version__


def test_the_code_table_adds_class_novelty_and_nearest_rows(run):
    data, reference = run.read(np.stack([X[0], X[1], X[0] * 9])), run.read(X[1::-1])
    table = code_table(run.model, data, classify=True, novelty=True, reference=reference, k=1)
    assert table["class"][:2].tolist() == [0, 1] and table["nearest_1"][:2].tolist() == [1, 0]
    assert table["outside_range"].tolist() == [False, False, True]
    assert table["novelty"].argmax() == 2


def test_retraining_takes_new_classes_and_keeps_stored_codes_valid(run, tmp_path):
    again = train((X, Y), tmp_path / "again", from_run=run.path, epochs=12, seed=5)
    found = again.metrics["compatibility"]
    assert found["compatible"] and found["new_queries"] >= found["old_queries"] - 0.01
    assert again.model.classes_.tolist() == list(range(10))
    assert (again.model.classify(X[~OLD]) == Y[~OLD]).mean() > 0.5
    np.testing.assert_array_equal(again.model.scaling(X), run.model.scaling(X))
    shutil.copytree(run.path / "saved_model", tmp_path / "serving")
    assert export_saved_model(load_run(again.path).model, tmp_path / "serving").path.name == "2"


def test_retraining_without_the_old_classes_is_a_new_code_space(run, tmp_path):
    again = train((X[Y > 3], Y[Y > 3]), tmp_path / "again", from_run=run.path, epochs=2)
    assert (
        "no rows of the earlier classes [0, 1, 2, 3]" in again.metrics["compatibility"]["verdict"]
    )
    assert again.model.code_space() != run.model.code_space()


def test_rows_that_an_earlier_run_learned_from_are_no_test(run, tmp_path):
    again = train((X[OLD], Y[OLD]), tmp_path / "again", from_run=run.path, epochs=np.int64(1))
    assert again.metrics["test"] == {} and "none can test" in again.metrics["figures_of"]


def test_copies_of_rows_do_not_leak_into_the_test(tmp_path, shallow):
    x, y = np.random.default_rng(0).normal(size=(150, 20)), np.arange(150) % 3
    tiled = train(
        (np.tile(x, (6, 1)), np.tile(y, 6)), tmp_path / "tiled", 4, epochs=10, preset=shallow
    )
    assert tiled.metrics["test"]["knn"]["value"] < 0.6
    np.savez(tmp_path / "same.npz", x_train=x[:99], y_train=y[:99], x_test=x, y_test=y)
    same = train(tmp_path / "same.npz", tmp_path / "same", 4, epochs=1, preset=shallow)
    assert same.metrics["test"]["knn"]["rows"] == 51
    assert "99 of the 150 test rows are copies" in same.metrics["figures_of"]


def test_constant_data_and_a_file_in_the_way_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="no two rows that differ"):
        train((np.ones((20, 3)), np.arange(20) % 2), tmp_path / "run")
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="file is not a folder"):
        train((X, Y), tmp_path / "file" / "run")


def test_shuffled_labels_score_as_chance(tmp_path):
    labels = np.random.default_rng(0).permutation(np.arange(400) % 2)
    shuffled = train((X[:400], labels), tmp_path / "run", 4, epochs=60)
    assert (shuffled.model.classify(X[:400]) == labels).mean() > 0.65
    assert shuffled.metrics["test"]["knn"]["value"] < 0.65


def test_repeated_measures_are_split_by_subject_and_leaks_left_out(tmp_path, shallow):
    generator = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 5)
    frame = pd.DataFrame(generator.normal(size=(60, 8))[subjects]).add_prefix("m")
    frame += 0.01 * generator.normal(size=frame.shape)
    frame["sample_id"] = [f"s{subject}_{row % 5}" for row, subject in enumerate(subjects)]
    frame["Arm"] = np.where(subjects % 2, "treated", "control")
    frame["outcome"] = np.where(subjects % 2, "T", "C")
    told = []
    options = {"label": "outcome", "epochs": 20, "preset": shallow}
    grouped = train(frame, tmp_path / "run", 4, tell=told.append, **options)
    assert [column.name for column in grouped.model.schema.columns] == list(frame)[:8]
    assert any("60 groups" in line for line in told) and any("Arm" in line for line in told)
    assert grouped.metrics["test"]["knn"]["value"] < 0.85


def test_an_interrupted_run_leaves_no_folder_and_resumes(tmp_path):
    def interrupt(epoch, logs):
        if epoch == 3:
            raise KeyboardInterrupt

    job = {"data": (X[:200], None), "out": tmp_path / "run", "code_dim": 4, "epochs": 6}
    with pytest.raises(KeyboardInterrupt):
        train(**job, callbacks=[keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)])
    (checkpoint,) = tmp_path.iterdir()
    with np.load(checkpoint) as stored:
        before = json.loads(stored["facts"].item())["history"]["loss"]
    with pytest.raises(ValueError, match="differs from this one in: code_dim"):
        train(**{**job, "code_dim": 5}, resume=True)
    begun = []
    watch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: begun.append(epoch))
    losses = train(**job, resume=True, callbacks=[watch]).metrics["history"]["loss"]
    assert begun[0] == len(before) > 0
    assert len(losses) == 6 and losses[: len(before)] == before and losses[len(before)] < before[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_diverged_run_leaves_nothing(tmp_path):
    explode = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 1e6 if epoch else rate)
    with pytest.raises(DivergenceError):
        train((X[:200], Y[:200]), tmp_path / "run", epochs=4, callbacks=[explode])
    assert not list(tmp_path.iterdir())


def test_a_bad_test_part_is_refused_before_training(tmp_path):
    broken = X[:9].copy()
    broken[4, 2] = np.inf
    np.savez(tmp_path / "data.npz", x_train=X, y_train=Y, x_test=broken, y_test=Y[:9])
    never = keras.callbacks.LambdaCallback(on_train_begin=lambda logs: pytest.fail("it trained"))
    with pytest.raises(ValueError, match=r"x_test\[4, 2\] is inf"):
        train(tmp_path / "data.npz", tmp_path / "run", callbacks=[never])


def test_an_existing_folder_is_left_alone(run):
    with pytest.raises(FileExistsError, match="already exists"):
        train((X, Y), run.path)
    assert load_run(run.path).model.code_space() == run.model.code_space()


def flip_a_weight(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "name, damage, cause",
    [
        ("model.keras", lambda content: content[:999], "model.keras is damaged"),
        ("model.keras", flip_a_weight, "bad checksum"),
        ("manifest.json", lambda content: b"[1]", "manifest.json is damaged"),
        ("manifest.json", lambda content: b'{"format_version": 99}', "Upgrade aezoo"),
    ],
)
def test_a_damaged_run_is_named(run, tmp_path, name, damage, cause):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(ValueError, match=cause):
        load_run(copy)
