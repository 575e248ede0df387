"""Trains one model of each family under JAX, where TensorFlow can't be imported."""

import sys

sys.modules["tensorflow"] = None

import numpy as np  # noqa: E402

import aezoo  # noqa: E402
from aezoo import layers, losses, shifts  # noqa: E402
from aezoo.training import RefreshTargets  # noqa: E402

generator = np.random.default_rng(0)
y = np.arange(64) % 2
table = generator.normal(size=(64, 4)) + 4 * y[:, None]
images = (generator.uniform(0, 90, (64, 14, 14)) + 150 * y[:, None, None]).astype("uint8")
windows = np.sin((1 + y[:, None, None]) * np.arange(20)[:, None] + [0, 1])
neighbors = shifts.ToNeighbors() + shifts.AwayFromRivals()
noises = [layers.MaskingNoise(0.2), layers.SaltAndPepperNoise(0.1)]
sparse = {"patches": aezoo.Patches(7, 4), "sparsity": layers.KLSparsity(), "noise": noises}

JOBS = {
    "table": (aezoo.DiscriminantAutoencoder(2, seed=0), table, None),
    "images": (aezoo.DiscriminantAutoencoder(8, filters=(4, 4), seed=0), images, None),
    "windows": (
        aezoo.DiscriminantAutoencoder(2, (8,), (4,), tied=True, shift=neighbors, seed=0),
        windows,
        None,
    ),
    "sparse": (aezoo.Autoencoder(**sparse, seed=0), images, losses.Correntropy()),
    "rbm": (aezoo.RBM(4, seed=0), images, None),
    "classifier": (aezoo.Classifier(aezoo.Autoencoder(2, (8,), seed=0)), table, None),
}

for name, (model, x, loss) in JOBS.items():
    model.compile(aezoo.optimizers.CosineAdam(0.02), loss)
    refresh = [RefreshTargets(4)] * (model.shift is not None)
    checks = {"validation_data": (x[:16], y[:16])} if name == "table" else {}
    history = model.fit(x, y, 16, 8, 0, refresh, **checks).history
    assert history["loss"][-1] < history["loss"][0], name
    assert not hasattr(model, "classify") or (model.classify(x) == y).mean() > 0.9, name
    model.save(f"{name}.keras")
    np.savez(f"{name}.npz", x=x.astype("float32"), codes=model.encode(x))
