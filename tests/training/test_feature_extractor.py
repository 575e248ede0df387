import pickle
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import aezoo
from aezoo.training import FeatureExtractor

FRAME, Y = load_wine(return_X_y=True, as_frame=True)
X = FRAME.to_numpy()


@parametrize_with_checks([FeatureExtractor(code_dim=2, epochs=1)])
def test_scikit_learns_checks(estimator, check):
    # Only the checks that compare a row's codes between batches depend on the layers.
    if "invariance" not in check.func.__name__:
        estimator = clone(estimator).set_params(preset={"model": {"hidden_units": []}})
    check(estimator)


def test_a_grid_search_in_two_processes_finds_codes_that_classify():
    pipeline = make_pipeline(FeatureExtractor(epochs=20, random_state=0), KNeighborsClassifier())
    search = GridSearchCV(
        pipeline, {"featureextractor__code_dim": [2, 3]}, cv=2, n_jobs=2, refit=False
    )
    assert search.fit(X, Y).cv_results_["mean_test_score"].min() > 0.9


def test_frames_in_and_frames_out():
    frame = FRAME.assign(cellar=np.resize(["north", "south"], len(Y))).set_axis(Y.index + 500)
    extractor = FeatureExtractor(4, epochs=30, random_state=0).set_output(transform="pandas")
    codes = extractor.fit_transform(frame, Y.map({0: "a", 1: "b", 2: "c"}))
    assert list(codes) == ["code_0", "code_1", "code_2", "code_3"]
    assert codes.index.equals(frame.index)
    twin = pickle.loads(pickle.dumps(extractor))
    assert twin.transform(frame[frame.columns[::-1]].rename(columns=str.upper)).equals(codes)
    rebuilt = twin.inverse_transform(codes)
    assert list(rebuilt) == list(frame) and set(rebuilt["cellar"]) <= {"north", "south"}
    assert np.corrcoef(rebuilt["proline"], frame["proline"])[0, 1] > 0.7


def test_it_is_reproducible_and_leaves_global_random_state_alone(shallow):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))

    before = states()
    extractors = [
        FeatureExtractor(2, epochs=2, preset=shallow, random_state=s) for s in (3, 3, None)
    ]
    codes = [extractor.fit_transform(X, Y) for extractor in extractors]
    assert states() == before
    assert np.array_equal(codes[0], codes[1]) and not np.allclose(codes[0], codes[2])


def test_images_keep_their_shape_and_need_no_labels():
    images = np.random.default_rng(0).integers(0, 256, (20, 9, 9), dtype="uint8")
    extractor = FeatureExtractor(3, epochs=1).fit(images)
    assert type(extractor.model_) is aezoo.Autoencoder and extractor.model_.kind == "image"
    assert extractor.inverse_transform(extractor.transform(images)).shape == images.shape


@pytest.mark.parametrize("by_name", [False, True])
def test_groups_keep_repeated_measures_out_of_the_validation_rows(by_name):
    """Labels are random per subject, so only a leak can make validation look easy."""
    generator = np.random.default_rng(0)
    subjects = np.repeat(np.arange(30), 8)
    x = generator.normal(size=(30, 10))[subjects] + 0.01 * generator.normal(size=(240, 10))
    y = subjects % 2
    extractor = FeatureExtractor(4, epochs=20, validation_fraction=0.3, random_state=0)
    if by_name:
        extractor.fit(pd.DataFrame(x).add_prefix("m").assign(subject_id=subjects), y)
    else:
        extractor.fit(x, y, groups=subjects)
    history = extractor.history_
    assert history["val_prototype_loss"][-1] > 2 * history["prototype_loss"][-1]
    assert extractor.model_.optimizer.iterations.numpy() > 20 * 6  # it went on with all rows
