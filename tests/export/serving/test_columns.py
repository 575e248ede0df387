import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from aezoo.export import export_saved_model
from aezoo.export.serving import signatures
from aezoo.export.serving.columns import columns_form
from aezoo.export.serving.loader import served
from aezoo.tables import MISSING_MARKS, Column, Schema, to_features
from aezoo.training.data import read_data


def in_graph(column, cells):
    form = columns_form(Schema((column,)), np.zeros((8, 1), "float32"))
    return form.read(tf.constant(cells)).numpy()


def in_python(column, cells):
    return to_features(pd.DataFrame({column.name: cells}), Schema((column,)))


def test_columns_keep_their_names(table_export, table_model, table_request):
    with served(table_export.path) as predict:
        got = predict("columns", table_request)["code"]
    np.testing.assert_allclose(got, table_model.encode(pd.DataFrame(table_request)), atol=1e-5)


def test_an_error_names_the_column_and_the_cell(table_export, table_request):
    with served(table_export.path) as predict:
        for name, problem in [("paid?", "neither true"), ("seen/at:0", "not a date")]:
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"{name}.*maybe.*{problem}"):
                predict("columns", {**table_request, name: ["", "maybe", ""]})


def test_categories():
    column = Column("c", "category", ("red", "dark blue", "οδοσ", "izmir", "straße", "7"))
    cells = ["RED", "\tDark Blue\u00a0\n", "ΟΔΟΣ", "οδος", "İZMİR", "STRAẞE", "7", "7.0", "re d"]
    cells += [f" {mark.upper()}\u3000" for mark in MISSING_MARKS]
    got = in_graph(column, cells)
    np.testing.assert_array_equal(got, in_python(column, cells))
    assert got[:3, 0].tolist() == [0, 1, 2]


def test_booleans():
    column, cells = Column("b", boolean=True), ["TRUE", "no", " t", "N", "1", "0", "", "null"]
    np.testing.assert_array_equal(in_graph(column, cells), in_python(column, cells))


DATES = [
    *("2024-02-29", "1900-03-01", "2000/12/31", "1969.7.20", "2024-05", "", "n/a"),
    *(
        "2024-03-05T17:30:15.5Z",
        "2024-03-05 17:30",
        "1970-01-01T01:00-03:30",
        "1970-01-02 01:00+02",
    ),
    *("1970-01-01 12:10 AM", "1970-01-01 12:10pm", "1970-01-01 3:10 pm", "1970-01-01 10:00 UTC"),
    *("01/02/2024", "13/02/2024", "02/13/2024", "01.02.2024", "1-2-2024 10:00", "1/2/68", "1/2/69"),
    *("5 March 2024", "5-Sep-24", "Dec 31, 1999", "Jan. 2020", "17. Oct 2001, 11:15"),
]


@pytest.mark.parametrize("day_first", [True, False])
def test_dates_as_people_write_them(day_first):
    column = Column("d", "date", day_first=day_first)
    expected = np.concatenate([in_python(column, [cell]) for cell in DATES])
    np.testing.assert_array_equal(in_graph(column, DATES), expected)


def test_dates_across_the_calendar():
    days = np.arange(-719_162, 2_932_896, 367)
    got = in_graph(Column("d", "date"), days.astype("datetime64[D]").astype(str))
    np.testing.assert_array_equal(got[:, 0], days)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        *[
            (cell, "not a date")
            for cell in ("soon", "2023-02-29", "2024-13-01", "2024-01-01 25:00")
        ],
        ("01/02/2024", "ambiguous"),
    ],
)
def test_bad_dates_are_refused_as_in_python(cell, message):
    column = Column("d", "date")
    with pytest.raises(ValueError, match=message):
        in_python(column, [cell])
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        in_graph(column, [cell])


def test_a_wide_table_gets_named_inputs_on_request(fit):
    model = fit(pd.DataFrame(np.random.default_rng(0).normal(size=(8, 501))))
    assert list(signatures.choose_signatures(model, [], None)) == ["serving_default"]
    assert len(signatures.choose_signatures(model, ["columns"], None)["columns"].form.inputs) == 501


def test_a_public_table(fit, public_data, tmp_path):
    data = read_data(public_data / "tabular" / "adult.data").take(slice(2000))
    model = fit(data.x, data.y)
    request = {
        column.name: data.x[column.name].fillna("").to_numpy(object)
        if column.kind == "category"
        else data.x[column.name].to_numpy("float32")
        for column in model.schema.columns
    }
    with served(export_saved_model(model, tmp_path).path) as predict:
        got = predict("columns", request)["code"]
    np.testing.assert_allclose(got, model.encode(data.x), atol=1e-5)
