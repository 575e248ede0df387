"""An app that knows only what the manual says. Run as: app.py FILE ROWS.npy [FILE ROWS.npy ...]"""

import importlib.util
import json
import math
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter


def quantize(row, facts):
    scaling, tensor = facts["input_scaling"], facts["input"]
    features, levels = row.ravel().tolist(), []
    for i in range(math.prod(tensor["shape"])):
        if "column" not in scaling:
            x = features[i]
        elif scaling["category"][i] >= 0:
            x = float(features[scaling["column"][i]] == scaling["category"][i])
        else:
            x = features[scaling["column"][i]]
            x = scaling["fill"][i] if math.isnan(x) else x
            if "lowest" in scaling and not scaling["lowest"][i] <= x <= scaling["highest"][i]:
                x = scaling["fill"][i]
            if scaling["tail_unit"][i] > 0:
                u = (x - scaling["fill"][i]) / scaling["tail_unit"][i]
                x = math.copysign(math.log(1 + abs(u)), u)
        j = i % len(scaling["gain"])
        x = (x - scaling["offset"][j]) * scaling["gain"][j]
        levels.append(max(-128, min(127, round(x / tensor["scale"]) + tensor["zero_point"])))
    return np.array(levels, "int8").reshape(tensor["shape"])


def encode(path, rows):
    facts = json.loads(Path(f"{path}.json").read_text())
    run = Interpreter(model_path=path).get_signature_runner("serving_default")
    if facts["input"]["dtype"] == "float32":
        return np.concatenate([run(features=part)["code"] for part in np.split(rows, [1, 8])])
    levels = np.concatenate([run(features=quantize(row, facts))["code"] for row in rows])
    return (levels.astype(float) - facts["output"]["zero_point"]) * facts["output"]["scale"]


if __name__ == "__main__":
    for absent in ("tensorflow", "keras", "aezoo"):
        assert importlib.util.find_spec(absent) is None, f"{absent} can be imported"
    for path, rows in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        np.save(f"{rows}.codes.npy", encode(path, np.load(rows)))
