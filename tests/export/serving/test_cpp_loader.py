"""Exports in Serving's own loader, in a process without Python."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    compiler = shutil.which("g++")
    if compiler is None or sys.platform != "linux":
        pytest.skip("the C++ loader needs g++ on Linux")
    program, libraries = tmp_path_factory.mktemp("cpp") / "predict", tf.sysconfig.get_lib()
    command = [compiler, "-w", Path(__file__).with_name("predict.cc"), "-o", program]
    command += [*tf.sysconfig.get_compile_flags(), "-DNDEBUG", f"-L{libraries}"]
    # The operations register themselves as the libraries load, and no symbol refers to them.
    command += ["-Wl,--no-as-needed", "-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"]
    command += ["-fuse-ld=gold"] * bool(shutil.which("ld.gold"))  # five times as fast on these
    subprocess.run([*command, f"-Wl,-rpath,{libraries}"], check=True)
    return program


@pytest.fixture
def code_of(program, tmp_path):
    def code_of(export, signature, request):
        command = [program, export.path, signature, "code", tmp_path / "code"]
        for at, (name, values) in enumerate(request.items()):
            (tmp_path / str(at)).write_bytes(tf.make_tensor_proto(values).SerializeToString())
            command += [name, tmp_path / str(at)]
        process = subprocess.run(command, env={}, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(process.stderr)
        return tf.make_ndarray(TensorProto.FromString((tmp_path / "code").read_bytes()))

    return code_of


def test_the_program_has_no_python(program):
    lines = subprocess.check_output(["ldd", program], text=True).splitlines()
    libraries = [line.split()[0] for line in lines]
    assert "libtensorflow_cc.so.2" in libraries
    assert not any("python" in library for library in libraries)


def test_tables(code_of, table_export, table_model, table_request):
    features = table_model.features(pd.DataFrame(table_request))
    for name, request in [("serving_default", {"features": features}), ("columns", table_request)]:
        got = code_of(table_export, name, request)
        np.testing.assert_allclose(got, table_model.encode(features), atol=1e-5)


def test_images(code_of, image_export, image_model, images):
    requests = {
        "serving_default": {"features": images.astype("float32")},
        "image_bytes": {"image_bytes": tf.io.encode_png(images).numpy()},
    }
    for name, request in requests.items():
        got = code_of(image_export, name, request)
        np.testing.assert_allclose(got, image_model.encode(images), atol=1e-5)


def test_a_shape_that_would_broadcast_is_refused(code_of, image_export, images):
    gray = images[..., :1].astype("float32")
    with pytest.raises(RuntimeError, match=r"\[24,12,10,1\].*\[\?,12,10,3\]"):
        code_of(image_export, "serving_default", {"features": gray})
