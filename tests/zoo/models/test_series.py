"""The time-delay network and NARX."""

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aezoo import NARX, TimeDelay
from aezoo.series import as_series
from aezoo.training import fit_levenberg_marquardt

generator = np.random.default_rng(0)
STEPS = np.arange(120)
RISING = np.sin(STEPS * np.pi / 6) + STEPS / 2
MONTHS = pd.date_range("2001-01-01", periods=120, freq="MS")
U = generator.uniform(-1, 1, (300, 2))
Y = np.zeros(300)
for t in range(3, 300):
    Y[t] = 0.7 * Y[t - 1] / (1 + Y[t - 1] ** 2) + U[t - 1, 0] * U[t - 3, 1]


@pytest.fixture(scope="module")
def narx():
    model = NARX([1, 3], 1, [12], seed=0)
    fit_levenberg_marquardt(model, pd.DataFrame(U[:200], columns=["a", "b"]), Y[:200], verbose=0)
    return model


def test_narx_identifies_a_plant_and_the_closed_loop_feeds_back_its_own_outputs(narx, tmp_path):
    simulated = narx.simulate(U, Y[:3])
    assert np.std(simulated - Y[3:]) < 0.03 * Y.std()
    own = np.concatenate([Y[:3], simulated])
    np.testing.assert_allclose(narx.predict((U, own), verbose=0), simulated, atol=1e-5)
    narx.save(tmp_path / "narx.keras")
    swapped = pd.DataFrame({"B": U[:, 1], "other": 0, "a": U[:, 0]})
    reloaded = keras.saving.load_model(tmp_path / "narx.keras")
    np.testing.assert_array_equal(reloaded.simulate(swapped, Y[:3]), simulated)


@given(st.integers(3, 299))
def test_a_prediction_reads_its_delays_and_never_its_own_step_or_a_later_one(narx, step):
    u, y = U.copy(), Y.copy()
    y[step:], u[step:], u[step - 2], y[step - 2] = 9, 9, 9, 9
    before, after = (narx.encode(pair)[step - 3] for pair in ((U, Y), (u, y)))
    u[step - 3] += 1
    assert before == after != narx.encode((u, y))[step - 3]


def test_columns_are_matched_by_name_from_the_first_fit_on_and_an_export_names_them(narx):
    frame, model = pd.DataFrame({"a": RISING, "b": -100 * RISING}), TimeDelay(3, (), seed=0)
    with pytest.raises(ValueError, match="3 steps"):
        model.adapt(frame[["b", "a"]][:3])
    history = fit_levenberg_marquardt(model, frame, validation_data=frame[["b", "a"]], verbose=0)
    assert history.history["val_loss"] == pytest.approx(history.history["loss"])
    assert model.code_facts()["targets"] == ["a", "b"]
    assert narx.code_facts()["channels"][1:] == [
        {"role": "input", "name": "b", "delays": [1, 3]},
        {"role": "output", "name": None, "delays": [1]},
    ]
    for names, same in (("ab", True), ("ba", False)):
        other = NARX([1, 3], 1, [2])
        other.adapt(pd.DataFrame(U, columns=list(names)), Y)
        assert (other.code_space() == narx.code_space()) == same


def test_validation_takes_the_latest_steps_which_do_not_touch_the_scaling():
    model = TimeDelay(4, [3], seed=0)
    model.compile()
    history = model.fit(RISING, validation_split=0.25, verbose=0).history
    assert model.unscaling.targets.high.numpy() == pytest.approx(RISING[:91].max())
    assert model.scaling.high.numpy() == pytest.approx(RISING[:90].max())
    assert history["val_loss"][0] == pytest.approx(model.evaluate(RISING[87:], verbose=0), 1e-5)


def test_only_a_detrended_network_follows_a_trend_out_of_the_training_range():
    errors = []
    for detrend in (False, True):
        model = TimeDelay(4, [3], detrend=detrend, seed=0)
        fit_levenberg_marquardt(model, pd.Series(RISING, MONTHS)[:60], epochs=50, verbose=0)
        errors.append(np.abs(model.forecast(RISING[:100] + 500, 20) - 500 - RISING[100:]).max())
        assert model.outside_range(RISING + 500).all() != detrend
    assert errors[1] < 0.1 < 10 < errors[0]


@pytest.mark.parametrize(
    "series",
    [
        pd.Series(RISING, MONTHS),
        pd.Series(RISING, MONTHS.to_period("M")),
        pd.Series(RISING, pd.bdate_range("2020-01-01", periods=120)),
        pd.Series(RISING, pd.date_range("2021-03-01", periods=120, tz="Europe/Paris")),
        pd.Series(RISING, MONTHS.strftime("%Y-%m")),
        pd.DataFrame({"Month": MONTHS.strftime("%Y-%m"), "count": RISING}),
        pd.DataFrame({"count": RISING, "day": MONTHS.strftime("%d.%m.%Y")}),
        pd.Series(RISING, 1900 + STEPS),
        pd.Series(RISING, (1900 + STEPS).astype(str)),
        pd.Series(RISING, pd.period_range("1990", periods=120, freq="Q").astype(str)),
        pd.DataFrame({"when": [f"q{n % 4 + 1} {1990 + n // 4}" for n in STEPS], "count": RISING}),
    ],
)
def test_even_steps_in_any_spelling_pass_and_a_gap_or_disorder_is_named(series):
    np.testing.assert_allclose(as_series(series, "s").channels[:, 0], RISING, rtol=1e-6)
    with pytest.raises(ValueError, match="gap in time"):
        as_series(series.iloc[np.delete(STEPS, 50)], "s")
    with pytest.raises(ValueError, match="not in time order"):
        as_series(series.iloc[::-1], "s")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: TimeDelay(12).adapt(RISING[:12]), "12 steps, but the longest delay is 12"),
        (lambda _: TimeDelay(2).adapt(np.where(STEPS == 5, np.nan, 1)), r"\[5\] is nan.*ffill"),
        (lambda _: TimeDelay(2).adapt(pd.Series(RISING, MONTHS).mask(STEPS == 5)), "2001-06-01"),
        (lambda _: TimeDelay(2).adapt(RISING, RISING + 1), "leave out `y`"),
        (lambda _: TimeDelay(2).adapt(pd.Series(RISING, [STEPS // 60, STEPS % 60])), "2 levels"),
        (lambda _: NARX(1, 1, detrend=True), "longest delay of at least 2"),
        (lambda _: TimeDelay([0, 1]), "at least 1"),
        (lambda _: TimeDelay(2).forecast(RISING), "not been trained"),
        (lambda _: NARX().adapt(U, Y[:9]), "300 inputs, but 9 outputs"),
        (lambda _: NARX().adapt(pd.Series(Y), pd.Series(Y, range(1, 301))), "start at one time"),
        (lambda model: model.simulate(U, Y), "none is left to simulate"),
        (lambda model: model.simulate(U, Y[:2]), "2 steps, but the longest delay is 3"),
        (lambda model: model.simulate(U[:, 0], Y[:3]), "1 channels, but .* on 2"),
        (lambda model: model.predict(U), "needs the outputs too"),
    ],
)
def test_refusals(narx, call, message):
    with pytest.raises(ValueError, match=message):
        call(narx)
