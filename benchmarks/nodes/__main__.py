"""The node estimators beside their peers.

python -m benchmarks.nodes {accuracy,citations,few_labels,known_labels,no_features,speed}

All read SGC_DGL_DATA. For a graph of ogbn-products' size, see benchmarks.nodes.scale.
"""

import argparse
import statistics

import numpy as np
import torch

from benchmarks.harness import keep_freed_memory, print_header, print_row, timed
from benchmarks.nodes.baselines import boosting, label_propagation
from benchmarks.nodes.data import CITATIONS, GRAPHS, load


def accuracy(args):
    print_header(
        "Graph",
        "Metric",
        "Splits",
        "With train's labels",
        "With none",
        '`head="linear"`',
        "Boosting on neighbour means",
    )
    for name in args.only or GRAPHS:
        metric, n_splits = GRAPHS[name]
        problems = [load(name, split) for split in range(n_splits)]
        print_row(name, metric, n_splits, *np.mean([compare(problem) for problem in problems], 0))


def compare(problem):
    model, linear = problem.fit(), problem.fit(head="linear")
    scores = problem.score(model, with_labels=True), problem.score(model, with_labels=False)
    return *scores, problem.score(linear, with_labels=False), boosting(problem)


def few_labels(args):
    print_header(
        "Graph, 20 labels a class", "With train's labels", "With none", '`head="linear"`', "Boosting on neighbour means"
    )
    for name in args.only or (*CITATIONS, "amazon_cs", "chameleon_filtered"):
        print_row(name, *np.mean([compare(load(name).with_few_labels(seed)) for seed in range(100, 103)], 0))


def known_labels(args):
    """One model, given more and more of train's labels, or only those of some classes."""
    counts = 1, 5, 20, 100, 500
    print_header(
        "Graph", "None", *map(str, counts), "A third", "All", "One class", "All but one", "One class is 1 in 4"
    )
    for name in args.only or ("college", "amazon_cs", "minesweeper", "chameleon_filtered", "income"):
        problem = load(name)
        model, train = problem.fit(), np.random.RandomState(0).permutation(problem.train)
        labels = problem.labels[train]
        is_chosen = labels > np.median(labels) if problem.metric == "r2" else labels == np.bincount(labels).argmax()
        thinned = ~is_chosen | (np.arange(len(train)) % 4 == 0)
        parts = (
            *(train[:count] for count in counts),
            train[::3],
            train,
            train[is_chosen],
            train[~is_chosen],
            train[thinned],
        )
        arguments = problem.edges, problem.feat, problem.labels, problem.test
        print_row(name, *(100 * model.score(*arguments, known=known) for known in (None, *parts)))


def citations(args):
    print_header("Public split", "Mean of 10 seeds", "Lowest", "Highest")
    for name in args.only or CITATIONS:
        problem = load(name)
        scores = [problem.score(problem.fit(seed=seed), with_labels=False) for seed in range(10)]
        print_row(name, statistics.mean(scores), min(scores), max(scores))


def no_features(args):
    print_header("Graph", "Labels", "`feat=None`", "Label propagation")
    for name in args.only or ("cora", "amazon_cs"):
        whole = load(name)._replace(feat=None)
        drawn = [whole.with_few_labels(seed) for seed in range(100, 103)]
        for title, problems in ("published split", [whole]), ("20 a class, 3 splits", drawn):
            scores = [(each.score(each.fit(), with_labels=True), label_propagation(each)) for each in problems]
            print_row(name, title, *np.mean(scores, 0))


def speed(args):
    """The whole search beside one run of a network with no validation. Both start from a list of edges."""
    from benchmarks.nodes import peer

    def train_peer(problem, **options):
        feat, labels = torch.tensor(problem.dense_feat(), dtype=torch.float32), torch.tensor(problem.labels)
        labels = labels.float() if problem.metric == "r2" else labels.long()
        network = peer.sage if options else peer.gcn
        return timed(
            lambda: network(peer.looped(torch.tensor(problem.edges), len(feat)), feat, labels, problem.train, **options)
        )[0]

    keep_freed_memory()
    warm_up = load("income")  # Loads each side's libraries and kernels.
    warm_up.fit()
    train_peer(warm_up, epochs=2)

    print_header("Graph", "The whole search (s)", "Peer", "One run of 200 epochs (s)", "Ratio")
    for name in args.only or (*CITATIONS, *list(GRAPHS)[:7]):
        problem = load(name)
        ours = statistics.median(timed(problem.fit)[0] for _ in range(args.rounds))
        if name in CITATIONS:
            title, theirs = "GCN", statistics.median(train_peer(problem) for _ in range(args.rounds))
        else:
            setup = train_peer(problem, epochs=1)
            epoch = (train_peer(problem, epochs=args.epochs) - setup) / (args.epochs - 1)
            title, theirs = "SAGE", setup + 199 * epoch
        print_row(name, ours, title, theirs, theirs / ours)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, citations, few_labels, known_labels, no_features, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--only", nargs="+", metavar="GRAPH")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs, of which the median is shown")
    parser.add_argument("--epochs", type=int, default=200, help="time SAGE for fewer epochs, and scale up to 200")
    arguments = parser.parse_args()
    tables[arguments.table](arguments)
