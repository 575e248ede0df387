import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import aezoo
from aezoo.training.data import Data
from aezoo.training.evaluation import METRICS, score, score_rows


def test_the_figures_agree_with_independent_ones(model, reference, held_out):
    known, codes = model.encode(reference.x), model.encode(held_out.x)
    voted = KNeighborsClassifier(5).fit(known, reference.y).predict(codes)
    nearest = np.linalg.norm(codes[:, None] - known, axis=2).argmin(axis=1)
    errors = (model.decode(codes) - held_out.x) / reference.x.std(axis=0)
    expected = {
        "knn": np.mean(voted == held_out.y),
        "centroid": NearestCentroid().fit(known, reference.y).score(codes, held_out.y),
        "balanced_accuracy": balanced_accuracy_score(held_out.y, voted),
        "precision_at_1": np.mean(reference.y[nearest] == held_out.y),
        "reconstruction_error": np.square(errors).mean(),
    }
    scores = score(model, reference, held_out, quick=True)
    assert set(scores) == {*expected, "map_at_r"}
    assert {name: scores[name]["value"] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores


def test_the_slow_classifiers_learn_and_leave_the_model_as_it_was(model, reference, held_out):
    weights = model.get_weights()
    scores = score(model, reference, held_out)
    assert list(scores) == list(METRICS)
    assert min(scores["linear"]["value"], scores["mlp"]["value"]) > 0.7
    for before, after in zip(weights, model.get_weights(), strict=True):
        np.testing.assert_array_equal(before, after)


def test_groups_widen_the_intervals(model, reference, held_out):
    repeated = held_out.take(np.arange(30).repeat(10))
    by_row = score(model, reference, repeated, quick=True)
    grouped = replace(repeated, groups=np.arange(30).repeat(10))
    for name, figure in score(model, reference, grouped, quick=True).items():
        assert (figure["value"], figure["units"]) == (by_row[name]["value"], 30)
        assert figure["high"] - figure["low"] > 2 * (by_row[name]["high"] - by_row[name]["low"])


def test_unlabeled_rows_are_only_reconstructed(model, reference, held_out):
    def blank(data):
        return replace(data, y=np.where(np.arange(len(data)) < 20, None, data.y))

    found = score(model, blank(reference), blank(held_out), quick=True)
    rest = slice(20, None)
    expected = score(model, reference.take(rest), held_out.take(rest), quick=True)
    assert found.pop("reconstruction_error")["rows"] == len(held_out)
    assert found == {name: expected[name] for name in found}


def test_a_class_that_the_reference_lacks_counts_as_errors(model, reference, held_out):
    known = reference.take(reference.y != "oak")
    found = score(model, known, held_out, quick=True)
    rest = score(model, known, held_out.take(held_out.y != "oak"), quick=True)
    assert found["knn"]["value"] == pytest.approx(rest["knn"]["value"] * rest["knn"]["rows"] / 90)
    assert found["map_at_r"] == rest["map_at_r"]


def test_tiny_and_empty_sets(model, reference, held_out):
    pair = reference.take([np.argmax(reference.y == name) for name in ("ash", "elm")])
    scores = score(model, pair, held_out.take([0]), quick=True)
    assert score_rows(scores)[0][2:] == ("unknown", "1 row")
    assert score(model, reference, held_out.take(slice(0))) == {}


def test_without_labels_there_is_only_the_reconstruction_error(reference, held_out):
    plain = aezoo.Autoencoder(2, hidden_units=(), seed=0)
    plain.adapt(reference.x)
    assert list(score(plain, Data(reference.x), Data(held_out.x))) == ["reconstruction_error"]
    assert "knn" in score(plain, reference, held_out, quick=True)


def test_quick_samples_large_sets(model, reference, held_out):
    scores = score(model, reference, held_out.take(np.arange(12_000) % 90), quick=True)
    assert (scores["knn"]["rows"], scores["map_at_r"]["rows"]) == (10_000, 2_000)
