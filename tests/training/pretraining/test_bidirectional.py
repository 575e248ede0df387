import keras
import numpy as np
import pytest
from keras import layers
from sklearn.datasets import load_digits

import aezoo
from aezoo.training import pretrain_bidirectional, pretrain_dbn, pretrain_forward

X, Y = load_digits(return_X_y=True)
X, Y = X[::3].astype("float32"), Y[::3]


def stack(*widths, last="softmax", activation="sigmoid"):
    hidden = [layers.Dense(width, activation) for width in widths[:-1]]
    return keras.Sequential([*hidden, layers.Dense(widths[-1], last)])


@pytest.mark.parametrize(("depth", "stages"), [(0, 1), (1, 1), (2, 2), (5, 5)])
def test_any_depth_classifies_before_any_fine_tuning(depth, stages):
    model = stack(*[32] * depth, 10)
    assert len(pretrain_bidirectional(model, X[::2], np.eye(10)[Y[::2]], seed=0)) == stages
    assert (np.argmax(model(X[1::2]), axis=1) == Y[1::2]).mean() > 0.8


def test_each_end_learns_from_its_own_side_alone():
    def weights(x, y):
        model = stack(8, 8, 8, 10)
        pretrain_bidirectional(model, x, y, epochs=1, seed=3)
        return [layer.kernel.numpy() for layer in model.layers]

    plain = weights(X, Y)
    for changed, kept in ((weights(X, Y[::-1]), 0), (weights(X[::-1], Y), 3)):
        same = [np.array_equal(*pair) for pair in zip(plain, changed, strict=True)]
        assert same == [index == kept for index in range(4)]


def test_binary_codes_through_a_functional_model_with_layers_between():
    codes = (Y[:, None] >> np.arange(4)) & 1
    values = image = keras.Input((8, 8))
    inner = keras.Sequential([layers.Dense(32, use_bias=False), layers.LeakyReLU(0.2)])
    for layer in [
        *(layers.Rescaling(1 / 16), layers.Flatten(), inner, layers.Dropout(0.1)),
        *(layers.Dense(32, "tanh"), layers.Dense(16, "relu")),
        *(layers.Dense(4), layers.Activation("sigmoid")),
    ]:
        values = layer(values)
    model = keras.Model(image, values)
    pretrain_bidirectional(model, X.reshape(-1, 8, 8), codes, seed=0)
    assert (np.round(model(X.reshape(-1, 8, 8))) == codes).all(axis=1).mean() > 0.8


def test_real_targets_in_any_units():
    x = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    targets = np.stack([5000 + 300 * np.sin(2 * x[:, 0]), 1e-3 * x.prod(axis=1)], axis=1)
    model = stack(24, 24, 24, 2, last=None, activation="tanh")
    pretrain_bidirectional(model, 40 * x + 100, targets, seed=0)
    assert (np.std(model(40 * x + 100) - targets, axis=0) < 0.3 * targets.std(axis=0)).all()


@pytest.mark.parametrize("pretrain", [pretrain_bidirectional, pretrain_forward, pretrain_dbn])
def test_a_classifier_of_the_zoo_with_some_labels_missing(pretrain):
    sigmoids = dict.fromkeys(["activation", "code_activation", "output_activation"], "sigmoid")
    model = aezoo.Classifier(aezoo.Autoencoder(40, (60,), seed=0, **sigmoids))
    names = np.array(list("abcdefghij"), object)[Y]
    pretrain(model, X, np.where(np.arange(599) % 2, names, None), seed=0)
    assert (model.classify(X[::2]) == names[::2]).mean() > 0.75


def test_five_sigmoid_layers_reach_90_percent_on_orl_within_40_epochs(public_data):
    with np.load(public_data / "orl_faces.npz") as faces:
        x = faces["x"].reshape(400, 28, 4, 23, 4).mean(axis=(2, 4)).reshape(400, -1) / 255
        y = np.unique(faces["y"], return_inverse=True)[1]
    known = np.arange(400) % 10 < 5
    keras.utils.set_random_seed(0)
    model = stack(200, 150, 100, 80, 60, 40)
    pretrain_bidirectional(model, x[known], y[known])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    others = {"validation_data": (x[~known], y[~known]), "validation_batch_size": 200}
    history = model.fit(x[known], y[known], epochs=40, verbose=0, **others).history
    assert round(max(history["val_accuracy"]), 3) >= 0.9


class Residual(keras.Model):
    def __init__(self):
        super().__init__()
        self.first, self.last = layers.Dense(64), layers.Dense(10)

    def call(self, x):
        return self.last(x + self.first(x))


def between(layer):
    return keras.Sequential([layers.Dense(8), layer, layers.Dense(10)])


@pytest.mark.parametrize(
    ("make", "x", "targets", "message"),
    [
        (lambda: between(layers.BatchNormalization(name="bn")), X, Y, r"'bn' \(BatchNormalization"),
        (lambda: between(layers.Dense(8, trainable=False, name="old")), X, Y, "'old'.* frozen"),
        (Residual, X, Y, "does not compute its layers one after the other"),
        (lambda: stack(4, 10), X.reshape(-1, 8, 8), Y, "flatten images"),
        (lambda: stack(4, 10), X, Y[:5], "one row for each of the 599"),
        (lambda: stack(4, 10), X, Y.astype(str), "must be numbers"),
        (lambda: stack(4, 10), X, Y + 1, "has 10 units"),
        (lambda: stack(4, 1, last="sigmoid"), X, Y, "run from 0 to 9"),
        (lambda: stack(4, 10), np.where(X == 16, np.nan, X), Y, "is nan"),
        (aezoo.Autoencoder, X, Y, "there is `pretrain_greedy`"),
    ],
)
def test_refusals(make, x, targets, message):
    with pytest.raises(ValueError, match=message):
        pretrain_bidirectional(make(), x, targets)


def test_an_interruption_leaves_the_weights_as_they_were():
    model, begun = stack(8, 8, 8, 10), []
    model.build(X.shape)
    before = model.get_weights()

    def interrupt(logs):
        begun.append(None)
        if len(begun) == 2:
            raise KeyboardInterrupt

    callback = keras.callbacks.LambdaCallback(on_train_begin=interrupt)
    with pytest.raises(KeyboardInterrupt):
        pretrain_bidirectional(model, X, Y, epochs=1, callbacks=[callback])
    assert all(map(np.array_equal, before, model.get_weights()))
