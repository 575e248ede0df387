"""What every model in the zoo does. A new one joins with a line in `CASES`."""

import pickle
import subprocess
import sys
import zipfile
from functools import partial
from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import pytest

import aezoo
from aezoo import (
    MLP,
    NARX,
    RBF,
    RBM,
    SOM,
    Autoencoder,
    Classifier,
    DiscriminantAutoencoder,
    Patches,
    TimeDelay,
    layers,
    shifts,
)
from aezoo.export import ExportError, export_saved_model, export_tflite
from aezoo.fitting import traces
from aezoo.optimizers import CosineAdam
from aezoo.presets import load_preset, preset_names

generator = np.random.default_rng(0)
Y = np.arange(48) % 3


def signal(*shape):
    patterns = generator.normal(size=(3, *shape))
    return patterns[Y] + 0.3 * generator.normal(size=(48, *shape))


def pixels(*shape):
    return np.clip(128 + 50 * signal(*shape), 0, 255).astype("uint8")


def own_networks():
    start = keras.initializers.GlorotUniform(0)
    convolve = keras.layers.Conv2D(2, 3, 2, "same", kernel_initializer=start)
    encoder = [convolve, keras.layers.BatchNormalization(), keras.layers.Dropout(0.1)]
    decoder = keras.layers.Conv2DTranspose(
        1, 3, 2, "same", activation="sigmoid", kernel_initializer=start
    )
    return {"encoder": keras.Sequential(encoder), "decoder": decoder}


def of_preset(name):
    """The model that the preset ends in. `tests/training/test_recipe.py` runs the stages."""
    settings = load_preset(name)
    kind = "Classifier" if "classifier" in settings else settings.get("class")
    return getattr(aezoo, kind or "DiscriminantAutoencoder").from_preset(name, seed=1)


TABLE = signal(5) * [1e-3, 1, 1e4, 1, 1] + [0, 0, 1e6, -50, 0]
TABLE[::7, 1] = np.nan
FRAME = (
    pd.DataFrame(TABLE).add_prefix("c").assign(shade=generator.choice(["red", "blue", None], 48))
)
VALUES = signal(2) * [1e-3, 50] + [0, 1e4]
WAVES = np.sin(np.arange(60)[:, None] / [2, 3]) * [1, 40] + np.arange(60)[:, None] * [0, 3]
SIGMOIDS = {"code_activation": "sigmoid", "output_activation": "sigmoid"}

CASES = {
    "table": (TABLE, lambda: DiscriminantAutoencoder(4, seed=1)),
    "frame": (FRAME, lambda: DiscriminantAutoencoder(4, (16,), output_activation="tanh", seed=1)),
    "grey images": (pixels(15, 17), lambda: DiscriminantAutoencoder(4, filters=(4, 4), seed=1)),
    "large colour images": (pixels(41, 38, 3), lambda: Autoencoder(4, (16,), (4, 4, 4), seed=1)),
    "sequences": (signal(37, 2) * [1, 900], lambda: DiscriminantAutoencoder(4, seed=1)),
    "pooled sequences": (
        signal(21, 2),
        lambda: DiscriminantAutoencoder(
            4, filters=(8,), global_pooling=True, geometry_weight=0.1, seed=1
        ),
    ),
    "thesis": (
        pixels(8, 8),
        lambda: DiscriminantAutoencoder(
            10,
            (),
            tied=True,
            noise=layers.MaskingNoise(0.2),
            shift=shifts.ToBetterNeighbor(0.2),
            prototype_weight=0,
            seed=1,
            **SIGMOIDS,
        ),
    ),
    "every part": (
        pixels(9, 12),
        lambda: DiscriminantAutoencoder(
            4,
            (16,),
            (4,),
            tied=True,
            weight_decay=1e-5,
            sparsity=layers.KLSparsity(),
            noise=[layers.SaltAndPepperNoise(0.1), layers.MultiplicativeGaussianNoise(0.1)],
            shift=shifts.ToNeighbors() + shifts.AwayFromRivals(0.1),
            seed=1,
        ),
    ),
    "own networks": (pixels(8, 8, 1), lambda: DiscriminantAutoencoder(seed=1, **own_networks())),
    "patches": (
        pixels(11, 13, 3),
        lambda: DiscriminantAutoencoder(
            patches=Patches(4, 2, pool=2, kernels=5), sparsity=layers.KLSparsity(), seed=1
        ),
    ),
    "binary RBM": (FRAME, lambda: RBM(4, gibbs_steps=2, sparsity=layers.KLSparsity(), seed=1)),
    "Gaussian RBM": (pixels(8, 8), lambda: RBM(6, visible="gaussian", seed=1)),
    "MLP on a frame": (FRAME, lambda: Classifier(Autoencoder(4, (16,), seed=1), (8,))),
    "frozen own encoder": (
        signal(8, 8, 1),
        lambda: Classifier(own_networks()["encoder"], freeze=True, seed=1),
    ),
    "MLP for values": (FRAME, lambda: MLP(noise=layers.AdditiveGaussianNoise(0.1), seed=1), VALUES),
    "MLP for images": (pixels(8, 8), lambda: MLP(coding="binary", weight_decay=1e-4, seed=1)),
    "RBF": (TABLE, lambda: RBF(3, 0.5, coding="one-hot", seed=1)),
    "map": (FRAME, lambda: SOM((3, 2), seed=1)),
    "time delay": (WAVES, lambda: TimeDelay([1, 2, 12], detrend=True, seed=1), None),
    "NARX": (WAVES[:, 0], lambda: NARX(12, 1, standardize=True, seed=1), WAVES[:, 1]),
}
BY_ARGUMENTS = list(CASES)
PRESET_DATA = {
    "mlp-fitting": (TABLE, VALUES[:, 0]),
    "rbf": (TABLE, VALUES),
    "som": (signal(4), None),
    "time-delay": (WAVES[:, 1], None),
    "narx": (WAVES[10:], WAVES[10:, 1] ** 2),
}
for preset in preset_names():
    x, y = PRESET_DATA.get(preset, (pixels(16, 16), Y))
    CASES[f"preset {preset}"] = (x, partial(of_preset, preset), y)


def fit(name):
    x, make, y = (*CASES[name], Y)[:3]
    model = make()
    if not model.compiled:
        model.compile(
            CosineAdam(0.01), aezoo.losses.Correntropy() if name == "every part" else None
        )
    losses = model.fit(x, y, batch_size=16, epochs=8, verbose=0).history["loss"]
    if hasattr(model, "windows"):
        x, y = model.windows(x, y)
    y = Y if y is None else y
    return SimpleNamespace(name=name, x=model.features(x), y=y, raw=x, model=model, losses=losses)


@pytest.fixture(scope="module")
def all_fitted():
    """Every loop is kept, so each model's second `fit` also checks the reuse of its trace."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(traces, "_KEPT", 2 * len(CASES))
        yield {name: fit(name) for name in CASES}


@pytest.fixture(params=CASES)
def case(request, all_fitted):
    return all_fitted[request.param]


def test_it_learns_and_answers_in_the_inputs_shape_and_units(case):
    model = case.model
    # An RBF network starts from its least squares.
    assert case.losses[-1] < (0.05 if case.name == "preset rbf" else 0.99 * case.losses[0])
    codes = model.encode(case.raw)
    assert codes.shape == (48, model.code_dim) and codes.dtype == np.float32
    np.testing.assert_allclose(model.encoder(case.x), codes, 1e-5, 1e-4)
    np.testing.assert_allclose(model.encode(case.x[:1]), codes[:1], 1e-5, 1e-4)
    rebuilt = model.predict(case.raw, verbose=0)
    if isinstance(model, Classifier):
        np.testing.assert_allclose(rebuilt.sum(axis=1), np.ones(48), rtol=1e-5)
        np.testing.assert_array_equal(model.classify(case.raw), rebuilt.argmax(axis=1))
        return
    if model.unscaling is not None:
        truth = model.class_codes[case.y] if model.coding else case.y
        np.testing.assert_allclose(rebuilt, codes.reshape(truth.shape), 1e-5, 1e-6)
        assert np.all(np.abs(rebuilt - truth).mean(axis=0) < 0.5 * np.ptp(truth, axis=0))
        return
    assert rebuilt.shape == case.x.shape
    np.testing.assert_allclose(model.decode(codes), rebuilt, rtol=1e-3, atol=1e-3)
    spread = np.nanmax(case.x, axis=0).astype(float) - np.nanmin(case.x, axis=0)
    assert np.nanmedian(np.abs(rebuilt - case.x) / spread) < 1


@pytest.mark.parametrize("case", BY_ARGUMENTS, indirect=True)
def test_one_seed_gives_the_same_codes_twice(case):
    keras.utils.set_random_seed(len(case.name))
    np.testing.assert_array_equal(fit(case.name).model.encode(case.x), case.model.encode(case.x))


def test_its_exports_agree_with_it(case, tmp_path):
    assert export_saved_model(case.model, tmp_path / "serving").error < 1e-4
    limits = {"float32": 1e-4, "float16": 5e-3, "dynamic": 0.03, "int8-only": 0.05}
    kinds = {**({} if "preset" in case.name else limits), "int8": 0.05}
    if case.name == "preset som":  # int8 can't tell so many units apart
        kinds = {"float16": limits["float16"]}
    for kind, error in kinds.items():
        calibration = case.raw if kind.startswith("int8") else None
        export = partial(export_tflite, case.model, tmp_path / f"{kind}.tflite", kind, calibration)
        if kind == "int8-only" and case.name == "time delay":
            with pytest.raises(ExportError, match="detrend"):
                export()
        else:
            assert export().error < error, kind


def test_its_saved_form_holds_no_training_row(case, tmp_path):
    case.model.save(tmp_path / "model.keras")
    weights = zipfile.ZipFile(tmp_path / "model.keras").read("model.weights.h5")
    assert case.model.encoder_network.weights[0].numpy().tobytes() in weights
    for rows in (case.x, case.x.astype("float32"), np.asarray(case.model.scaling(case.x))):
        assert not any(row.tobytes() in weights for row in rows)


RELOAD = """
import pathlib, sys
import keras, numpy as np
import aezoo
for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model, data = keras.saving.load_model(path), np.load(path.with_suffix(".npz"))
    before = model.encode(data["x"])
    if "y" in data:
        model.fit(data["x"], data["y"], batch_size=16, verbose=0)
    np.savez(path.with_suffix(".npz"), before=before, after=model.encode(data["x"]))
"""


def test_all_reload_in_a_new_process_and_train_on_as_they_would_have(all_fitted, tmp_path):
    for name, case in all_fitted.items():
        case.model.save(tmp_path / f"{name}.keras")
        np.savez(
            tmp_path / f"{name}.npz", x=case.x, **({"y": case.y} if name in BY_ARGUMENTS else {})
        )
    subprocess.run([sys.executable, "-c", RELOAD, tmp_path], check=True)
    for name, case in all_fitted.items():
        with np.load(tmp_path / f"{name}.npz") as reloaded:
            np.testing.assert_array_equal(reloaded["before"], case.model.encode(case.x), name)
            if name not in BY_ARGUMENTS:
                continue
            case.model.fit(case.x, case.y, batch_size=16, verbose=0)
            if name != "map":  # which may have come to rest
                assert np.array_equal(reloaded["after"], reloaded["before"]) == ("frozen" in name)
            np.testing.assert_allclose(
                reloaded["after"], case.model.encode(case.x), atol=1e-5, err_msg=name
            )


def test_pickling_keeps_the_schema_and_the_classes(all_fitted):
    model = all_fitted["frame"].model
    twin = pickle.loads(pickle.dumps(model))
    assert twin.schema == model.schema
    np.testing.assert_array_equal(twin.classify(FRAME[FRAME.columns[::-1]]), model.classify(FRAME))
