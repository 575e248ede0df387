import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from aezoo.export import TFLiteEncoder, export_tflite
from aezoo.training import FeatureExtractor


def test_the_file_for_28_by_28_images_is_under_50_kb(tmp_path):
    x = np.random.default_rng(0).integers(256, size=(64, 28, 28), dtype="uint8")
    model = FeatureExtractor(preset="edge", epochs=1, random_state=0).fit(x).model_
    assert export_tflite(model, tmp_path / "a.tflite", "int8", x).size < 50_000


def test_it_learns_digits_and_keeps_them_in_int8(public_data, tmp_path):
    with np.load(public_data / "mnist.npz") as data:
        x, y = data["x_train"][:6000], data["y_train"][:6000]
    extractor = FeatureExtractor(preset="edge", epochs=6, random_state=0).fit(x[:4000], y[:4000])
    export = export_tflite(extractor.model_, tmp_path / "a.tflite", "int8", x[:500])
    keras_score, int8_score = (
        KNeighborsClassifier().fit(codes[:4000], y[:4000]).score(codes[4000:], y[4000:])
        for codes in (extractor.transform(x), TFLiteEncoder.load(export).encode(x))
    )
    assert int8_score > max(0.95, keras_score - 0.005)
