import keras
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import aezoo
from aezoo.training import FeatureExtractor, learning_curve
from aezoo.training.diagnostics.learning import judge
from aezoo.training.splits import folds

GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(-1, 1, (600, 2))
NOISE = GENERATOR.normal(size=600)
SMALL = {"shares": [0.5, 1], "folds": 2}


class Recorder(RegressorMixin, BaseEstimator):
    """Notes the first column of the rows that it learns, and of those that it is asked for."""

    def __init__(self, note):
        self.note = note

    def fit(self, x, y):
        self.learned_ = np.asarray(x)[:, 0]
        return self

    def predict(self, x):
        if not np.array_equal(np.asarray(x)[:, 0], self.learned_):
            self.note((self.learned_, np.asarray(x)[:, 0]))
        return np.zeros(len(x))


def seen(x, **options):
    pairs = []
    learning_curve(Recorder(lambda pair: pairs.append(pair)), x, NOISE[: len(x)], **options)
    return pairs


def test_the_verdict_tells_too_few_rows_from_too_much_noise():
    sparse = learning_curve(KNeighborsRegressor(), X, np.sin(4 * X).prod(axis=1))
    assert sparse.more_data_helps and sparse.rows.tolist() == [60, 120, 240, 480]
    assert sparse.gain["value"] == pytest.approx(np.subtract(*sparse.held_out[2:]).mean())
    assert (
        f"with 240 training rows, and {sparse.held_out[-1].mean():.3g} with 480" in sparse.verdict
    )

    y = X[:, 0] + NOISE
    noisy = learning_curve(LinearRegression(), X, y[:, None])
    assert noisy.more_data_helps is False and "noise" in noisy.verdict
    expected = model_selection.cross_validate(
        LinearRegression(),
        X,
        y,
        cv=folds(600),
        scoring="neg_mean_squared_error",
        return_train_score=True,
    )
    np.testing.assert_allclose(noisy.held_out[-1], -expected["test_score"])
    np.testing.assert_allclose(noisy.training[-1], -expected["train_score"])


@pytest.mark.parametrize(
    ("interval", "after", "training", "helps", "words"),
    [
        ((0.1, 0.5), 0.7, (0.2, 0.3), True, r"probably help."),
        ((0.1, 0.5), 0.7, (0.9, 0.6), True, "longer training may do as much."),
        ((0.01, 0.05), 0.97, (0.2, 0.3), False, "help little."),
        ((-0.1, 0.5), 0.8, (0.2, 0.3), None, "whether more data would help."),
        ((1, 1), 0, (0, 0), False, "no error is left."),
    ],
)
def test_verdicts(interval, after, training, helps, words):
    gain = {"value": 1 - after, "low": interval[0], "high": interval[1]}
    found, text = judge(gain, (1, after), training)
    assert found is helps and text.endswith(words)


def test_groups_are_never_cut():
    members = np.arange(120) // 4
    frame = pd.DataFrame({"PatientID": members, "mass": X[:120, 0]})
    for pairs in (seen(members[:, None], groups=members), seen(frame)):
        assert len(pairs) == 20
        for learned, tested in pairs:
            assert not set(learned) & set(tested)
            assert set(np.unique(learned, return_counts=True)[1]) == {4}


def test_in_time_order_the_latest_rows_before_the_tested_ones_are_learned():
    pairs = seen(np.arange(100)[:, None], ordered=True, **SMALL)
    stretches = [(35, 70), (42, 85), (0, 70), (0, 85)]
    assert [(a.tolist(), b.tolist()) for a, b in pairs] == [
        (list(range(start, stop)), list(range(stop, stop + 15))) for start, stop in stretches
    ]


def test_a_transformer_is_judged_by_neighbors_other_than_the_row_itself():
    y = np.where(X[:60, 0] + NOISE[:60] > 0, "a", "b").astype(object)
    y[:6] = None
    curve = learning_curve(PCA(2), X[:60], y, **SMALL)
    training, test = next(folds(y, count=2))
    training = training[6:]
    knn = KNeighborsClassifier()
    left_out = model_selection.cross_val_score(
        knn, X[training], y[training], cv=model_selection.LeaveOneOut()
    )
    assert curve.measure == "error rate"
    assert curve.training[-1, 0] == pytest.approx(1 - left_out.mean())
    tested = knn.fit(X[training], y[training]).score(X[test], y[test])
    assert curve.held_out[-1, 0] == pytest.approx(1 - tested)


def test_the_feature_extractor():
    y = X[:40, 0] > 0
    extractor = FeatureExtractor(
        2, epochs=1, preset={"model": {"hidden_units": []}}, random_state=0
    )
    curve = learning_curve(extractor, X[:40] + 9 * y[:, None], y, **SMALL)
    assert curve.held_out[-1].max() == 0 and not hasattr(extractor, "model_")


def linear(kernel, loss, activation=None):
    """A network that has nothing left to learn."""
    start = keras.initializers.Constant(np.array(kernel))
    model = keras.Sequential([keras.layers.Dense(len(kernel[0]), activation, False, start)])
    model.compile("sgd", loss, run_eagerly=True)
    return model


@pytest.mark.parametrize(
    ("arguments", "y"),
    [
        (([[1], [0]], "binary_crossentropy", "sigmoid"), X[:, 0] > 0),
        (([[1], [0]], "hinge"), np.where(X[:, 0] > 0, 1, -1)),
        (([[1, 0], [0, 1]], keras.losses.CategoricalCrossentropy(True)), np.eye(2)[X.argmax(1)]),
    ],
)
def test_a_keras_classifier_is_known_by_its_loss(arguments, y):
    options = {"fit": lambda model, x, y: None, **SMALL}
    curve = learning_curve(lambda: linear(*arguments), X[:24], y[:24], **options)
    assert curve.measure == "error rate" and not curve.held_out.any()


def test_keras_fit_gets_its_arguments_and_stays_quiet(capsys):
    ends = []
    count = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: ends.append(epoch))
    options = {"epochs": 2, "callbacks": [count], **SMALL}
    curve = learning_curve(lambda: linear([[1], [0]], "mse"), X[:24], X[:24, 0], **options)
    assert curve.measure == "mean squared error" and curve.held_out.max() < 1e-12
    assert ends == [0, 1] * 4 and not capsys.readouterr().out


def test_a_series_model_is_always_tested_on_the_future():
    lasts = []

    def fit(model, windows, following):
        lasts.append(following.max())
        model.adapt(windows, following)

    curve = learning_curve(lambda: aezoo.TimeDelay(2, []), np.arange(102.0), fit=fit, **SMALL)
    assert lasts == [71, 86, 71, 86] and curve.description.endswith("in time order")


ONE = LinearRegression()


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (keras.Sequential(), {}, "function that returns a new Keras model"),
        (lambda: ONE, {}, "same model twice"),
        (lambda: None, {}, "but gave None"),
        (lambda: linear([[np.nan], [0]], "mse"), {}, "predicts NaN"),
        (ONE, {"y": None}, "`y` is missing"),
        (ONE, {"y": [np.nan] * 24}, "Row 0 of `y` is NaN"),
        (ONE, {"y": NOISE}, "24 rows but 600"),
        (ONE, {"shares": [0, 1]}, "two different numbers above 0"),
        (ONE, {"shares": [10, 20]}, "between 0 and 1"),
        (ONE, {"groups": np.arange(24) % 2}, "comes to 12 training rows"),
        (ONE, {"groups": np.arange(24) % 9, "ordered": True}, "row 9 returns to an earlier"),
    ],
)
def test_refusals(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        learning_curve(estimator, X[:24], **{"y": NOISE[:24], **options})
