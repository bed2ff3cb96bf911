"""Cluster a citation graph without its labels, then see how well the clusters match them.

python examples/cluster.py [cora|citeseer|pubmed] [--runs 10] [--choose-number]
"""

import argparse
import time

import numpy as np

from sgc_dgl import cluster, datasets, score_clusters


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", default="cora", choices=["cora", "citeseer", "pubmed"], type=str.lower)
    parser.add_argument("--runs", type=int, default=1, help="how many seeds to average")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--choose-number", action="store_true", help="do not say how many classes there are")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data-dir", help="default: SGC_DGL_DATA, or else the user's cache")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error(f"--runs must be 1 or more, but is {args.runs}.")
    try:
        data = datasets.load(args.name, data_dir=args.data_dir)
    except (FileNotFoundError, ValueError) as error:
        raise SystemExit(error) from None

    n_clusters = None if args.choose_number else data.n_classes
    classes = data.labels.clamp(min=0)  # The papers count Citeseer's 15 nodes with no label as class 0.
    scores = []
    for seed in range(args.seed, args.seed + args.runs):
        start = time.perf_counter()
        found = cluster(data.edges, data.feat, n_clusters, seed, device=args.device)
        seconds = time.perf_counter() - start
        accuracy, nmi = score_clusters(classes, found.labels)
        chosen = f"{found.n_clusters} clusters, k = {found.k}"
        print(f"seed {seed}: {chosen}, accuracy {accuracy:.1%}, NMI {nmi:.1%}, {seconds:.2f} s")
        scores.append((accuracy, nmi))
    (accuracy, nmi), (accuracy_spread, nmi_spread) = 100 * np.mean(scores, 0), 100 * np.std(scores, 0)
    print(f"{data.name}: accuracy {accuracy:.1f} +- {accuracy_spread:.1f}, NMI {nmi:.1f} +- {nmi_spread:.1f}")


if __name__ == "__main__":
    main()
