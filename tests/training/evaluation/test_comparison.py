import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aezoo.training.data import Data
from aezoo.training.evaluation import METHODS, compare
from aezoo.training.evaluation.comparison import verdict
from aezoo.training.evaluation.outcomes import Outcome


def accuracies(comparison):
    return {name: scores["knn"]["value"] for name, scores in comparison.scores.items()}


def test_the_linear_methods_are_scikit_learns_with_scaling_from_training(reference, held_out):
    # Scaling that had seen these rows would shrink the first column.
    test = replace(held_out, x=held_out.x * [3, 1, 1, 1, 1, 1])
    steps = {"raw": "passthrough", "pca": PCA(2), "lda": LinearDiscriminantAnalysis()}
    expected = {
        name: make_pipeline(StandardScaler(), step, KNeighborsClassifier(5))
        .fit(reference.x, reference.y)
        .score(test.x, test.y)
        for name, step in steps.items()
    }
    assert accuracies(compare(reference, 2, test=test, methods=steps)) == pytest.approx(expected)


def test_all_methods_on_a_frame_where_only_labels_show_the_way():
    generator = np.random.default_rng(0)
    x = generator.uniform(-1, 1, (500, 8))
    frame = pd.DataFrame(x, columns=list("abcdefgh")).assign(tint=generator.choice(["r", "g"], 500))
    frame["label"] = np.where(np.arange(500) < 20, None, np.where(x[:, 0] * x[:, 1] > 0, "+", "o"))
    found = compare(frame, 2, epochs=30)
    knn = accuracies(found)
    assert list(knn) == list(found.seconds) == list(METHODS)
    assert min(knn["aezoo"], knn["classifier"]) > 0.8
    assert max(knn["pca"], knn["lda"], knn["autoencoder"]) < 0.75
    assert found.sizes == {**dict.fromkeys(METHODS, 2), "raw": 10, "lda": 1}


def test_shuffled_labels_stay_at_chance_though_lda_separates_its_training_rows():
    data = Data(np.random.default_rng(0).normal(size=(120, 80)), np.arange(120) % 2)
    knn = compare(data, methods=["lda"], folds=4).scores["lda"]["knn"]
    assert knn["rows"] == 120
    assert knn["low"] < 0.5 < knn["high"]


def test_classes_without_any_spread():
    y = np.arange(24) % 3
    assert accuracies(compare((np.eye(3)[y], y), methods=["lda"])) == {"lda": 1}


def test_repeated_measures_do_not_leak_by_default(public_data):
    def raw(**options):
        path = public_data / "tabular" / "Data_Cortex_Nuclear.csv"
        return compare(path, label="class", methods=["raw"], **options).scores["raw"]["knn"]

    by_mouse = raw()
    assert by_mouse["units"] == by_mouse["rows"] / 15
    assert by_mouse["value"] < 0.7 < 0.9 < raw(no_group=True)["value"]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (70, 90, r"aezoo \(70.00%\) is not the best here: it is behind LDA \(90.00%\).*beyond"),
        (89, 90, "not the best here.*within the uncertainty"),
        (90, 70, r"the best here is aezoo \(90.00%\), ahead of LDA.*beyond"),
        (90, 89, "the best here is aezoo.*within the uncertainty"),
        (90, 90, "a tie between aezoo"),
    ],
)
def test_the_verdict(ours, theirs, words):
    rows = np.arange(100)
    right = {"raw": 50, "lda": theirs, "aezoo": ours}
    outcomes = {name: {"knn": Outcome(rows, rows < count)} for name, count in right.items()}
    assert re.search(words, verdict(outcomes, None))


def test_refusals(reference, held_out):
    for data, options, words in [
        (reference.x, {}, "needs labels of at least two classes"),
        (reference, {"methods": ["umap"]}, "must be one of 'raw'"),
        (reference, {"test": reference}, "holds the same rows"),
        (reference, {"test": held_out, "folds": 3}, "not both"),
        (reference, {"test": held_out.x}, "no labels to test on"),
        (reference, {"drop": ["a"]}, "no named columns"),
        (Data(reference.x[:4], np.arange(4) % 2), {}, "no rows to hold out"),
    ]:
        with pytest.raises(ValueError, match=words):
            compare(data, **options)
