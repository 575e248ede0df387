import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn.datasets import make_moons

import aezoo
from aezoo.fitting.beliefs import Beliefs, as_beliefs
from aezoo.losses import belief_loss
from aezoo.training import FeatureExtractor, RefreshTargets

generator = np.random.default_rng(0)
Y = np.arange(1200) % 4
CODES = (generator.normal(size=(1200, 4)) + 8 * np.eye(4)[Y]).astype("float32")
WRONG = np.where(generator.random(1200) < 0.2, (Y + generator.integers(1, 4, 1200)) % 4, Y)


def test_clean_labels_stay_certain():
    beliefs = Beliefs.of(CODES, Y, 4, 0.0, seed=0)
    assert beliefs.doubt == 0
    np.testing.assert_equal(beliefs(CODES, Y), as_beliefs(Y))


def test_wrong_labels_are_counted_and_mended_but_a_tiny_class_is_kept():
    labels = np.append(WRONG[:-3], [4] * 3)
    beliefs = Beliefs.of(CODES, labels, 5, 0.0, seed=0)
    likeliest = beliefs(CODES, labels)["likely"][:, 0]
    assert beliefs.doubt == pytest.approx(0.2, abs=0.05)
    assert (likeliest == Y).mean() > 0.97 and (likeliest[-3:] == 4).all()


def test_overlap_and_classes_of_one_are_not_taken_for_wrong_labels():
    labels = (np.arange(1200) % 12 == 0).astype(int)
    codes = np.random.default_rng(1).normal(size=(1200, 4)) + 0.7 * labels[:, None]
    assert Beliefs.of(codes, labels, 2, 0.0, seed=0).doubt == 0
    likeliest = Beliefs.of(codes, labels, 2, 0.05, seed=0)(codes, labels)["likely"][:, 0]
    assert likeliest[labels == 1].mean() > 0.6
    assert Beliefs.of(CODES, np.append(Y[:-20], np.arange(4, 24)), 24, 0.0, seed=0).doubt == 0


def test_the_continuation_keeps_the_inferred_labels():
    extractor, logs = FeatureExtractor(4, epochs=12, random_state=0).fit(CODES, WRONG), {}
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, found: logs.update(found))
    extractor.continue_fit(CODES, WRONG, [watch])
    assert logs["doubt"] >= extractor.history_["doubt"][-1] > 0.1
    assert logs["prototype_loss"] < 0.7 * extractor.history_["prototype_loss"][2]


def test_one_label_a_class_spreads_along_it():
    codes, truth = make_moons(200, noise=0.03, shuffle=False, random_state=0)
    labels = np.where(np.arange(200) % 100 == 50, truth, -1)
    found = Beliefs.of(codes, labels, 2, 0.0, seed=0)(codes, labels)
    np.testing.assert_array_equal(found["likely"][:, 0], truth)


@given(st.lists(st.integers(-1, 2), min_size=2, max_size=30), st.booleans())
def test_any_labels_give_chances_that_sum_to_one_or_nothing(labels, collapsed):
    labels = np.array(labels)
    codes = CODES[: len(labels)] * (not collapsed)
    beliefs = Beliefs.of(codes, labels, 3, 0.1, seed=0)
    assert (beliefs is None) == ((labels >= 0).sum() < 2)
    if beliefs:
        totals = beliefs(codes, labels)["chances"].sum(axis=1)
        assert (np.isclose(totals, 1) | ((totals == 0) & (labels < 0))).all()


@given(st.integers(0, 99), st.floats(0, 0.5))
def test_the_loss_is_the_cross_entropy_against_the_smoothed_chances(seed, smoothing):
    generator = np.random.default_rng(seed)
    logits = generator.normal(size=(6, 5)).astype("float32")
    likely = generator.integers(0, 5, (6, 3), "int32")
    chances = generator.dirichlet([1, 1, 1], 6).astype("float32") * (np.arange(6) > 0)[:, None]
    logs = log_softmax(logits, axis=1)
    each = (1 - smoothing) * np.take_along_axis(logs, likely, 1) + smoothing * logs.mean(1)[:, None]
    found = belief_loss(likely, chances, logits, smoothing)
    np.testing.assert_allclose(found, -(chances * each).sum(axis=1), atol=1e-5)


def test_a_refresh_lowers_the_loss_of_wrong_labels_alike_for_arrays_and_streams():
    def losses(data, infer_labels):
        model = aezoo.DiscriminantAutoencoder(4, (16,), noise=None, seed=0)
        model.compile(aezoo.optimizers.CosineAdam(0.02))
        refresh = [RefreshTargets(3, infer_labels=infer_labels)]
        history = model.fit(
            *data, batch_size=50, epochs=5, shuffle=False, callbacks=refresh, verbose=0
        )
        return history.history["prototype_loss"]

    mended = losses((CODES, WRONG), True)
    assert mended[-1] < 0.5 * losses((CODES, WRONG), False)[-1]
    stream = tf.data.Dataset.from_tensor_slices((CODES, WRONG)).batch(50)
    assert losses((stream,), True) == pytest.approx(mended, rel=1e-2)


def test_unlabeled_rows_carry_few_labels_along_curved_classes():
    x, truth = make_moons(600, noise=0.04, shuffle=False, random_state=0)
    labels = np.where(np.isin(np.arange(600) % 300, (100, 150, 200)), truth, -1)
    extractor = FeatureExtractor(2, epochs=40, random_state=0).fit(x, labels)
    alone = FeatureExtractor(2, random_state=0).fit(x[labels >= 0], labels[labels >= 0])
    accuracy = [(each.model_.classify(x) == truth).mean() for each in (extractor, alone)]
    assert extractor.refreshes_[0] == 0 and accuracy[0] > accuracy[1]
