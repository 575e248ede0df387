"""What pruning costs the default letter encoder in 5-NN accuracy, and saves in its export.

`prune` runs with its default training, and chooses its amount on validation rows that come out of
the training part. The test part only measures.
"""

import gzip
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, load
from reproduction import cell, make_parser, parse_options, print_table, quick_digits
from sklearn.neighbors import KNeighborsClassifier

from aezoo.export import export_tflite
from aezoo.training import FeatureExtractor
from aezoo.training.sizing import networks, prune, resize
from aezoo.training.splits import holdout

CODE_DIM = 8
AMOUNTS = (0.5, 0.75, 0.875)
VALIDATION_SHARE = 0.125

Figures = dict[str, Any]


def measured(model: Any, data: Dataset) -> Figures:
    voters = KNeighborsClassifier(5).fit(model.encode(data.x_train), data.y_train)
    with tempfile.TemporaryDirectory() as folder:
        export_tflite(model, Path(folder) / "encoder.tflite")
        exported = (Path(folder) / "encoder.tflite").read_bytes()
    return {
        "accuracy": voters.score(model.encode(data.x_test), data.y_test),
        "weights": networks.count_weights(model),
        "bytes": len(exported),
        "zipped": len(gzip.compress(exported)),
    }


def run(data: Dataset, seed: int, quick: bool) -> dict[str, Any]:
    held = holdout(data.y_train, VALIDATION_SHARE, seed=seed)
    validation = data.x_train[held], data.y_train[held]
    data = data._replace(x_train=data.x_train[~held], y_train=data.y_train[~held])
    extractor = FeatureExtractor(CODE_DIM, epochs=10 if quick else None, random_state=seed)
    model, plan = extractor.fit(*data[:2]).model_, extractor.plan_
    rows, chosen = {"not pruned": measured(model, data)}, {}
    if not quick:  # tells what the first step owes to its further training
        control = resize(model)
        control.fit(*data[:2], plan.batch_size, plan.epochs, verbose=0)
        rows["not pruned, retrained"] = measured(control, data)
    amounts = AMOUNTS[:1] if quick else AMOUNTS
    options = {"amounts": amounts, "patience": len(amounts), "epochs": plan.epochs}
    for by in ("weights", "units"):
        found = prune(model, *data[:2], validation_data=validation, by=by, **options)
        names = ["not pruned", *(f"{100 * amount:g}% by {by}" for amount in amounts)]
        for name, trial in zip(names[1:], found.trials[1:], strict=True):
            rows[name] = measured(trial.model, data)
        chosen[by] = names[found.trials.index(found.chosen)]
    return {"rows": rows, "chosen": chosen}


def summary(name: str, runs: list[Figures], unpruned: list[Figures]) -> list[str]:
    def mean(key: str) -> float:
        return float(np.mean([figures[key] for figures in runs]))

    changes = [a["accuracy"] - b["accuracy"] for a, b in zip(runs, unpruned, strict=True)]
    return [
        name,
        f"{mean('weights'):,.0f}".replace(",", " "),
        cell((figures["accuracy"] for figures in runs), digits=2),
        cell(changes, digits=2, sign=True),
        cell([min(changes)], digits=2, sign=True),
        *(f"{mean(key) / 1000:.0f}" for key in ("bytes", "zipped")),
    ]


def main() -> None:
    options = parse_options(make_parser(__doc__, seeds=3))
    if options.quick:
        digits = quick_digits(size=(8, 8))
        data = Dataset(*(part.reshape(-1, 64) if part.ndim > 1 else part for part in digits))
    else:
        data = load("letter", options.data)
    runs = [
        options.results.get("pruning", {}, seed, partial(run, data, seed, options.quick))
        for seed in options.seeds
    ]
    rows = {name: [each["rows"][name] for each in runs] for name in runs[0]["rows"]}
    for by in runs[0]["chosen"]:
        rows[f"chosen, by {by}"] = [each["rows"][each["chosen"][by]] for each in runs]
    print_table(
        f"Pruning the default encoder; {len(runs)} seeds, changes in points",
        ["Encoder", "Weights", "5-NN, %", "Change", "Worst seed", "TFLite, kB", "Gzipped, kB"],
        [summary(name, figures, rows["not pruned"]) for name, figures in rows.items()],
    )
    for seed, each in zip(options.seeds, runs, strict=True):
        print(f"Seed {seed} chose: {'; '.join(each['chosen'].values())}.")


if __name__ == "__main__":
    main()
