import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.tables import infer_schema, to_features
from aezoo.training.data import fingerprint, read_data

CLEAN = "mass,town,class\n1.5,San Jose,cat\n2.25,Paris,dog\n-3,Paris,cat\n"
FEATURES = [[1.5, 1], [2.25, 0], [-3, 0]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(tmp_path / "t.csv", **options)

    return read


def features(data):
    return to_features(data.x, infer_schema(data.x, data.y))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   ").replace("San Jose", '"San Jose"').replace(".", ","),
        CLEAN.replace(" ", "\xa0").replace("-3,Paris,cat", "-3,PARIS,cat."),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Pets by town\nExported,2024\n\n" + CLEAN,
        "Pets,,\n" + CLEAN + "Total,,\n",
        CLEAN.replace("class\n", "class\n(kg),,\n"),
    ],
)
def test_files_as_people_save_them(read, text):
    data = read(text, label="CLASS")
    assert features(data).tolist() == FEATURES
    assert data.y.tolist() == ["cat", "dog", "cat"]
    assert fingerprint(data) == fingerprint(read(CLEAN))


@given(
    rows=st.lists(
        st.tuples(
            st.floats(-1e6, 1e6, width=32),
            st.none() | st.integers(-999, 999),
            st.sampled_from(["a b", 'say "x"', "c,d", "e;f", "é"]),
        ),
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    header=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_dialect_gives_every_row_back(
    tmp_path_factory, rows, separator, comma, header, quoting
):
    rows = [*rows, (0.5, 1, "a b")]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([("u", "v", "w")] * header)
    writer.writerows((repr(u).replace(".", "," if comma else "."), v, w) for u, v, w in rows)
    path = tmp_path_factory.mktemp("dialect") / "t.txt"
    path.write_text(text.getvalue(), encoding="utf-8")
    data = read_data(path, label="last")
    np.testing.assert_array_equal(data.x, np.array([row[:2] for row in rows], dtype=float))
    assert data.y.tolist() == [row[2] for row in rows]


@given(st.text(alphabet='01a.,;"\t \n-', max_size=40))
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("noise") / "t.csv"
    path.write_text(text)
    try:
        assert len(features(read_data(path))) > 0
    except ValueError as error:
        assert "t.csv" in str(error)


def test_skipped_rows_are_reported_and_keep_their_numbers(read):
    data = read("Pets\n" + CLEAN.replace("dog\n", "dog\n\n") + "Total,,\n")
    assert data.x.index.tolist() == [3, 4, 6]
    assert sorted(note for note in data.notes if note.startswith("Skipped")) == [
        "Skipped empty rows: 1.",
        "Skipped row 1, a title: 'Pets'.",
        "Skipped row 7, a total.",
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",0,1,2\n0,.5,.1,.2\n1,.3,.9,.4\n", ["Unnamed: 0", "0", "1", "2"]),
        ("kind,400,410\n7,.5,.1\n8,.3,.9\n", ["kind", "400", "410"]),
        ('"a" "b"\n"r1" 5 7\n"r2" 6 8\n', ["Unnamed: 0", "a", "b"]),
        ("a,a\n1,2\n", ["a", "a.1"]),
        ("sky,wind\nsun,low\nrain,low\n", ["sky", "wind"]),
        ("sun,low\nrain,low\nsun,high\n", ["column 1", "column 2"]),
        ("T,2,8\nI,5,1\n", ["column 1", "column 2", "column 3"]),
    ],
)
def test_headers(read, text, names):
    assert read(text).x.columns.tolist() == names


@pytest.mark.parametrize("label", [3, "3", -1, "-1", "last", "Class"])
def test_the_label_by_name_or_position(read, label):
    assert read(CLEAN, label=label).label == "class"


def test_a_doubtful_label_is_not_picked(read):
    assert read("class,target,v\na,b,1\n").y is None


def test_a_file_without_a_header_lines_up_with_or_without_the_label(read):
    training = read("cat,1.5,x\ndog,2.5,z\ncat,3.5,x\n", label=1)
    schema = infer_schema(training.x, training.y)
    labelled = read("DOG.,2.5,z\n", schema=schema, classes=["cat", "dog"])
    assert labelled.y.tolist() == ["dog"]
    for data in (labelled, read("2.5,z\n", schema=schema), read("a,b\n2.5,z\n", schema=schema)):
        assert to_features(data.x, schema).tolist() == [[2.5, 1]]
    with pytest.raises(ValueError, match="4 columns and no header"):
        read("1,2,3,4\n", schema=schema)


def test_merged_labels_are_reported(read):
    assert "'dog', 'Dog.'" in read(CLEAN + "1,Rome,Dog.\n").notes[-1]


def test_unseen_categories_are_reported(read):
    schema = infer_schema(read(CLEAN).x)
    assert "'rome'" in read("town,mass\nRome,1\n", schema=schema).notes[-1]


@pytest.mark.parametrize(
    ("labels", "expected", "kind"),
    [
        ([1.0, 2.0, 10.0], [1, 2, 10], "i"),
        ([-1, 0, 1], [-1, 0, 1], "O"),
        ([1, None, 2], [1, None, 2], "O"),
        ([0.5, 1.0, 0.5], ["0.5", "1", "0.5"], "U"),
        ([True, False, True], ["true", "false", "true"], "U"),
        (["none", "-", "?"], ["none", "-", None], "O"),
        (["Cat", " cat.", "Cat"], ["Cat"] * 3, "U"),
    ],
)
def test_every_format_gives_the_same_data(tmp_path, labels, expected, kind):
    days = pd.to_datetime(["2024-01-31", "2024-02-01", None])
    frame = pd.DataFrame(
        {"mass": [0.1, None, 3], "day": days, "sold": [True, False, True], "label": labels}
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.iloc[:, ::-1].to_parquet(tmp_path / "t.parquet")
    for path in tmp_path.iterdir():
        data = read_data(path)
        assert (data.y.tolist(), data.y.dtype.kind) == (expected, kind)
        assert fingerprint(data) == fingerprint(frame.drop(columns="label").iloc[::-1])
        assert fingerprint(data) != fingerprint(data.take([0, 1]))


def test_the_table_is_found_in_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["pets"]}).to_excel(book, sheet_name="notes", index=False)
        table = pd.read_csv(io.StringIO(CLEAN))
        table.to_excel(book, sheet_name="pets", index=False, startrow=2, startcol=1)
    data = read_data(tmp_path / "t.xlsx")
    assert features(data).tolist() == FEATURES
    assert data.x.index.tolist() == [4, 5, 6]
    assert "'pets'" in data.notes[0]


def test_a_parquet_list_column_is_a_vector(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"id": ["007", "008"], "v": [[1.5, 2], [3, 4]], "label": [0, 1]}).to_parquet(path)
    data = read_data(path, id_column="id")
    assert (features(data).tolist(), data.ids.tolist()) == ([[1.5, 2], [3, 4]], ["007", "008"])
    assert read_data(path, input_shape=(2,)).x.tolist() == [[1.5, 2], [3, 4]]
    pd.DataFrame({"v": [[1, 2], [3], [4, 5]]}).to_parquet(path)
    with pytest.raises(ValueError, match=r"t\.parquet, row 2, column 'v'"):
        read_data(path)


def test_a_frame_is_left_as_it_was():
    frame = pd.read_csv(io.StringIO(CLEAN), dtype=str)
    before = frame.copy()
    assert features(read_data(frame)).tolist() == FEATURES
    assert frame.equals(before)
    assert frame.attrs == {}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        (CLEAN + "4,Rome\n", {}, "row 5: 2 cells"),
        (CLEAN + "4,5,Rome,cat\n", {}, "row 5: 4 cells"),
        (CLEAN.replace("dog", '"dog'), {}, "row 3.*quotation mark"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        ("a;b\n1.234;5\n999;6\n", {}, "row 2, column 'a'.*ambiguous"),
        (CLEAN, {"label": "clas"}, "Did you mean 'class'"),
        (CLEAN, {"label": 0}, "count from 1"),
        pytest.param("1," * 100_000 + "1\n", {}, "limit is 100,000", id="too wide"),
    ],
)
def test_bad_files(read, text, options, message):
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        features(read(text, **options))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npz", "t.npy", "t.png"])
def test_missing_and_damaged_files(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        read_data(tmp_path / name)
    (tmp_path / name).write_text("something else entirely")
    with pytest.raises(ValueError, match=name):
        read_data(tmp_path / name)
