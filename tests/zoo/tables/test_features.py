import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo.tables import UNSEEN, Column, Schema, from_features, infer_schema, to_features

NUMBER, DATE = Column("v"), Column("v", "date")


def read(cells, column):
    return to_features(pd.DataFrame({"v": cells}), Schema((column,)))[:, 0]


def test_columns_match_in_any_order_and_spelling():
    schema = Schema((Column("Body Mass"), Column("color", "category", ("red", "3"))))
    frame = pd.DataFrame({"id": "x", "COLOR": [" Red", 3.0, "pink", None], "body_mass": range(4)})
    features = to_features(frame, schema)
    assert features.dtype == np.float32
    np.testing.assert_array_equal(features, [[0, 0], [1, 1], [2, UNSEEN], [3, np.nan]])


def test_names_that_differ_only_by_case_stay_apart():
    schema = Schema((Column("a"), Column("A")))
    assert to_features(pd.DataFrame({"A": [2], "a": [1]}), schema).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="lacks the column 'A'"):
        to_features(pd.DataFrame({"a": [1]}), schema)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "1,5E-1"], [1234.5, 0.15]),
        (["1.234", "+2"], [1.234, 2]),
        (["−3", "(4.5)", "6-", "７"], [-3, -4.5, -6, 7]),
        (["", "?", "N/A", "1"], [np.nan, np.nan, np.nan, 1]),
        (pd.array([1, None], dtype="Int64"), [1, np.nan]),
        ([1, "2", None], [1, 2, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    np.testing.assert_array_equal(read(cells, NUMBER), np.float32(values))


@pytest.mark.parametrize(("other", "value"), [("0,5", 1.25), ("0.5", 1250)])
def test_other_columns_settle_a_doubtful_mark(other, value):
    frame = pd.DataFrame({"v": ["1,250"], "other": [other]})
    assert to_features(frame, Schema((NUMBER, Column("other"))))[0, 0] == value


@pytest.mark.parametrize(
    ("cells", "column", "problem"),
    [
        (["1", "1,234"], NUMBER, "ambiguous"),
        (["1.5", "2,5", "3.5"], NUMBER, "not a number"),
        (["1", "tall"], NUMBER, "not a number"),
        (["1 kg", "2 lb"], Column("v", unit="kg"), "not a number"),
        (["1", "-inf"], NUMBER, "infinite"),
        ([1, 1e39], NUMBER, "too large"),
        (["yes", "maybe"], Column("v", boolean=True), "neither true nor false"),
        (["", "01/02/2024"], DATE, "ambiguous"),
        (["2024-01-01", "2024-13-01"], DATE, "not a date"),
        (["13/01/2024", "01/13/2024"], DATE, "not a date"),
    ],
)
def test_bad_cells_are_pointed_at(cells, column, problem):
    with pytest.raises(ValueError, match=f"row 1, column 'v'.*{problem}"):
        read(cells, column)


@given(
    st.lists(st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)), max_size=5),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
    ),
)
def test_date_spellings_agree(dates, spelling):
    dates = [*dates, datetime.date(2024, 1, 31)]
    frame = pd.DataFrame({"v": [date.strftime(spelling) for date in dates]})
    days = [(date - datetime.date(1970, 1, 1)).days for date in dates]
    assert to_features(frame, infer_schema(frame))[:, 0].tolist() == days


def test_a_point_is_decimal_unless_the_table_shows_otherwise():
    frame = pd.DataFrame({"v": ["1.250", "30"], "other": ["0,5", "?"]})
    assert to_features(frame, Schema((NUMBER, Column("other"))))[:, 0].tolist() == [1250, 30]
    assert read(frame["v"], NUMBER).tolist() == [1.25, 30]


def test_times_count_in_utc():
    cells = ["1970-01-02T06:00:00Z", "1970-01-02 08:00+02:00", "1/2/1970 6:00 AM"]
    assert read(cells, Column("v", "date", day_first=False)).tolist() == [1.25] * 3


def test_from_features_is_the_inverse():
    frame = pd.DataFrame(
        {
            "mass": np.float32([1.5, np.nan, 3]),
            "color": ["red", None, "blue"],
            "sold": pd.array([True, None, False]),
            "day": pd.to_datetime(["2024-01-31", None, "1950-06-01"]),
        }
    )
    schema = infer_schema(frame)
    back = from_features(to_features(frame, schema), schema)
    pd.testing.assert_frame_equal(back, frame, check_dtype=False)
    with pytest.raises(ValueError, match=r"\(rows, 4\)"):
        from_features(np.zeros((1, 3)), schema)
