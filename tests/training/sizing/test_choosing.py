"""Growing, pruning and the search, each through real training."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest

import aezoo
from aezoo.export import export_tflite
from aezoo.training import fit_levenberg_marquardt
from aezoo.training.sizing import (
    Sizes,
    Sizing,
    Trial,
    genetic,
    grow,
    keep_zeros,
    networks,
    prune,
    search_sizes,
)


def scripted(*errors):
    """Options that skip the training, and give each trial in turn one of these errors."""
    left = iter(errors)
    return {"fit": lambda *_: None, "error": lambda model, x, y: np.full(len(x), next(left))}


def test_an_mlp_grows_until_it_follows_the_curve(curve):
    model = aezoo.MLP([1], "tanh", seed=0)
    options = {"fit": fit_levenberg_marquardt, "epochs": 30, "verbose": 0}
    found = grow(model, *curve[0], validation_data=curve[1], factor=3, rounds=2, **options)
    assert [trial.sizes.hidden_units for trial in found.trials] == [(1,), (3,), (9,)]
    assert found.trials[0].error > 0.2 and found.chosen.error < 0.02 and not model.built
    errors = np.square(found.model.encode(curve[1][0])[:, 0] - curve[1][1])
    assert found.chosen.standard_error == pytest.approx(errors.std(ddof=1) / 10, rel=1e-3)


def test_growth_waits_as_told_and_ends_at_a_divergence(curve, network):
    model, data = network(2), {"x": curve[0][0], "y": curve[0][1], "validation_data": curve[1]}
    found = grow(model, **data, **scripted(5, 6, 4, 4, 7, 1))
    assert [trial.sizes.hidden_units[0] for trial in found.trials] == [2, 3, 5, 8, 12]
    assert found.chosen is found.trials[2]
    found = grow(model, **data, **scripted(5, np.nan, 1))
    assert [trial.diverged for trial in found.trials] == [False, True]
    assert found.chosen is found.trials[0] and len(found.plot().axes) == 1
    with pytest.raises(aezoo.DivergenceError):
        grow(model, **data, **scripted(np.nan))


def test_pruning_stops_at_the_first_step_that_costs_too_much(curve, network):
    options = {"validation_data": curve[1], "tolerance": 0.1, **scripted(1, 1.05, 1.08, 1.2, 1)}
    found = prune(network(40, 20), *curve[0], **options)
    assert [trial.weights for trial in found.trials] == [860, 419, 199, 97]
    assert found.chosen is found.trials[2]


def test_a_sequential_keeps_its_zeros_and_the_original_stays(curve, network, tmp_path):
    model = network(12, 12)

    def unregistered(truth, found):
        return keras.ops.abs(truth - found)

    model.compile(model.optimizer, unregistered)
    before = model.get_weights()
    stop = keras.callbacks.EarlyStopping(patience=9)
    options = {"by": "weights", "amounts": [0.5], "epochs": 2, "callbacks": [stop]}
    given, pruned = prune(model, *curve[0], validation_data=curve[1], **options).trials
    assert (given.weights, pruned.weights) == (
        168,
        84,
    ) and pruned.model.optimizer.iterations.numpy()
    assert pruned.error == pytest.approx(pruned.model.history.history["val_loss"][-1], rel=1e-4)
    assert all(map(np.array_equal, before, model.get_weights()))
    assert stop.best is None and not model.optimizer.iterations.numpy()
    pruned.model.save(tmp_path / "pruned.keras")
    pruned.model.fit(*curve[0], verbose=0)
    assert networks.count_weights(pruned.model) == 168


@pytest.fixture(scope="module")
def encoder(blobs):
    model = aezoo.DiscriminantAutoencoder(2, (96, 96), decoder_units=(), normalize=True, seed=0)
    model.compile(aezoo.optimizers.CosineAdam(0.02))
    model.fit(*blobs[0], epochs=5, verbose=0)
    return model


def test_masks_reach_no_trace_that_models_share(blobs, encoder):
    """Before, between and after the masked steps come models with the very same config."""
    options = {"by": "weights", "amounts": [0.5, 0.75], "epochs": 1, "tolerance": 1}
    found = prune(encoder, *blobs[0], validation_data=blobs[1], **options)
    assert [trial.weights for trial in found.trials] == [9984, 4992, 2496]
    assert found.measure == "5-NN error rate" and found.chosen.error < 0.1
    found.model.fit(*blobs[0], verbose=0)
    assert networks.count_weights(found.model) > 9000


def test_masks_are_not_saved_and_are_lifted_after_a_failure(encoder, tmp_path):
    with pytest.raises(KeyError), keep_zeros(encoder):
        encoder.save(tmp_path / "masked.keras")
        raise KeyError
    for model in (encoder, keras.saving.load_model(tmp_path / "masked.keras")):
        assert not any(weight.constraint for weight in model.weights)


def test_pruned_units_are_gone_from_the_export(blobs, encoder, tmp_path):
    found = prune(encoder, *blobs[0], validation_data=blobs[1], amounts=0.75, epochs=2)
    sizes = []
    for trial in found.trials:
        export_tflite(trial.model, tmp_path / f"{trial.method}.tflite")
        sizes.append((tmp_path / f"{trial.method}.tflite").stat().st_size)
    assert sizes[1] < 0.4 * sizes[0] and found.trials[1].error < 0.1


def test_the_search_trains_new_networks_and_none_twice(curve, network):
    options = {"scales": [1 / 16, 1], "depths": [2], "fit": fit_levenberg_marquardt, "epochs": 15}
    found = search_sizes(network(8), *curve[0], validation_data=curve[1], verbose=0, **options)
    assert [trial.sizes.hidden_units for trial in found.trials] == [(8, 8), (1, 1)]
    assert found.chosen is found.trials[0] and found.chosen.error < found.trials[1].error / 2


def test_the_search_breeds_from_the_good_networks():
    own, good = Sizes((32,), (64,) * 4, 32), []
    pool = genetic.gene_pool(own, genetic.SCALES, None, [2, 4, 8, 16, 32])
    for seed in range(3):
        tried = []

        def attempt(sizes, tried=tried):
            weights = sizes.filters[0] * sum(sizes.hidden_units)
            poor = sizes.code_dim < 8 or sizes.filters[0] < 32 or sizes.hidden_units[0] < 45
            tried.append(Trial("anew", sizes, weights, 0.1 + poor, 0.01, None))
            return tried[-1]

        experiment = SimpleNamespace(seed=seed, sizing=Sizing(tried, "error"))
        genetic.evolve(experiment, own, pool, attempt, 30)
        assert len({trial.sizes for trial in tried}) == 30 and tried[0].sizes == own
        assert experiment.sizing.chosen.sizes.code_dim == 8
        good += map(experiment.sizing.admits, tried[6:])
    assert np.mean(good) > 0.2  # of sizes drawn at random, 0.056 are good


def test_groups_widen_the_standard_error_and_unlabeled_rows_dont_count(blobs, encoder):
    x, y = blobs[1][0], np.where(np.arange(100) < 20, -1, blobs[1][1])
    errors = np.repeat([9, 0, 1, 0, 1], 20)
    options = {"fit": lambda *_: None, "error": lambda *_: errors, "amounts": [0.5]}
    found = prune(
        encoder, *blobs[0], validation_data=(x, y), groups=np.arange(100) // 20, **options
    )
    assert (found.best.error, found.best.standard_error) == pytest.approx((0.5, 12**-0.5))


def moving_every_weight(model, x, y):
    model.set_weights([weight + 1 for weight in model.get_weights()])


@pytest.mark.parametrize(
    ("method", "hidden", "options", "message"),
    [
        (grow, [2], {"factor": 1}, "`factor` must be above 1"),
        (grow, [], {}, "no hidden layer"),
        (grow, [2], {"code": True}, "`code` is for autoencoders"),
        (grow, [2], {"validation_data": None}, r"`validation_data` must be `\(x, y\)`"),
        (grow, [2], {"validation_data": ([[0]], [0])}, "at least 2 validation rows"),
        (grow, [2], {"groups": [1, 2]}, "each of the 100 validation rows. Received 2"),
        (prune, [2], {"amounts": [0.5, 1]}, "above 0 and below 1"),
        (prune, [2], {"error": lambda *_: 0.5}, "one value for each of the 100"),
        (prune, [2], {**scripted(1, 1), "by": "weights", "fit": moving_every_weight}, "from 0"),
        (search_sizes, [2], {"scales": [0]}, "`scales` must be a list of numbers above 0"),
        (search_sizes, [2], {"depths": []}, "`depths` is empty"),
    ],
)
def test_bad_arguments(curve, network, method, hidden, options, message):
    with pytest.raises(ValueError, match=message):
        method(network(*hidden), *curve[0], **{"validation_data": curve[1], **options})
