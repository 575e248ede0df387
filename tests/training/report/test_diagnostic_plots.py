import io

import keras
import numpy as np
import pandas as pd
import pytest
from matplotlib import _pylab_helpers
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import aezoo
from aezoo.training import check_coverage, learning_curve, report, split, split_in_time

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

NAME = "_$x^{$"
SHOWN = r"_\$x^{\$"
X = np.random.default_rng(0).normal(size=(100, 2))
PARTS = split(100)


def drawn(figure):
    """The panels, once drawing has shown that no text is taken for a formula."""
    figure.savefig(io.BytesIO(), format="raw", dpi=40)
    assert not _pylab_helpers.Gcf.get_all_fig_managers()
    return figure.axes


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_error_curves_mark_what_has_no_logarithm():
    history = keras.callbacks.History()
    history.history = {"loss": [1, 0.1, 0, np.nan], "val_loss": [0.5, 0.25]}
    (axes,) = drawn(report.plot_error_curves(history, goal=1e-3))
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log") and axes.get_ylim()[0] < 1e-3
    training, zeros, gaps, validation, best, _ = (line.get_xydata() for line in axes.lines)
    np.testing.assert_array_equal(training, [[1, 1], [2, 0.1], [3, np.nan], [4, np.nan]])
    assert (zeros[0, 0], gaps[0, 0]) == (3, 4)
    assert validation.tolist() == [[2, 0.5], [4, 0.25]] and best.tolist() == [[4, 0.25]]

    runs = {NAME: {"mae": [0]}, "other": {"mae": [-1, 0]}}
    (axes,) = drawn(report.plot_error_curves(runs, "mae"))
    assert legend(axes) == [f"{SHOWN} training", "other training", "0 or less"]


def test_regression_has_a_line_for_each_part_and_output():
    targets = pd.DataFrame({NAME: X[:, 0], "flat": 1.0})
    outputs = np.c_[2 * X[:, 0] - 1, X[:, 1]]
    outputs[PARTS.test, 0] *= -1
    outputs[PARTS.test[0], 0] = np.nan
    panels = drawn(report.plot_regression(targets, outputs, PARTS))
    assert [axes.get_title() for axes in panels[::2]] == [
        "training: R = 1.0000\noutput ≈ 2 · target − 1",
        "test: R = -1.0000\noutput ≈ -2 · target + 1\n1 value missing",
        "validation: R is undefined",
    ]
    assert panels[0].get_ylabel() == SHOWN and panels[0].get_xlim() == panels[0].get_ylim()
    ends, heights = panels[0].lines[0].get_data()
    np.testing.assert_allclose(heights, 2 * ends - 1)
    (pooled,) = report.plot_regression(X.reshape(10, 4, 5), X.reshape(10, 20)).axes
    assert pooled.get_ylabel() == "all 20 outputs"


def test_the_histogram_holds_each_parts_errors():
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones")])
    targets = X.sum(axis=1) + np.where(np.arange(100) < 85, -1, 3)
    parts = {NAME: slice(80), "test": slice(80, None)}
    (axes,) = drawn(report.plot_error_histogram(targets, model, parts, x=X, bins=2))
    assert [patch.get_data().values.tolist() for patch in axes.patches] == [[1, 0], [0.25, 0.75]]
    assert legend(axes) == [f"{SHOWN}: RMSE 1", f"test: RMSE {7**0.5:.3g}"]

    (axes,) = report.plot_error_histogram(X[:, 0], X[:, :1] - 0.1, bins=3).axes
    assert axes.patches[0].get_data().values.tolist() == [0, 1, 0]


def test_correlations_show_an_input_that_the_outputs_miss():
    inputs = pd.DataFrame({NAME: X[:, 0], "still": 1})
    figure = report.plot_autocorrelation(np.roll(X[:, 0], 2), X[:, 1] / 9, inputs=inputs, lags=4)
    own, missed, still = drawn(figure)
    assert "within chance" in own.get_title()
    assert missed.get_title() == f"Errors and earlier {SHOWN}\ncorrelated (p < 0.001)"
    lags, values = missed.collections[-1].get_offsets().T
    assert lags[values.argmax()] == 2 and "constant" in still.texts[0].get_text()


def test_a_series_models_outputs_stay_at_their_steps():
    u, y = X.T
    for model, series in (aezoo.TimeDelay(3, []), [y]), (aezoo.NARX(3, 1, []), [u, y]):
        windows, following = model.windows(*series)
        model.adapt(windows, following)
        figure = report.plot_regression(y, model, {"late": slice(90, None)}, x=series[0])
        points = figure.axes[0].collections[0].get_offsets()
        expected = np.c_[y[90:], model(windows[-10:])]
        np.testing.assert_allclose(np.sort(points, 0), np.sort(expected, 0), atol=1e-5)


def test_roc_panels():
    labels = np.where(X.sum(axis=1) > 0, NAME, "A")
    parts = {"most": slice(10, None), "one": labels == "A"}
    most, one = drawn(report.plot_roc(labels, X[:, 0], parts))
    assert legend(most) == [f"{SHOWN}: {roc_auc_score(labels[10:], X[10:, 0]):.3f}"]
    assert "Fewer than two classes" in one.texts[0].get_text()

    many = np.arange(100) % 10
    (axes,) = report.plot_roc(many, np.eye(10)[many] * np.repeat([1, 0], [4, 6])).axes
    assert legend(axes) == [f"{name}: 0.500" for name in range(4, 10)]
    assert axes.get_title() == "all rows: mean AUC 0.700"


def test_roc_scores_a_coded_class_by_nearness():
    x = np.repeat([0.0, 1, 2], 5)[:, None]
    labels = np.repeat(["a", "b", "c"], 5)
    model = aezoo.MLP([], coding="scalar")
    model.adapt(x, labels)
    model.encoder_network.set_weights([np.ones((1, 1)), np.zeros(1)])
    assert legend(report.plot_roc(labels, model, x=x).axes[0]) == [f"{n}: 1.000" for n in "abc"]


def test_the_learning_curve_and_the_coverage_state_their_verdicts():
    curve = learning_curve(LinearRegression(), X, X[:, 0] ** 2)
    figure = report.plot_learning_curve(curve)
    lines = [line for line in drawn(figure)[0].lines if line.get_marker() == "o"]
    np.testing.assert_array_equal(lines[1].get_data(), [curve.rows, curve.held_out.mean(axis=1)])
    assert figure.get_suptitle().replace("\n", " ") == curve.verdict

    frame = pd.DataFrame(np.random.default_rng(0).random((100, 20)))
    frame[NAME], frame["kind"] = np.sort(X[:, 0]), ["a", "b"] * 50
    figure = report.plot_coverage(check_coverage(frame, split_in_time(100)))
    names = [label.get_text() for label in drawn(figure)[0].get_yticklabels()]
    assert len(names) == 16 and names[-1] == SHOWN and SHOWN in figure.get_suptitle()


def test_the_u_matrix_places_each_class_where_it_wins():
    x = X + 20 * (np.arange(100) < 40)[:, None]
    som = aezoo.SOM((2, 3), seed=0)
    som.adapt(x)
    axes = drawn(report.plot_u_matrix(som, x, [NAME] * 39 + [None] + ["b"] * 60))[0]
    np.testing.assert_array_equal(axes.images[0].get_array(), som.u_matrix())
    (dots,) = axes.collections
    places = som.winners(x)[:, ::-1]
    wins = [(places == dot).all(axis=1) for dot in np.array(dots.get_offsets())]
    hits = np.sum(wins, axis=1)
    np.testing.assert_allclose(dots.get_sizes() / dots.get_sizes().sum(), hits / 100)
    first = (dots.get_facecolors() == axes.lines[0].get_color()).all(axis=1)
    assert first.tolist() == [won[:40].any() for won in wins] and legend(axes) == [SHOWN, "b"]
    assert not report.plot_u_matrix(som).axes[0].collections
    assert report.plot_u_matrix(som, x).axes[0].get_legend() is None
    with pytest.raises(ValueError, match="`x`, which is missing"):
        report.plot_u_matrix(som, y=[0])


@pytest.mark.parametrize(
    ("plot", "arguments", "message"),
    [
        ("error_curves", [{"mae": [1]}], r"no 'loss' to plot. Set `metric` to one of \['mae'\]"),
        ("error_curves", [[1, 2]], "what `fit` returns"),
        ("regression", [X, X[:, 0]], r"\(100, 2\), but `outputs` \(100, 1\)"),
        ("regression", [X, X * np.nan], "nothing to plot"),
        ("error_histogram", [X[:15], X[:15], PARTS], "Pass all the rows that were split"),
        ("autocorrelation", [np.eye(7), np.eye(7)], "`targets` has 7 columns"),
        ("roc", [[0, 1], aezoo.Autoencoder()], "predicts reconstructions"),
        ("learning_curve", [LinearRegression()], "what `learning_curve` returns"),
        ("u_matrix", [X], "must be an `aezoo.SOM`"),
    ],
)
def test_refusals(plot, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(report, f"plot_{plot}")(*arguments)
