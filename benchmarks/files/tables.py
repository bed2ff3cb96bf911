"""`sgc-dgl train` on published tables beside boosted trees, and on a million nodes with mixed columns (Linux).

python -m benchmarks.files.tables [accuracy] [scale] [--seeds 3] [--nodes 1000000] [--folder DIR]

`accuracy` reads the folders under `$SGC_DGL_DATA/tables`. The command gets no flag but `--label`. The peer is told the
id and the kind of each column, and learns from the train and val nodes of the command's own split.
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.files.generated import write_mixed_graph
from benchmarks.files.peer import Task, boosting_score
from benchmarks.harness import print_header, print_row, time_process, timed

TASKS = [
    Task("abstracts", "label", id="id", text="abstract"),
    Task("books", "political_ideology", id="Id", text="Label"),
    Task("college", "gender", id="id"),
    Task("counties", "state", id="fips"),
    Task("twitch", "mature", id="new_id", ignore="id"),
    Task("counties", "income", id="fips", is_regression=True),
    Task("twitch", "days", id="new_id", ignore="id", is_regression=True),
]


def train(edges, nodes, label, out, seed=0):
    flags = ["--edges", edges, "--nodes", nodes, "--label", label, "--seed", seed, "--out", out]
    return time_process("-m", "sgc_dgl", "train", *flags), json.loads((out / "metrics.json").read_bytes())


def compare_accuracy(root, n_seeds):
    print_header("Table", "Label", "Score", "`sgc-dgl`", "Boosting", "Features only", "Guess", "Our s", "Boosting's s")
    for task in TASKS:
        files = sorted(Path(os.environ["SGC_DGL_DATA"], "tables", task.folder).resolve().iterdir())
        edges, nodes = sorted(files, key=lambda file: "edges" not in file.name)
        score, guess = ("r2", "mean") if task.is_regression else ("accuracy", "commonest_class")
        runs = []
        for seed in range(n_seeds):
            out = root / f"{task.folder}-{task.label}"
            process, metrics = train(edges, nodes, task.label, out, seed)
            split = pd.read_csv(out / "predictions.csv")["split"].to_numpy()
            seconds, theirs = timed(boosting_score, task, edges, nodes, split, seed)
            scores = [metrics[score], theirs, metrics["features_only"][score], metrics[guess][score]]
            runs.append([*(100 * value for value in scores), process.seconds, seconds])
        print_row(task.folder, f"`{task.label}`", score, *map(statistics.mean, zip(*runs, strict=True)))


def time_scale(root, n_nodes):
    print_header("Nodes", "Command", "Seconds", "Peak GB", "Accuracy", "Features only")
    for size in (n_nodes // 10, n_nodes):
        folder = root / str(size)
        if not folder.exists():
            write_mixed_graph(folder, size)
        edges, nodes = folder / "edges.csv", folder / "nodes.csv"
        run, metrics = train(edges, nodes, "segment", folder / "model")
        scores = 100 * metrics["accuracy"], 100 * metrics["features_only"]["accuracy"]
        print_row(f"{size:,}", "`train`", run.seconds, run.peak_gb, *scores)

        flags = ["--edges", edges, "--nodes", nodes, "--model", folder / "model", "--out", folder / "predicted"]
        run = time_process("-m", "sgc_dgl", "predict", *flags)
        print_row(f"{size:,}", "`predict`", run.seconds, run.peak_gb, "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["accuracy", "scale"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(args.folder or scratch).resolve()
        if "accuracy" in args.parts:
            compare_accuracy(root, args.seeds)
        if "scale" in args.parts:
            time_scale(root, args.nodes)


if __name__ == "__main__":
    main()
