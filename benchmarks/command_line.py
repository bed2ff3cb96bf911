"""Time the reader beside pandas, and each command, as a whole process, beside a plain script (Linux).

python benchmarks/command_line.py [reading] [small] [large] [--rounds 3] [--folder DIR]
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from command_line_peer import CLUSTERS
from harness import print_header, print_row

from sgc_dgl import datasets

HERE = Path(__file__).parent
# Each reader runs in a process of its own, and prints its seconds without the imports, its peak kB and its edges.
READ = """
import re, sys, time, pathlib, pandas
{}
folder, start = pathlib.Path(sys.argv[1]), time.perf_counter()
count = {}
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], count)
"""
READERS = {
    "`read_graph`": (
        "from sgc_dgl.tables import read_graph",
        "read_graph(folder / 'edges.csv', folder / 'nodes.csv').graph.nnz",
    ),
    "pandas and SciPy, to the same graph": ("from command_line_peer import read", "read(folder)[1].nnz"),
    "bare `pandas.read_csv` of the edges": ("", "len(pandas.read_csv(folder / 'edges.csv'))"),
    "the same, keeping ids such as `NA`": (
        "",
        "len(pandas.read_csv(folder / 'edges.csv', dtype=str, keep_default_na=False))",
    ),
}


def write_graph(folder, edges, feat, labels):
    """Save a graph as two CSV files with text ids, in no order."""
    folder.mkdir(parents=True)
    ids = pa.array([f"user_{number:x}" for number in np.random.default_rng(0).choice(2**26, len(feat), replace=False)])
    nodes = {"id": ids, **{f"x{i}": column for i, column in enumerate(feat.T)}, "label": labels}
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(nodes), folder / "nodes.csv", options)
    pyarrow.csv.write_csv(
        pa.table({"source": ids.take(edges[0]), "target": ids.take(edges[1])}), folder / "edges.csv", options
    )


def planted(n_nodes, n_edges, n_features):
    """A graph in which half of the edges stay inside a class, with noisy features."""
    random = np.random.default_rng(0)
    labels = np.arange(n_nodes) % CLUSTERS
    source, target = random.integers(n_nodes - CLUSTERS, size=(2, n_edges))
    target = np.where(random.random(n_edges) < 0.5, target - labels[target] + labels[source], target)
    feat = 0.15 * random.normal(size=(CLUSTERS, n_features))[labels] + random.normal(size=(n_nodes, n_features))
    return np.stack([source, target]), feat.round(3), labels


def cora():
    data = datasets.load("cora")
    return data.edges.numpy(), data.feat.numpy(), data.labels.numpy()


def run(*arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=HERE, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def time_reading(root, rounds):
    print_header("Edges", f"Reader (pandas {pd.__version__})", "Reading, s", "Whole process, s", "Peak MB")
    for n_edges in (1_000_000, 10_000_000):
        folder = root / str(n_edges)
        if not folder.exists():
            write_graph(folder, *planted(n_edges // 10, n_edges, 1))
        samples = {name: [] for name in READERS}
        for name, code in [*READERS.items()] * rounds:
            whole, printed = run("-c", READ.format(*code), folder)
            samples[name].append([whole, *map(float, printed.split())])
        ours, theirs, *_ = (rows[0][-1] for rows in samples.values())
        if ours != theirs:
            raise SystemExit(f"read_graph found {ours} edges, and pandas {theirs}")
        for name, rows in samples.items():
            whole, reading, peak, _ = np.median(rows, axis=0).tolist()
            print_row(f"{n_edges:,}", name, reading, whole, peak * 1024 / 1e6)


def time_commands(folder, rounds):
    """The scores show that the two did the same job: test accuracy for `train`, and NMI for `cluster`."""
    files = ["--edges", folder / "edges.csv", "--nodes", folder / "nodes.csv"]
    commands = {
        "train": ["--out", folder / "model"],
        "predict": ["--model", folder / "model", "--out", folder / "predicted"],
        "cluster": ["--clusters", CLUSTERS, "--out", folder / "clusters"],
    }
    print_header(folder.name, "`sgc-dgl`, s", "Script on DGL, s", "Script on SciPy, s", "Our score", "The script's")
    for command, flags in commands.items():
        calls = [["-m", "sgc_dgl", command, *files, *flags]]
        calls += [["command_line_peer.py", command, library, folder] for library in ("dgl", "scipy")]
        results = list(zip(*([run(*call) for call in calls] for _ in range(rounds)), strict=True))
        seconds = [statistics.median(taken for taken, _ in result) for result in results]
        scores = [re.search(r"(?:with the graph|NMI) +([\d.]+%)", result[0][1]) for result in results[:2]]
        print_row(f"`{command}`", *seconds, *(score[1] if score else "" for score in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["reading", "small", "large"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(args.folder or scratch).resolve()
        if "reading" in args.parts:
            time_reading(root, args.rounds)
        for part, make in {"small": cora, "large": lambda: planted(200_000, 2_000_000, 64)}.items():
            if part in args.parts:
                if not (root / part).exists():
                    write_graph(root / part, *make())
                time_commands(root / part, args.rounds)


if __name__ == "__main__":
    main()
