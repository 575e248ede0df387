import json
import re

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from typer.testing import CliRunner

from aezoo_cli.main import app


def compare(*arguments):
    result = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_it_says_so_when_aezoo_is_not_the_best(tmp_path):
    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, 8, 8).astype("uint8")
    np.savez(tmp_path / "d.npz", x_train=x[:300], y_train=y[:300], x_test=x[-200:], y_test=y[-200:])
    methods = ("--method", "aezoo", "--method", "raw")
    text = compare(tmp_path / "d.npz", "--code-dim", 1, "--epochs", 1, *methods)
    assert re.search(r"raw features +64 +[\d.]+% +\S+ to \S+ .* [\d.]+ s\naezoo +1 ", text)
    assert re.search("aezoo .* is not the best here: it is behind raw features.*beyond", text)


@pytest.mark.parametrize(("options", "rows"), [([], 44), (["--folds", 3], 178)])
def test_json_is_all_that_is_printed(tmp_path, options, rows):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    found = json.loads(compare(tmp_path / "wine.csv", "--method", "lda", "--json", *options))
    assert found["scores"]["lda"]["knn"]["rows"] == pytest.approx(rows, abs=1)
    assert found["scores"]["lda"]["knn"]["value"] > 0.9
