import json

import numpy as np
import pandas as pd
import pytest

from aezoo.tables import (
    KEPT_CATEGORIES,
    MAX_CATEGORIES,
    MAX_COLUMNS,
    UNSEEN,
    Column,
    Schema,
    describe,
    infer_schema,
    to_features,
)

ROWS = 120


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def beside_noise(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({**columns, "noise": np.random.default_rng(1).normal(size=rows)})


def test_each_kind_is_recognized_and_survives_json():
    frame = pd.DataFrame(
        {
            "mass": ["1,5", " ? ", "2", "3"],
            "price": ["$5", "$7.50", "$1,200.25", ""],
            "color": ["Red", " red", "blue", "NA"],
            "sold": ["YES", "no", "no", ""],
            "day": ["31/01/2024", "01/02/2024", "", "02/02/2024"],
            "blank": ["", "", "n/a", ""],
        }
    )
    schema = infer_schema(frame)
    assert schema.columns == (
        Column("mass"),
        Column("price", unit="$"),
        Column("color", "category", ("red", "blue")),
        Column("sold", boolean=True),
        Column("day", "date", day_first=True),
    )
    assert schema.left_out == {"blank": "empty"}
    assert Schema.from_config(json.loads(json.dumps(schema.get_config()))) == schema


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", np.arange(ROWS)),
        ("n", np.random.default_rng(0).permutation(ROWS) + 1),
        ("ticket", np.arange(ROWS) + 5001),
        ("patient", np.arange(ROWS) * 977),
        ("userId", np.arange(ROWS) // 4 * 13),
        ("account_id", [str(10**18 + row) for row in range(ROWS)]),
        ("tag", [f"a{row}x{row}" for row in range(ROWS)]),
    ],
)
def test_identifiers_are_left_out_of_a_sample_of_the_rows(name, values, rng):
    frame = beside_noise(**{name: values}).iloc[rng.permutation(ROWS)[:80]]
    assert infer_schema(frame).left_out == {name: "an identifier"}
    assert infer_schema(frame, keep=[name]).left_out == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("area", np.random.default_rng(0).choice(10**6, ROWS, replace=False)),
        ("height", np.random.default_rng(0).permutation(ROWS) + 140),
        ("acid", np.arange(ROWS) * 50),
        ("glycemic index", np.arange(ROWS) * 50),
        ("ID2", np.arange(ROWS) * 50),
        ("sample", np.linspace(0, 1, ROWS)),
        ("dose", [3, 1, 2, 5, 4]),
    ],
)
def test_unique_measurements_are_kept(name, values):
    assert infer_schema(beside_noise(**{name: values})).left_out == {}


def test_free_text_is_left_out():
    remarks = [f"the reading was taken on try {row}" for row in range(ROWS)]
    assert infer_schema(beside_noise(remark=remarks)).left_out == {"remark": "free text"}


def test_columns_that_restate_the_label_are_left_out(rng):
    y = rng.integers(4, size=ROWS)
    frame = beside_noise(
        name=np.array(["w", "x", "y", "z"])[y],
        code=y * 10,
        strain=np.where(y < 2, "wild", "mutant"),
        treated=y % 2 == 0,
        nearly=np.array(["w", "x", "y", "z"])[np.r_[y[:-1], (y[-1] + 1) % 4]],
    )
    assert set(infer_schema(frame, y).left_out) == {"name", "code", "strain", "treated"}
    assert "strain" not in infer_schema(frame, y, keep=["Strain"]).left_out


def test_a_trait_of_some_classes_is_an_honest_predictor(rng):
    y = rng.integers(4, size=ROWS)
    assert infer_schema(beside_noise(feathers=y == 0, milk=y == 1), y).left_out == {}


def test_predictors_that_only_jointly_determine_the_label_are_kept(rng):
    a, b = rng.choice(["x", "o"], size=(2, ROWS))
    assert infer_schema(beside_noise(a=a, b=b), a == b).left_out == {}


def test_chance_agreement_on_a_small_table_is_no_restatement():
    assert infer_schema(beside_noise(sky=list("aabbcc")), [0, 0, 1, 1, 0, 0]).left_out == {}


def test_stray_text_names_file_row_and_column():
    frame = beside_noise(mass=[*map(str, range(0, 900, 30)), "heavy"])
    frame.index += 2
    frame.attrs["source"] = "mice.csv"
    with pytest.raises(ValueError, match=r"mice\.csv, row 32, column 'mass': 'heavy'"):
        infer_schema(frame.iloc[::-1])
    assert infer_schema(frame, drop=["MASS"]).left_out == {"mass": "dropped on request"}
    assert infer_schema(frame, keep=["mass"]).columns[0].kind == "category"


@pytest.mark.parametrize("doors", [["2", "3", "4", "5more"] * 9, pd.Categorical([2, 3, 4] * 9)])
def test_levels_that_look_like_numbers_are_categories(doors):
    assert infer_schema(beside_noise(doors=doors)).columns[0].kind == "category"


def test_only_the_most_frequent_categories_are_kept():
    towns = [f"t{town}" for town in range(300) for _ in range(3 if town >= 200 else 2)]
    frame = pd.DataFrame({"town": towns})
    schema = infer_schema(frame)
    assert len(schema.columns[0].categories) == KEPT_CATEGORIES
    assert (to_features(frame, schema) == UNSEEN).sum() == 400


def test_limits_are_refused():
    with pytest.raises(ValueError, match="limit is 10,000"):
        infer_schema(pd.DataFrame({"town": [f"t{n}" for n in range(MAX_CATEGORIES + 1)] * 2}))
    with pytest.raises(ValueError, match="limit is 100,000"):
        infer_schema(pd.DataFrame(np.zeros((1, MAX_COLUMNS + 1))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": ["noize"]}, "Did you mean 'noise'"),
        ({"drop": ["a"], "keep": ["A"]}, "both --drop and --keep"),
        ({"drop": ["a", "noise"]}, "no column to learn from"),
        ({"labels": [1]}, "2 rows but 1 labels"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        infer_schema(beside_noise(a=[0.5, 1.5]), **options)


def test_the_description_of_a_wide_table_is_short(rng):
    (line,) = describe(infer_schema(pd.DataFrame(rng.normal(size=(5, 500)))))
    assert line.startswith("Numbers (500)")
    assert len(line) < 100
