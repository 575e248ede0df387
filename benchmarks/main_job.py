"""`aezoo train` from start to exit, on MNIST beside ivis and on a 1000-row table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from datasets import add_folder_option, load
from peers import run_peer


def time_train(data: Path, out: Path, *options: str) -> str:
    command = [sys.executable, "-m", "aezoo_cli.main", "train", str(data), "--out", str(out)]
    began = time.perf_counter()
    process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise RuntimeError(f"`aezoo train` failed on {data}")
    metrics = json.loads((out / "metrics.json").read_text())
    training = metrics["training_seconds"]
    return (
        f"{metrics['test']['knn']['value']:.2%} | {training:.1f} s | {seconds - training:.1f} s | "
        f"{usage.ru_maxrss / 2**20:.2f} GiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder_option(parser)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--ivis", metavar="PYTHON", help="A Python that has ivis; see peers.py.")
    options = parser.parse_args()
    print("| Job | 5-NN | Training | All else | Peak memory |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        beans = pd.read_csv(options.data / "tabular" / "Dry_Bean_Dataset.csv")
        beans.sample(1000, random_state=0).to_csv(folder / "beans.csv", index=False)
        print(
            f"| 1000 dry beans | {time_train(folder / 'beans.csv', folder / 'run')} |", flush=True
        )
        for seed in map(str, range(options.seeds)):
            row = time_train(options.data / "mnist.npz", folder / seed, "--seed", seed)
            print(f"| MNIST, seed {seed} | {row} |", flush=True)
    if options.ivis:
        ivis = run_peer("ivis", load("mnist", options.data), 32, options.ivis)
        print(
            f"| MNIST, ivis {ivis['version']} | {ivis['accuracy']:.2%} | "
            f"{'stopped at ' * ivis['stopped']}{ivis['fit_seconds']:.1f} s | | "
            f"{ivis['peak_megabytes'] / 1024:.2f} GiB |"
        )


if __name__ == "__main__":
    main()
