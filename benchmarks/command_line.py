"""Time each command, as a whole process, beside a plain script (Linux).

python benchmarks/command_line.py [small] [large] [--rounds 3] [--folder DIR]
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from command_line_peer import CLUSTERS
from graphs import planted
from harness import print_header, print_row, time_process

from sgc_dgl import datasets


def cora():
    data = datasets.load("cora")
    return data.edges, data.feat, data.labels


def generated():
    edges, feat, labels = planted(200_000, 4_000_000, width=64, classes=CLUSTERS, homophily=0.5)
    return edges[:, edges[0] < edges[1]], feat.round(decimals=3), labels


def write_graph(folder, edges, feat, labels):
    """Save a graph as two CSV files with text ids."""
    folder.mkdir(parents=True)
    ids = pa.array([f"user_{number:x}" for number in np.random.default_rng(0).choice(2**26, len(feat), replace=False)])
    nodes = {"id": ids, **{f"x{i}": column for i, column in enumerate(feat.T)}, "label": labels}
    ends = {"source": ids.take(edges[0]), "target": ids.take(edges[1])}
    for name, table in {"nodes.csv": nodes, "edges.csv": ends}.items():
        pyarrow.csv.write_csv(pa.table(table), folder / name, pyarrow.csv.WriteOptions(quoting_style="none"))


def time_commands(folder, rounds):
    """The scores show that the two did the same job: test accuracy for `train`, and NMI for `cluster`."""
    files = ["--edges", folder / "edges.csv", "--nodes", folder / "nodes.csv"]
    commands = {
        "train": ["--out", folder / "model"],
        "train --head linear": ["--out", folder / "linear"],
        "predict": ["--model", folder / "model", "--out", folder / "predicted"],
        "cluster": ["--clusters", CLUSTERS, "--out", folder / "clusters"],
    }
    print_header(folder.name, "`sgc-dgl`, s", "Script on DGL, s", "Script on SciPy, s", "Our score", "The script's")
    scripts = {}
    for title, flags in commands.items():
        command, *more = title.split()
        ours = time_process("-m", "sgc_dgl", command, *more, *files, *flags, rounds=rounds)
        if command not in scripts:
            calls = (("command_line_peer.py", command, library, folder) for library in ("dgl", "scipy"))
            scripts[command] = [time_process(*call, rounds=rounds) for call in calls]
        runs = [ours, *scripts[command]]
        scores = [re.search(r"(?:with the graph|NMI) +([\d.]+%)", run.printed) for run in runs[:2]]
        print_row(f"`{title}`", *(run.seconds for run in runs), *(score[1] if score else "" for score in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["small", "large"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(args.folder or scratch).resolve()
        for part, make in {"small": cora, "large": generated}.items():
            if part in args.parts:
                if not (root / part).exists():
                    write_graph(root / part, *(tensor.numpy() for tensor in make()))
                time_commands(root / part, args.rounds)


if __name__ == "__main__":
    main()
