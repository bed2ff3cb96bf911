"""What the training examples share: their options, and the loop over models and seeds."""

import argparse
import statistics
import time

import torch

from sgc_dgl import NodeClassifier, datasets, prepare
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks import recipes


def options(description, models, default, runs):
    """A parser with the options of every example."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", nargs="+", choices=models, default=default)
    parser.add_argument("--runs", type=positive, default=runs, help="each has its own seed")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data-dir", help="default: SGC_DGL_DATA, or else your cache")
    return parser


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, but is {text}")
    return int(text)


def or_exit(load, *args, **kwargs):
    """Call `load`. If files are missing or wrong, exit with its advice and no traceback."""
    try:
        return load(*args, **kwargs)
    except (OSError, ValueError, ImportError) as error:
        raise SystemExit(error) from None


def report(args, run, metric="accuracy"):
    """For each model, print the mean and deviation of the test score `run(model, seed)`, and the time."""
    for name in args.model:
        start, scores = time.perf_counter(), []
        for seed in progress_bar(name, range(args.seed, args.seed + args.runs), unit=" runs"):
            torch.manual_seed(seed)
            scores.append(100 * run(name, seed))
        summary = f"{statistics.mean(scores):.1f} +/- {statistics.pstdev(scores):.1f}"
        print(f"{name.upper():4}  test {metric} {summary}  ({args.runs} runs in {time.perf_counter() - start:.1f} s)")


def train_citation(dataset, description):
    """The whole program for a citation graph. The model `auto` is `NodeClassifier`, which finds its own recipe."""
    parser = options(description, [*recipes.MODELS, "auto"], default=list(recipes.MODELS), runs=10)
    parser.add_argument("--split", choices=["public", "random"], default="public")
    args = parser.parse_args()
    whole = or_exit(datasets.load, dataset, data_dir=args.data_dir)
    graph, raw = prepare(whole.edges, num_nodes=len(whole.feat)), whole.feat.to(args.device)
    feat = recipes.row_normalize(raw)

    def run(name, seed):
        data = whole.random_split(seed) if args.split == "random" else whole
        if name == "auto":
            model = NodeClassifier(seed=seed).fit(graph, raw, data.labels, data.train, data.val)
            return (model.predict(graph, raw).cpu() == data.labels)[data.test].double().mean().item()
        model = recipes.MODELS[name](feat.shape[1], data.n_classes).to(args.device)
        recipes.fit_adam(model, graph, feat, data.labels, data.train, recipes.RECIPES[dataset][name])
        return recipes.accuracy(model, graph, feat, data.labels, data.test)

    report(args, run)
