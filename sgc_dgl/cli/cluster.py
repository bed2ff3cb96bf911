"""Split the nodes into groups, with no labels. If the table has labels, they only score the result."""

import argparse
from typing import Any

from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.outputs import check_folder, describe, folder, replacing_files, summarise, write_json, write_nodes

FILES = ("clusters.csv", "metrics.json", "clusters.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clusters", metavar="C", type=int, required=True, help="the number of groups")
    parser.add_argument("--out", metavar="DIR", type=folder, required=True, help="the folder for the results")
    parser.add_argument("--k", type=int, help="the number of hops (default: searched)")
    parser.add_argument("--seed", type=int, default=0, help="fixes every random choice (default: 0)")
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_folder(args, FILES)
    data = read_input(args)
    if not 2 <= args.clusters <= len(data.ids):
        raise ValueError(
            f"--clusters must be from 2 to the number of nodes, {len(data.ids):,}, but is {args.clusters}."
        )

    import numpy as np

    from sgc_dgl.cli.figures import draw_clusters
    from sgc_dgl.tasks.clustering import cluster, score_clusters

    found = cluster(data.graph, data.feat, args.clusters, args.seed, k=args.k, directed=args.directed)
    sizes = np.bincount(found.labels).tolist()
    metrics: dict[str, Any] = {"k": found.k, "sizes": sizes, "modularity_by_k": found.curve}
    lines = [f"Found {len(sizes):,} clusters of {min(sizes):,} to {max(sizes):,} nodes, with k={found.k}."]
    if data.labels is not None and (known := data.labels != "").any():
        scores = score_clusters(data.labels[known], found.labels[known])
        metrics |= scores._asdict()
        lines.append(f"Against {known.sum():,} labels: accuracy {scores.accuracy:.1%}, NMI {scores.nmi:.1%}.")

    with replacing_files(args.out) as scratch:
        write_nodes(scratch / "clusters.csv", data, {"cluster": found.labels})
        write_json(scratch / "metrics.json", {**metrics, "seed": args.seed, "data": describe(data)})
        draw_clusters(scratch / "clusters.png", found)
    summarise(data, lines, args.out, FILES)
