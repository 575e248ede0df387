"""Data that stays on disk gives what it would in memory."""

import keras
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import aezoo
from aezoo.fitting.disk import array, building, limits
from aezoo.tables import to_features
from aezoo.training import code_table, compare, evaluate, outputs, train, write_codes
from aezoo.training.data import fingerprint, layout, parquet, read_data
from aezoo.training.evaluation import evaluating
from aezoo.training.preparation import prepare
from aezoo.training.understanding import understand

ROWS = 600
generator = np.random.default_rng(0)
Y = np.repeat(np.arange(3), ROWS // 3)
X = (generator.normal(size=(ROWS, 6)) + 4 * np.eye(6)[Y]).astype("float32")
LATE = np.arange(ROWS) >= ROWS - 12
TABLE = (
    pd.DataFrame(X.astype(float).round(4))
    .add_prefix("m")
    .assign(
        patient=[f"p{row // 4}" for row in range(ROWS)],
        town=np.where(LATE, "Oslo", generator.choice(["Rome", "Bern", "?"], ROWS)),
        # Only the last rows show the decimal mark, the order in dates, and that grades are text.
        mass=np.where(LATE, "2,5", "1,250"),
        seen=np.where(LATE, "25/02/2024", "01/02/2024"),
        grade=np.where(np.arange(ROWS) >= 500, "none given", generator.choice(["1", "2"], ROWS)),
        echo=np.array(["a", "b", "c"])[Y],
        label=np.where(LATE, "rare", np.array(["cat", "Dog", "eel"])[Y]),
    )
)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setenv("AEZOO_MEMORY_MB", "0")
    monkeypatch.setattr(layout, "_CELLS_PER_BATCH", 1)
    monkeypatch.setattr(outputs, "_PART_VALUES", 1000)
    for module in (array, building, parquet):
        monkeypatch.setattr(module, "CHUNK_VALUES", 500)


def messy_csv(path, table=TABLE):
    text = table.to_csv(index=False, sep=";", decimal=",")
    path.write_text(f"Clinic export\n\n{text}Total{';1' * (table.shape[1] - 1)}\n")


def lists(path):
    counts = pa.array([None if row % 50 == 0 else row % 7 for row in range(ROWS)])
    pq.write_table(pa.table({"v": list(X), "count": counts, "label": Y}), path, row_group_size=250)


def images(path):
    for row in range(0, ROWS, 10):
        folder = path / ("test" if row % 50 == 0 else "train") / str(Y[row])
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(row).integers(255, size=(5, 4), dtype="uint8")
        Image.fromarray(pixels).save(folder / f"{row}.png")


TWO_PARTS = {"x_train": X[::2], "y_train": Y[::2], "x_test": X[::3], "y_test": Y[::3]}
WRITERS = {
    "messy.csv": messy_csv,
    "bare.txt": lambda path: np.savetxt(path, X),
    "copies.csv": lambda path: pd.DataFrame(X[np.arange(ROWS) // 2]).add_prefix("m").to_csv(path),
    "typed.parquet": lambda path: TABLE.assign(
        town=TABLE["town"].astype("category"),
        day=pd.date_range("2024", periods=ROWS),
        ok=X[:, 5] > 0,
    ).to_parquet(path, row_group_size=250),
    "lists.parquet": lists,
    "rows.npy": lambda path: np.save(path, X.astype(">f8")),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(X.reshape(-1, 2, 3))),
    "stored.npz": lambda path: np.savez(path, x=X, y=Y, groups=np.arange(ROWS) // 5),
    "packed.npz": lambda path: np.savez_compressed(path, **TWO_PARTS),
    "images": images,
}


def prepared(path, lazily):
    return prepare(understand(read_data(path, lazily=lazily)), 0, "auto", (), (), None)


@pytest.mark.parametrize("name", WRITERS)
def test_the_schema_labels_splits_and_features_are_those_in_memory(name, tmp_path):
    WRITERS[name](tmp_path / name)
    memory, disk = (prepared(tmp_path / name, lazily) for lazily in (False, True))
    assert disk.whole.on_disk and not memory.whole.on_disk
    assert (disk.schema, disk.caveat) == (memory.schema, memory.caveat)
    assert [note for note in disk.notes if "stays on disk" not in note] == memory.notes
    assert fingerprint(disk.whole) == fingerprint(memory.whole)
    for part in ("training", "validation", "test"):
        ours, theirs = getattr(disk, part), getattr(memory, part)
        for field in ("y", "groups", "ids"):
            np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))
        features = (to_features(d.x, disk.schema) if disk.schema else d.x for d in (ours, theirs))
        np.testing.assert_array_equal(*features)


def changed(column, value, table=TABLE):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 555, value)})


@pytest.mark.parametrize(
    "name, write, cause",
    [
        ("t.csv", lambda path: messy_csv(path, changed("m2", "oops")), "row 559, column 'm2'"),
        ("t.csv", lambda path: messy_csv(path, changed("seen", "31/31/2024")), "row 559, col"),
        ("t.parquet", lambda path: changed("m2", np.inf).to_parquet(path), "row 556, column 'm2'"),
        (
            "t.parquet",
            lambda path: pd.DataFrame({"v": [*X[:555], X[0, :2], *X[556:]]}).to_parquet(path),
            "row 556, column 'v'",
        ),
        ("t.npy", lambda path: np.save(path, np.where(X[555, 1] == X, -np.inf, X)), r"x\[555, 1\]"),
        ("t.npy", lambda path: np.save(path, np.ones((ROWS, 3))), "no two rows that differ"),
    ],
)
def test_a_fault_deep_in_a_file_gives_the_same_error(name, write, cause, tmp_path):
    write(tmp_path / name)
    errors = []
    for lazily in (False, True):
        with pytest.raises(ValueError, match=cause) as caught:
            prepared(tmp_path / name, lazily)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


def test_limits_and_a_cut_file_are_refused_before_any_training(tmp_path, monkeypatch):
    np.save(path := tmp_path / "x.npy", X)
    (tmp_path / "cut.npy").write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"cut.npy is damaged \(it ends before its 600 rows"):
        train(tmp_path / "cut.npy", tmp_path / "run")
    with monkeypatch.context() as tiny_machine, pytest.raises(ValueError, match="Comparing holds"):
        tiny_machine.setattr(limits.os, "sysconf", lambda name: 8)
        compare(path, labels=Y)
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    for name in ("rows.npy", "messy.csv", "lists.parquet"):
        WRITERS[name](tmp_path / name)
        with pytest.raises(ValueError, match="more rows than the limit of 500"):
            train(tmp_path / name, tmp_path / "run")
    monkeypatch.setenv("AEZOO_MEMORY_MB", "lots")
    with pytest.raises(ValueError, match="AEZOO_MEMORY_MB must be"):
        train(path, tmp_path / "run")


def test_a_sorted_table_is_resumed_encoded_evaluated_and_retrained(tmp_path, monkeypatch):
    def interrupt(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    messy_csv(path := tmp_path / "t.csv")
    told, small = [], {"model": {"hidden_units": [32]}}
    job = {"code_dim": 4, "epochs": 8, "preset": small, "tell": told.append}
    with pytest.raises(KeyboardInterrupt):
        stop = keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)
        train(path, tmp_path / "run", **job, callbacks=[stop])
    run = train(path, tmp_path / "run", **job, resume=True)
    assert all(
        any(part in line for line in told) for part in ("on disk", "Resuming after", "150 g")
    )
    assert run.metrics["test"]["knn"]["value"] > 0.9 and "rare" in run.model.classes_

    memory, disk = (run.read(path, id_column="patient", lazily=way) for way in (False, True))
    extras = {"classify": True, "novelty": True, "reference": disk.take(slice(3)), "k": 1}
    expected = pd.DataFrame(code_table(run.model, memory, **extras))
    for name, read in (("codes.csv", pd.read_csv), ("codes.parquet", pd.read_parquet)):
        write_codes(tmp_path / name, run.model, disk, **extras)
        pd.testing.assert_frame_equal(read(tmp_path / name), expected, check_dtype=False, atol=1e-3)
    write_codes(tmp_path / "codes.npy", run.model, disk)
    np.testing.assert_allclose(np.load(tmp_path / "codes.npy"), run.encode(memory), atol=1e-5)

    assert evaluate(run, path).protocol == "recorded"
    TABLE.assign(m5=0.0).to_parquet(later := tmp_path / "later.parquet")
    monkeypatch.setattr(evaluating, "_TESTED_ON_DISK", 200)
    found = evaluate(run, later, reference=path, quick=True)
    assert found.scores["knn"]["rows"] == 200 and "a sample of 200" in found.notes[-1]
    again = train(later, tmp_path / "again", from_run=run.path, epochs=1)
    assert again.metrics["compatibility"]["new_queries"] > 0.9


def test_typed_parquet_is_encoded_without_a_copy_and_a_late_fault_leaves_no_file(
    tmp_path, monkeypatch
):
    table = TABLE[["m0", "m1", "town"]].assign(day=pd.date_range("2024", periods=ROWS))
    model = aezoo.Autoencoder(2, ())
    model.adapt(table)
    monkeypatch.setattr(parquet, "_STRETCH_VALUES", 300)

    def encode(frame, name):
        frame.assign(id=np.arange(ROWS)).to_parquet(tmp_path / "t.parquet", row_group_size=250)
        data = read_data(tmp_path / "t.parquet", id_column="id", schema=model.schema, lazily=True)
        write_codes(tmp_path / name, model, data)
        return data

    with pytest.raises(ValueError, match=r"row 6, column 'm1'.* has 2 such cells"):
        encode(table.assign(m1=table["m1"].mask(table.index.isin([5, 599]), np.inf)), "bad.npy")
    with pytest.raises(ValueError, match="row 556, column 'm1'"):
        encode(changed("m1", np.inf, table), "bad.npy")
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]
    assert not encode(table.iloc[:, ::-1], "codes.csv").x.features
    codes = pd.read_csv(tmp_path / "codes.csv")
    assert codes.pop("id").tolist() == list(range(ROWS))
    np.testing.assert_allclose(codes, model.encode(table), atol=1e-5)
