"""`NodeClassifier` on a generated graph of ogbn-products' size, and on a tenth of it (Linux).

python -m benchmarks.nodes.scale [--shares 0.1 1] [--folder DIR]

Each graph is fitted and predicted in a process of its own, whose peak memory includes the data.
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch

from benchmarks.graphs import planted
from benchmarks.harness import print_header, print_row, time_process, timed
from sgc_dgl import NodeClassifier

NODES, EDGES, FEATURES, CLASSES = 2_400_000, 124_000_000, 100, 47
TRAIN, VAL = 200_000, 40_000


def fit_and_predict(path):
    edges, feat, labels = torch.load(path)
    share = len(feat) / NODES
    train, val, test = torch.arange(len(feat)).tensor_split([int(share * TRAIN), int(share * (TRAIN + VAL))])
    fitting, model = timed(NodeClassifier().fit, edges, feat, labels, train, val)
    predicting, predicted = timed(model.predict, edges, feat, labels=labels, known=train)
    accuracy = 100 * float((predicted == labels)[test].double().mean())
    print(json.dumps([fitting, predicting, accuracy, ", ".join(model.blend_)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--folder", type=Path, help="keep the generated graphs here, for the next run")
    parser.add_argument("--file", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.file:
        return fit_and_predict(args.file)

    print_header("Nodes", "Stored edges", "Peak (GB)", "`fit` (s)", "`predict` (s)", "Accuracy", "Heads kept")
    with tempfile.TemporaryDirectory() as scratch:
        for share in args.shares:
            nodes, edges = int(share * NODES), int(share * EDGES)
            path = Path(args.folder or scratch).resolve() / f"{nodes}.pt"
            if not path.exists():
                torch.save(planted(nodes, edges, FEATURES, CLASSES, signal=0.1, homophily=0.3), path)
            process = time_process("-m", __spec__.name, "--file", path)
            print_row(f"{nodes:,}", f"{edges:,}", process.peak_gb, *json.loads(process.printed))


if __name__ == "__main__":
    main()
