import json
import shutil
import subprocess

import numpy as np
import pytest

from aezoo.export import export_tflite

PROGRAM = r"""
#include <stdio.h>
#include "3 odd-name.tflite.h"

int main(void) {
    float features[ENCODER_3_ODD_NAME_FEATURE_COUNT], code[ENCODER_3_ODD_NAME_CODE_DIM];
    int8_t input[ENCODER_3_ODD_NAME_INPUT_COUNT], output[ENCODER_3_ODD_NAME_CODE_DIM] = {-128, 127};
    if ((uintptr_t)encoder_3_odd_name_tflite % 16) return 1;
    fwrite(encoder_3_odd_name_tflite, sizeof encoder_3_odd_name_tflite, 1, stdout);
    encoder_3_odd_name_dequantize(output, code);
    fwrite(code, sizeof(float), 2, stdout);
    while (fread(features, sizeof features, 1, stdin)) {
        encoder_3_odd_name_quantize(features, input);
        fwrite(input, sizeof input, 1, stdout);
    }
    return 0;
}
"""


def compile_and_run(source, header, folder, compiler="cc", stdin=b""):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    language = ["-xc", "-std=c99"] if compiler == "cc" else ["-xc++", "-std=c++11"]
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    program = folder / "program"
    command = [compiler, *language, *strict, "-I", header.parent, "-", "-lm", "-o", program]
    subprocess.run(command, input=source.encode(), check=True)
    return subprocess.run(program, input=stdin, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("name", "compiler"), [("table", "cc"), ("table", "c++"), ("image", "cc"), ("sequence", "cc")]
)
def test_the_header_holds_the_file_and_its_scaling(
    name, compiler, cases, exported, unseen_rows, tmp_path
):
    export, rows = exported(name, "int8-only"), unseen_rows(name)
    printed = compile_and_run(PROGRAM, export.header_path, tmp_path, compiler, rows.tobytes())
    assert printed[: export.size] == export.path.read_bytes()

    facts = json.loads(export.description_path.read_text())
    source, target = facts["input"], facts["output"]
    assert ("lowest" in facts["input_scaling"]) == (name == "table")
    np.testing.assert_allclose(
        np.frombuffer(printed, "float32", 2, export.size),
        (np.array([-128, 127]) - target["zero_point"]) * target["scale"],
        rtol=1e-6,
    )
    scaled = cases(name)[0].scaling(rows).numpy().ravel()
    levels = np.clip(scaled / source["scale"] + source["zero_point"], -128, 127)
    np.testing.assert_allclose(
        np.frombuffer(printed[export.size + 8 :], "int8"), levels, atol=0.501
    )


def test_names_stay_text(cases, frame, tmp_path):
    export = export_tflite(cases("table")[0], tmp_path / "größe*.tflite", c_array=True)
    source = """
        #include <stdio.h>
        #include "größe*.tflite.h"
        int main(void) { return printf("%s|%s", gr_e_columns[3], gr_e_classes[0]) < 0; }
    """
    printed = compile_and_run(source, export.header_path, tmp_path)
    assert printed.decode() == f"{frame[0].columns[3]}|{min(frame[1])}"
