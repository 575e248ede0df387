from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import aezoo
from aezoo.training.data import Data
from aezoo.training.evaluation import evaluate, score


def test_a_reference_or_the_datas_own_training_part_is_tested_against(model, reference, held_out):
    expected = score(model, reference, held_out, quick=True)
    for found in (
        evaluate(model, (held_out.x, held_out.y), reference=reference, quick=True),
        evaluate(model, replace(reference, test=held_out), quick=True),
    ):
        assert (found.protocol, found.scores) == ("reference", expected)


def test_leave_one_out_agrees_with_scikit_learn(model, held_out):
    data = held_out.take(slice(40))
    found = evaluate(model, data, leave_one_out=True)
    codes = model.encode(data.x)
    expected = cross_val_score(KNeighborsClassifier(5), codes, data.y, cv=LeaveOneOut()).mean()
    assert found.scores["knn"]["value"] == pytest.approx(expected)
    assert "mlp" not in found.scores
    assert "the MLP are left out" in found.notes[-1]


def test_cross_validation_keeps_groups_together(model, held_out):
    groups = np.arange(40).repeat(8)
    noise = Data(held_out.x[groups], np.random.default_rng(0).integers(2, size=40)[groups], groups)
    grouped = evaluate(model, noise, quick=True)
    assert "whole groups" in grouped.description
    assert grouped.scores["knn"]["value"] < 0.7
    assert evaluate(model, noise, no_group=True, quick=True).scores["knn"]["value"] > 0.95


def test_notes_say_what_makes_the_figures_less_than_they_seem(model, reference, held_out):
    known = replace(reference, groups=np.arange(200) // 10).take(reference.y != "oak")
    test = replace(held_out, groups=17 + np.arange(90) // 10)
    notes = " ".join(evaluate(model, test, reference=known, quick=True).notes)
    assert "no rows of ['oak']" in notes
    assert "rows of 3 tested groups" in notes

    rare = replace(held_out, y=np.where(np.arange(90) < 2, "yew", held_out.y))
    assert "too small to split: 2." in evaluate(model, rare, quick=True).notes[-1]


def test_unlabeled_data_is_reconstructed(model, held_out):
    found = evaluate(model, held_out.x)
    assert (found.protocol, list(found.scores)) == ("reconstruction", ["reconstruction_error"])


def test_refusals(model, reference, held_out):
    with pytest.raises(ValueError, match="each row would find itself"):
        evaluate(model, held_out, reference=held_out.take(slice(None, None, -1)))
    with pytest.raises(ValueError, match="needs labeled rows of at least two classes"):
        evaluate(model, held_out, reference=reference.x)
    with pytest.raises(ValueError, match=r"only one class.*--reference"):
        evaluate(model, held_out.take(held_out.y == "ash"))
    with pytest.raises(ValueError, match=r"nothing to cross-validate.*--reference"):
        evaluate(model, Data(held_out.x[:4], np.array(["ash", "elm"] * 2)))
    with pytest.raises(ValueError, match="needs a trained model"):
        evaluate(aezoo.Autoencoder(), held_out)
