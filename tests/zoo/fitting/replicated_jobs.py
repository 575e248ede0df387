"""Small jobs that must come out the same under any strategy. Run as: replicated_jobs.py KIND

Each process leaves what it found in found.npz, in its working folder.
"""

import random
import sys

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

import aezoo
from aezoo.export import export_saved_model, export_tflite
from aezoo.fitting import survey
from aezoo.training import FeatureExtractor, RefreshTargets

generator = np.random.default_rng(0)
Y = np.sort(np.arange(97) % 3)  # with batches of 16, the last leaves one replica without a row
X = (generator.normal(size=(97, 6)) + 2 * Y[:, None]).astype("float32")


def exact(strategy, *data, **fit):
    """No noise and no batch statistics. Plain SGD would show a gradient of the wrong size."""
    with strategy.scope():
        model = aezoo.DiscriminantAutoencoder(3, (8,), noise=None, weight_decay=1e-3, seed=0)
        model.compile(keras.optimizers.SGD(0.05), metrics=["mae"])
    callbacks = [RefreshTargets(2), *fit.pop("callbacks", [])]
    with strategy.scope():  # where a checkpoint must not make the chief act alone
        history = model.fit(*data, batch_size=16, epochs=4, verbose=0, callbacks=callbacks, **fit)
    return model, np.append(model.encode(X), list(history.history.values()))


def same_as_alone(strategy):
    found = {}
    writers = [keras.callbacks.ModelCheckpoint("best.keras"), keras.callbacks.CSVLogger("log.csv")]
    writers.append(keras.callbacks.BackupAndRestore("backup"))
    options = {"validation_data": (X[::9], Y[::9]), "class_weight": {0: 2}, "callbacks": writers}
    model, found["arrays"] = exact(strategy, X, Y, **options)
    found["answers"] = np.append(model.predict(X, verbose=0), model.evaluate(X, Y, verbose=0))
    stream = tf.data.Dataset.from_tensor_slices((X, Y)).batch(16)
    found["stream"] = exact(strategy, stream)[1]
    return found


def own_shards(strategy, index):
    """Workers that each see other classes, in unequal numbers of batches."""
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    rows = (Y == 2) == bool(index)
    names = np.array(["ash", "elm", "oak"])[Y]
    stream = tf.data.Dataset.from_tensor_slices((X[rows], names[rows])).shuffle(97, 0).batch(8)
    with strategy.scope():
        model = aezoo.DiscriminantAutoencoder(3, (32,))
        model.compile(aezoo.optimizers.CosineAdam(0.03))
    model.fit(stream.with_options(options), epochs=8, verbose=0, callbacks=[RefreshTargets(3)])
    assert model.optimizer.iterations.numpy() == 8 * 9
    assert (model.classify(X) == names).mean() > 0.9
    return model.encode(X)


def uneven_arrays(strategy, index):
    """The worker that idles for most of the epoch must not spoil the running statistics."""
    rows = np.random.default_rng(index).integers(len(X), size=(2000, 64)[index])
    with strategy.scope():
        model = aezoo.Autoencoder(2, (8,), normalize=True, noise=None, seed=0)
        model.compile(keras.optimizers.SGD(0.0))
    model.fit(X[rows], batch_size=64, verbose=0)
    dense, normalization = model.encoder_network.layers[:2]
    spread = np.var(dense(model.scaling(X)), axis=0)
    np.testing.assert_allclose(normalization.variance.numpy(), spread, rtol=0.2)


def rare_category(strategy):
    table = pd.DataFrame({"size": X[:, 0], "shade": ["pale"] * 13 + ["red", "tan"] * 42})
    with strategy.scope():
        model = aezoo.Autoencoder(2, ())
    model.adapt(table)
    assert len(model.schema.columns) == 2


def defaults(strategy, preset):
    """More rows than the sample holds, so that each worker reads only its own."""
    with strategy.scope():
        model = FeatureExtractor(3, epochs=30, preset=preset, random_state=0).fit(X, Y).model_
    assert (model.classify(X) == Y).mean() > 0.9
    with strategy.scope():
        sparse = aezoo.Autoencoder(4, (), sparsity=aezoo.layers.KLSparsity(), seed=0)
        sparse.compile(loss=aezoo.losses.Correntropy())
    history = sparse.fit(X[:49], batch_size=16, epochs=2, verbose=0).history
    assert np.isfinite(list(history.values())).all()
    return model


if __name__ == "__main__":
    if sys.argv[1] == "devices":
        devices = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices()[0], devices)
        strategy, index = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), 0
    else:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        index = strategy.cluster_resolver.task_id
    random.seed(index)  # unseeded models differ between the workers, but not between runs
    found = same_as_alone(strategy)
    survey.SAMPLE_ROWS = 64
    if sys.argv[1] == "workers":
        found["shards"] = own_shards(strategy, index)
        uneven_arrays(strategy, index)
        rare_category(strategy)
    # Only workers could disagree on the default layers. Devices trace each layer twice.
    shallow = {"model": {"hidden_units": [32], "decoder_units": [], "normalize": True}}
    model = defaults(strategy, shallow if sys.argv[1] == "devices" else None)
    np.savez("found.npz", defaults=model.encode(X), **found)
    if index == 0:
        model.save("model.keras")
    if sys.argv[1] == "devices":  # the test of the command line exports from workers
        export_saved_model(model, "serving")
        export_tflite(model, "encoder.tflite")
    with strategy.scope():
        tf.Variable(0)  # all workers take part in this, so none leaves before the chief is done
