"""JAX, XLA and half precision, on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import aezoo
from aezoo import layers, losses
from aezoo.export import export_saved_model, export_tflite
from aezoo.training import RefreshTargets

generator = np.random.default_rng(0)
Y = np.arange(64) % 2
TABLE = generator.normal(size=(64, 4)) + 4 * Y[:, None]
IMAGES = (generator.uniform(0, 90, (64, 14, 14)) + 150 * Y[:, None, None]).astype("uint8")


def test_every_family_trains_under_jax_and_then_exports_here(tmp_path):
    script, environment = Path(__file__).with_name("under_jax.py"), {"KERAS_BACKEND": "jax"}
    subprocess.run([sys.executable, script], cwd=tmp_path, env=os.environ | environment, check=True)
    files = sorted(tmp_path.glob("*.keras"))
    assert len(files) == 6
    for file in files:
        model, saved = keras.saving.load_model(file), dict(np.load(file.with_suffix(".npz")))
        np.testing.assert_allclose(model.encode(saved["x"]), saved["codes"], atol=1e-4)
        if file.stem in ("table", "images"):
            export_saved_model(model, tmp_path / file.stem)
            export = export_tflite(model, file.with_suffix(".tflite"))
            lite = Interpreter(str(export.path)).get_signature_runner()
            np.testing.assert_allclose(lite(features=saved["x"])["code"], saved["codes"], atol=1e-4)


@pytest.mark.parametrize("x", [TABLE, IMAGES], ids=["table", "images"])
def test_the_default_step_compiles_with_xla(x):
    model = aezoo.DiscriminantAutoencoder(8, (8,), (4, 4) * (x.ndim > 2), normalize=True, seed=0)
    model.compile(aezoo.optimizers.CosineAdam(0.03), jit_compile=True)
    model.fit(x, Y, 16, 8, verbose=0)
    assert model.jit_compile and (model.classify(x) == Y).mean() > 0.9


@pytest.fixture(params=["mixed_float16", "mixed_bfloat16"])
def half(request):
    keras.config.set_dtype_policy(request.param)
    yield request.param.removeprefix("mixed_")
    keras.config.set_dtype_policy("float32")


@pytest.mark.parametrize("x", [TABLE, IMAGES], ids=["table", "images"])
def test_all_the_terms_train_in_half_precision(half, x, tmp_path):
    sizes = {"filters": (4,) * (x.ndim > 2), "normalize": True, "weight_decay": 1e-4}
    model = aezoo.DiscriminantAutoencoder(8, (8,), **sizes, sparsity=layers.KLSparsity(), seed=0)
    model.compile(aezoo.optimizers.CosineAdam(0.05), losses.Correntropy())
    history = model.fit(x, Y, 16, 12, 0, [RefreshTargets(6)]).history
    assert model.encoder_network.layers[-1].compute_dtype == half
    assert np.isfinite(list(history.values())).all() and (model.classify(x) == Y).mean() > 0.9
    if half == "float16":
        export_tflite(model, tmp_path / "encoder.tflite")


def test_correntropy_and_sparsity_hold_at_the_edges_of_half_precision(half):
    import tensorflow as tf

    units = tf.cast([[0.0, 1.0, 1e-7]] * 70_000, half)  # more rows than float16 can count
    errors = tf.cast([[0.0, 1e-4, 6e4]], half)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([units, errors])
        sparsity = layers.KLSparsity().penalty(units)
        widths = (None, 1e-4, 500.0)
        values = [losses.Correntropy(sigma)(0 * errors, errors) for sigma in widths]
        values += [losses.correntropy(0 * errors, errors, 1e-4)]
    found = [sparsity, tape.gradient(sparsity, units), *values]
    found += [tape.gradient(value, errors) for value in values]
    assert all(np.isfinite(tf.cast(each, "float32")).all() for each in found)
    assert float(values[2]) == pytest.approx(2 * 500**2 / 3, rel=1e-3)
