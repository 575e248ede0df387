import pytest
from sklearn.datasets import load_digits

from aezoo import Autoencoder
from aezoo.training import pretrain_dbn, pretrain_deepening, pretrain_greedy

DIGITS = load_digits()
X, Y = DIGITS.images[:500].astype("uint8"), DIGITS.target[:500]
SIGMOIDS = dict.fromkeys(["activation", "code_activation", "output_activation"], "sigmoid")
MIXED = ["sparse", {"kind": "denoising", "weight_decay": 1e-6}, "discriminant"]


def unexplained(model):
    return model.novelty(X).score.mean() / model.scaling.variance.numpy()


@pytest.mark.parametrize(
    ("pretrain", "arguments", "options", "stages"),
    [
        (pretrain_greedy, SIGMOIDS, {"stages": MIXED}, 3),
        (pretrain_greedy, {"tied": True}, {}, 3),
        (pretrain_dbn, SIGMOIDS, {}, 3),
        (pretrain_dbn, {**SIGMOIDS, "output_activation": None, "input_kind": "sequence"}, {}, 3),
        (pretrain_deepening, SIGMOIDS, {}, 4),
    ],
)
def test_a_deep_network_reconstructs_before_any_fine_tuning(pretrain, arguments, options, stages):
    model = Autoencoder(24, (48, 32), seed=0, **arguments)
    model.adapt(X)
    assert unexplained(model) > 1
    assert len(pretrain(model, X, Y, epochs=60, learning_rate=0.02, **options)) == stages
    assert unexplained(model) < 0.75


@pytest.mark.parametrize(
    ("model", "stages", "message"),
    [
        (Autoencoder(4, (8,)), "rbm", "needs sigmoid units, but layer 'dense.*relu"),
        (Autoencoder(4, (8,)), ["plain"], "each of the 2 layers"),
        (Autoencoder(4, (8,)), "contractive", "must be one of"),
        (Autoencoder(4, (8,)), "discriminant", "needs labels"),
        (Autoencoder(4, (8,)), {"nois": None}, "nois"),
        (Autoencoder(4), "plain", r"\(Conv2D\)"),
    ],
)
def test_refusals(model, stages, message):
    with pytest.raises(ValueError, match=message):
        pretrain_greedy(model, X, stages=stages)
