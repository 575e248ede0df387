import numpy as np
import pandas as pd
import pytest

from aezoo.training.data import write_table

NAMES = ["=1+1", "@home", " +x", "-1", "a,b"]
CODES = np.random.default_rng(0).normal(size=5).astype(np.float32)


def test_csv_text_is_inert_and_floats_round_trip(tmp_path):
    write_table(tmp_path / "t.csv", {"=name": np.array(NAMES), "code": CODES})
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["'=name"].tolist() == ["'=1+1", "'@home", "' +x", "-1", "a,b"]
    np.testing.assert_array_equal(back["code"].astype(np.float32), CODES)


def test_parquet_and_npy_are_exact(tmp_path):
    write_table(tmp_path / "t.parquet", {"name": NAMES, "code": CODES})
    back = pd.read_parquet(tmp_path / "t.parquet")
    assert back.to_dict("list") == {"name": NAMES, "code": CODES.tolist()}
    write_table(tmp_path / "t.NPY", CODES)
    np.testing.assert_array_equal(np.load(tmp_path / "t.NPY"), CODES)


def test_nothing_is_replaced_or_left_half_written(tmp_path):
    path = tmp_path / "t.csv"
    write_table(path, {"a": [1]})
    with pytest.raises(FileExistsError):
        write_table(path, {"a": [2]})
    with pytest.raises(ValueError, match="length"):
        write_table(path, {"a": [2], "b": [3, 4]}, overwrite=True)
    with pytest.raises(ValueError, match=r"\.csv or \.parquet"):
        write_table(tmp_path / "t.json", {"a": [2]})
    assert (list(tmp_path.iterdir()), pd.read_csv(path)["a"].tolist()) == ([path], [1])
