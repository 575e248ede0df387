import numpy as np
import pytest

from aezoo.training.data import fingerprint, read_data

X = np.arange(6, dtype=np.float32).reshape(3, 2)


def test_npz_with_groups_or_a_test_part(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=[0, -1, 1], groups=[7, 7, 8], mood=["a", "b", "a"])
    data = read_data(tmp_path / "a.npz")
    assert (data.y.dtype.kind, data.take([2]).groups.tolist()) == ("i", [8])
    assert read_data(tmp_path / "a.npz", label="mood").y.tolist() == ["a", "b", "a"]
    np.savez(tmp_path / "b.npz", x_train=X, y_train=np.eye(3), x_test=X[:1], y_test=[[2]])
    data = read_data(tmp_path / "b.npz")
    assert (data.y.tolist(), data.test.y.tolist()) == ([0, 1, 2], [2])
    assert data.take(slice(2)).test is None


@pytest.mark.parametrize(
    "text", ["a b\nc\nd\n", "kind\na b\nc\nd\n", "c\nc\nd\n", "id,label\n1,a b\n2,c\n3,d\n"]
)
def test_npy_with_a_file_of_labels(tmp_path, text):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "y.txt").write_text(text)
    y = read_data(tmp_path / "x.npy", labels=tmp_path / "y.txt").y
    assert y.tolist() == ["c" if text[0] == "c" else "a b", "c", "d"]


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", X.astype(object))
    np.savez(tmp_path / "x.npz", x=X, y=np.array(["a", None, "b"]))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="never unpickled"):
            read_data(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((X, [0, 1]), "3 rows but 2 labels"),
        ((X, X), "one label per row"),
        (X[:0], "no rows"),
        (X[0], "reshape"),
        (X.astype(str), "not numbers"),
    ],
)
def test_bad_arrays(source, message):
    with pytest.raises(ValueError, match=message):
        read_data(source)


def test_reading_twice_changes_nothing():
    once = read_data((X, [-1, None, 1]))
    twice = read_data(once)
    assert (twice.y.tolist(), twice.notes) == ([-1, None, 1], once.notes)


def test_the_fingerprint_ignores_row_order_and_type_but_not_values():
    assert fingerprint(X) == fingerprint(X[::-1].astype(np.uint8))
    assert fingerprint(X) != fingerprint(X[:, ::-1])
