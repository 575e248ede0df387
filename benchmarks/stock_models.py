"""The zoo's networks as someone would write them in stock Keras, for `speed.py`."""

from typing import Any

import keras
from keras import layers, ops


class Sparsity(layers.Layer):
    def call(self, units: Any) -> Any:
        mean = ops.clip(ops.mean(ops.reshape(units, (-1, units.shape[-1])), 0), 1e-6, 1 - 1e-6)
        self.add_loss(1e-4 * ops.sum(0.1 * ops.log(0.1 / mean) + 0.9 * ops.log(0.9 / (1 - mean))))
        return units


class SparseAutoencoder(keras.Model):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.hidden = layers.Dense(units, "sigmoid", kernel_regularizer=keras.regularizers.L2(5e-7))
        self.sparsity = Sparsity()
        self.bias = self.add_weight((inputs,), "zeros")

    def call(self, x: Any) -> Any:
        code = self.sparsity(self.hidden(x))
        return ops.sigmoid(ops.matmul(code, ops.transpose(self.hidden.kernel)) + self.bias)


class RBM(keras.Model):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.kernel = self.add_weight((inputs, units), "glorot_uniform")
        self.hidden_bias = self.add_weight((units,), "zeros")
        self.visible_bias = self.add_weight((inputs,), "zeros")
        self.seeds = keras.random.SeedGenerator()

    def call(self, visible: Any) -> Any:
        return ops.sigmoid(visible @ self.kernel + self.hidden_bias)

    def train_step(self, data: Any) -> dict[str, Any]:
        visible = data[0]
        hidden = self(visible)
        states = ops.cast(
            keras.random.uniform(ops.shape(hidden), seed=self.seeds) < hidden, "float32"
        )
        rebuilt = ops.sigmoid(states @ ops.transpose(self.kernel) + self.visible_bias)
        again, rows = self(rebuilt), ops.cast(ops.shape(visible)[0], "float32")
        gradients = [
            (ops.transpose(rebuilt) @ again - ops.transpose(visible) @ hidden) / rows,
            ops.mean(again - hidden, axis=0),
            ops.mean(rebuilt - visible, axis=0),
        ]
        self.optimizer.apply(gradients, [self.kernel, self.hidden_bias, self.visible_bias])
        return {"loss": ops.mean(ops.square(rebuilt - visible))}


def convolutional(stride: int, pool: int) -> keras.Model:
    """For 28 × 28 images, with 49 kernels of 7 × 7."""
    decay = {"kernel_regularizer": keras.regularizers.L2(5e-7)}
    reach, step = 7 + (pool - 1) * stride, pool * stride
    margin = ((0, (reach - 28) % step),) * 2
    return keras.Sequential(
        [
            layers.Reshape((28, 28, 1)),
            *[layers.ZeroPadding2D(margin)] * (pool > 1),
            layers.Conv2D(49, 7, stride, activation="sigmoid", **decay),
            *[layers.MaxPooling2D(pool)] * (pool > 1),
            Sparsity(),
            layers.Conv2DTranspose(1, reach, step, activation="sigmoid", **decay),
            *[layers.Cropping2D(margin)] * (pool > 1),
            layers.Flatten(),
        ]
    )


def correntropy(y_true: Any, y_pred: Any) -> Any:
    return -ops.mean(ops.exp(-ops.square(y_true - y_pred) / (2 * 0.3**2)), axis=-1)


def dense(*widths: int, last: str = "sigmoid", frozen: int = 0) -> keras.Model:
    """Sigmoid layers but for the last. The first `frozen` ones don't train."""
    activations = ["sigmoid"] * (len(widths) - 1) + [last]
    pairs = enumerate(zip(widths, activations, strict=True))
    return keras.Sequential([layers.Dense(*pair, trainable=at >= frozen) for at, pair in pairs])


def denoising(hidden: int) -> keras.Model:
    return keras.Sequential([layers.Dropout(0.2), *dense(hidden, 784).layers])


class Discriminant(keras.Model):
    """aezoo's default network for images of 28 × 28, or for a table of `columns`.

    It takes the labels as `y`.
    """

    def __init__(self, columns: int | None = None) -> None:
        super().__init__()

        def normalized(layer: layers.Layer) -> list[layers.Layer]:
            return [layer, layers.BatchNormalization(), layers.ReLU()]

        if columns:
            stack = [layers.GaussianNoise(0.12)]
            stack += [
                part for _ in range(5) for part in normalized(layers.Dense(192, use_bias=False))
            ]
        else:
            stack = [
                layers.Reshape((28, 28, 1)),
                layers.RandomTranslation(1 / 28, 1 / 28, "nearest", "nearest"),
                layers.Conv2D(32, 3, 2, "same", activation="relu"),
                *normalized(layers.Conv2D(64, 3, 2, "same", use_bias=False)),
                layers.Flatten(),
                *normalized(layers.Dense(256, use_bias=False)),
            ]
        self.encoder = keras.Sequential([*stack, layers.Dense(32)])
        back = [layers.Dense(128 if columns else 256, "relu"), layers.Dense(columns or 784)]
        self.decoder = keras.Sequential(back)
        self.points = self.add_weight((26, 32), "random_normal")
        self.centers = self.add_weight((26, columns or 784), "random_uniform", trainable=False)

    def call(self, x: Any) -> Any:
        code = self.encoder(x)
        return code, self.decoder(code)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, *args: Any, **kwargs: Any) -> Any:
        code, rebuilt = y_pred
        logits = -10 * ops.log1p(ops.sum(ops.square(code[:, None] - self.points), 2) / 20)
        target = (x + ops.take(self.centers, y, axis=0)) / 2
        classes = keras.losses.categorical_crossentropy(ops.one_hot(y, 26), logits, True, 0.05)
        return ops.mean(ops.square(rebuilt - target)) + ops.mean(classes)
