"""Split the nodes into groups, with no labels. If the table has labels, they only score the result."""

import argparse
from functools import partial
from typing import Any

from sgc_dgl.cli import options
from sgc_dgl.cli.inputs import add_input_arguments, read_input
from sgc_dgl.cli.results import Results, Writer

FILES = ("clusters.csv", "clusters.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=options.folder, required=True, help="the folder for the results")
    add("--clusters", metavar="C", type=int, help="the number of groups (default: searched)")
    options.add_learning_arguments(parser)
    options.add_run_arguments(parser)
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    results = Results(args.out, "cluster")
    results.check(options.output_files(args, FILES), options.input_files(args))
    options.check_early(args)
    data = read_input(args)
    if args.clusters is not None and not 2 <= args.clusters <= len(data.ids):
        raise ValueError(
            f"--clusters must be from 2 to the number of nodes, {len(data.ids):,}, but is {args.clusters}."
        )

    import numpy as np

    from sgc_dgl.cli import summary
    from sgc_dgl.cli.figures.clusters import draw_clusters
    from sgc_dgl.cli.node_tables import write_embeddings, write_nodes
    from sgc_dgl.cli.understood import describe
    from sgc_dgl.tasks.clustering import cluster, score_clusters

    feat = data.inputs
    found = cluster(data.graph, feat, args.clusters, args.seed, k=args.k, directed=args.directed, device=args.device)
    metrics: dict[str, Any] = {
        "clusters": found.n_clusters,
        "sizes": np.bincount(found.labels).tolist(),
        "k": found.k,
        "modularity": found.modularity,
        "modularity_by_k": found.curve,
        "modularity_by_count": found.modularity_by_count,
    }
    if data.labels is not None and data.targets is None and (is_labelled := data.labels != "").any():
        metrics |= score_clusters(data.labels[is_labelled], found.labels[is_labelled])._asdict()
    metrics |= {"seed": args.seed, "data": describe(data, found.encoder)}

    writers: dict[str, Writer] = {
        "clusters.csv": partial(write_nodes, data=data, columns={"cluster": np.asarray(found.labels)}),
        "clusters.png": partial(draw_clusters, found=found),
    }
    if args.embeddings:
        writers["embeddings.csv"] = partial(write_embeddings, data=data, embedding=found.embedding)
    summary.show([*summary.of_input(metrics["data"]), *summary.of_clusters(metrics), results.write(writers, metrics)])
