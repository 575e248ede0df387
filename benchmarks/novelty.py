"""How well reconstruction error finds rows of classes that training never saw.

python benchmarks/novelty.py [NAME ...] [--data FOLDER]
"""

import argparse

import numpy as np
from datasets import Dataset, add_folder_option, load
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from aezoo.training import FeatureExtractor
from aezoo.training.evaluation.points import sample_rows, scaled_rows

CODE_DIMS = {"mnist": 32, "isolet": 32, "letter": 8, "pendigits": 8, "satimage": 8}
DETECTORS = ("aezoo", "Isolation forest", "PCA")
HELD_OUT_SHARE = 0.3


def aurocs(data: Dataset, code_dim: int, rows: int, seed: int) -> list[float]:
    """For each of `DETECTORS`, with a random share of the classes kept out of training."""
    classes = np.random.default_rng(seed).permutation(np.unique(data.y_train))
    new = classes[: round(HELD_OUT_SHARE * len(classes))]
    known = np.flatnonzero(~np.isin(data.y_train, new))
    known = known[sample_rows(data.y_train[known], rows, seed)]
    x, y = data.x_train[known], data.y_train[known]

    model = FeatureExtractor(code_dim, random_state=seed).fit(x, y).model_
    training, test = scaled_rows(model, x), scaled_rows(model, data.x_test)
    pca = PCA(code_dim, random_state=seed).fit(training)
    scores = (
        model.novelty(data.x_test).score,
        -IsolationForest(random_state=seed).fit(training).score_samples(test),
        np.square(test - pca.inverse_transform(pca.transform(test))).mean(axis=1),
    )
    return [roc_auc_score(np.isin(data.y_test, new), score) for score in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Of {', '.join(CODE_DIMS)}.")
    parser.add_argument("--rows", type=int, default=2000, help="The most training rows.")
    parser.add_argument("--draws", type=int, default=3, help="Of the classes to hold out.")
    add_folder_option(parser)
    options = parser.parse_args()
    if unknown := set(options.names) - set(CODE_DIMS):
        parser.error(f"unknown sets {sorted(unknown)}; choose from {list(CODE_DIMS)}")

    print(f"| Data, code size | {' | '.join(DETECTORS)} |\n{'| --- ' * (len(DETECTORS) + 1)}|")
    for name in options.names or CODE_DIMS:
        data, size = load(name, options.data), CODE_DIMS[name]
        draws = np.array([aurocs(data, size, options.rows, seed) for seed in range(options.draws)])
        cells = (f"{each.mean():.3f} ({each.min():.2f}–{each.max():.2f})" for each in draws.T)
        print(f"| {name}, {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
