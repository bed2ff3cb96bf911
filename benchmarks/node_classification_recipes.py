"""The papers' recipes beside DGL's `SGConv`: python benchmarks/node_classification_recipes.py {speed,processes}."""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from graphs import planted
from harness import keep_freed_memory, print_header, print_row, time_process, time_together

from sgc_dgl import datasets
from sgc_dgl.tasks import recipes

ROOT = Path(__file__).resolve().parents[1]
HOPS = {"sgc": 2, "ssgc": 16}


def speed(args):
    """Each call starts from a new graph, and ends with a trained model."""
    import node_classification_peer as peer

    def ours(data, feat, kind, recipe):
        model = recipes.MODELS[kind](feat.shape[1], data.n_classes)
        recipes.fit_adam(model, data.edges, feat, data.labels, data.train, recipe)

    def theirs(data, feat, kind, recipe):
        peer.sgconv(peer.looped(data.edges, len(feat)), feat, data.labels, data.train, HOPS[kind], *recipe)

    keep_freed_memory()
    print_header("Graph", "Model", "Ours (ms)", "SGConv with as many hops (ms)", "Ratio")
    for name, by_model in recipes.RECIPES.items():
        data = datasets.load(name, "public")
        feat = recipes.row_normalize(data.feat)
        for kind, recipe in by_model.items():
            calls = {call.__name__: partial(call, data, feat, kind, recipe) for call in (ours, theirs)}
            times = time_together(calls, rounds=args.rounds)
            print_row(name, kind, times["ours"], times["theirs"], times["theirs"] / times["ours"])


def stand_in(nodes, edges, width, classes):
    """A generated graph with a 55/15/30 split, and each pair listed once."""
    links, feat, labels = (part.numpy() for part in planted(nodes, edges, width, classes, signal=0.5 / width**0.5))
    order = torch.randperm(nodes, generator=torch.Generator().manual_seed(0)).numpy()
    train, val, test = np.split(order, [nodes * 55 // 100, nodes * 70 // 100])
    return SimpleNamespace(
        edges=links[:, links[0] < links[1]], feat=feat, labels=labels, train=train, val=val, test=test
    )


def write_inputs(folder):
    """The citation graphs for the peer, and generated stand-ins for Reddit and arxiv in those data sets' layouts."""
    sys.path.append(str(ROOT))
    from tests.datasets.layouts import write_ogb, write_reddit

    for name, by_model in recipes.RECIPES.items():
        data = datasets.load(name)
        parts = {part: getattr(data, part) for part in ("edges", "feat", "labels", "train", "test")}
        np.savez(folder / name, recipes=list(by_model.values()), **parts)
    write_reddit(folder / "reddit_69f818f5", stand_in(50_000, 7_600_000, 602, 41))
    write_ogb(folder / "ogbn_arxiv", "arxiv", stand_in(169_343, 2_300_000, 128, 40))


def processes(args):
    """Whole programs, imports included: the median of several runs."""
    folder = args.scratch.resolve()
    if not (folder / "ogbn_arxiv").is_dir():
        folder.mkdir(exist_ok=True)
        write_inputs(folder)
    jobs = {name: ([f"train_{name}.py"], ["recipes", folder / f"{name}.npz"]) for name in recipes.RECIPES}
    for name in "citeseer", "pubmed":
        jobs[f"{name}-search"] = [f"train_{name}.py", "--model=auto", "--runs=1"], ["gcn", folder / f"{name}.npz"]
    jobs["reddit"] = ["train_reddit.py", f"--data-dir={folder}"], ["reddit", folder]
    jobs["arxiv"] = ["train_ogb.py", f"--data-dir={folder}"], ["arxiv", folder]

    def run(*command):
        process = time_process(*command, rounds=args.rounds)
        return process.seconds, " / ".join(re.findall(r"test \S+ ([\d.]+)", process.printed))

    print_header("Program", "Ours (s)", "Accuracy", "Peer (s)", "Accuracy", "Ratio")
    for name in args.only or jobs:
        (script, *options), job = jobs[name]
        ours, theirs = run(ROOT / "examples" / script, *options), run("node_classification_peer.py", *job)
        print_row(name, *ours, *theirs, theirs[0] / ours[0])


if __name__ == "__main__":
    tables = {table.__name__: table for table in (speed, processes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="rows of the table of processes")
    parser.add_argument("--scratch", type=Path, help="a folder to keep the generated inputs in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.scratch = arguments.scratch or Path(scratch)
        tables[arguments.table](arguments)
