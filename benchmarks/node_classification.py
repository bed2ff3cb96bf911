"""Node classification beside its peers: python benchmarks/node_classification.py {accuracy,speed,memory,processes}.

It reads the Planetoid files and graphs/{cora_ml,amazon_cs,chameleon_filtered}.npz under SGC_DGL_DATA.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp
import torch
from graphs import power_law
from harness import print_header, print_row, resident, time_together

from sgc_dgl import SSGC, NodeClassifier, datasets, filters, propagate
from sgc_dgl.datasets.dataset import Dataset, undirected
from sgc_dgl.datasets.files import data_folder
from sgc_dgl.tasks import recipes

ROOT = Path(__file__).parents[1]
OTHERS = ("cora_ml", "amazon_cs", "chameleon_filtered")


def load(name):
    if name not in OTHERS:
        return datasets.load(name, "public")
    file = np.load(data_folder() / "graphs" / f"{name}.npz")
    if "edges" in file:
        edges, feat, labels = file["edges"].T, file["node_features"], file["node_labels"]
    else:
        links, feat = (
            sp.csr_array((file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]), file[f"{key}_shape"])
            for key in ("adj", "attr")
        )
        edges, feat, labels = np.stack(links.nonzero()), feat.toarray(), file["labels"]
    data = Dataset.from_arrays(name, undirected(edges, len(feat)), feat, labels, [], [], [])
    return few_labels(data, 0)


def few_labels(data, seed):
    rest = int((data.labels >= 0).sum()) - 20 * data.n_classes
    return data.random_split(seed, 20, min(500, rest // 3), rest - min(500, rest // 3))


def half_labelled(data, seed):
    order = np.random.RandomState(seed).permutation(np.flatnonzero(data.labels >= 0))
    parts = np.split(order, [len(order) // 2, len(order) * 3 // 4])
    return Dataset.from_arrays(data.name, data.edges.numpy(), data.feat.numpy(), data.labels.numpy(), *parts)


def search(data, seed=0):
    return NodeClassifier(seed=seed).fit(data.edges, data.feat, data.labels, data.train, data.val)


def search_score(data, seed):
    return 100 * float((search(data, seed).predict(data.edges, data.feat) == data.labels)[data.test].double().mean())


def baseline_scores(data):
    """Cora's SSGC recipe, and scikit-learn's logistic regression on the features, with C chosen on val."""
    from sklearn.linear_model import LogisticRegression

    feat, model = recipes.row_normalize(data.feat), SSGC(data.feat.shape[1], data.n_classes)
    recipes.fit_adam(model, data.edges, feat, data.labels, data.train, recipes.RECIPES["cora"]["ssgc"])
    train, val, test = (
        (sp.csr_array(data.feat[part]), data.labels[part]) for part in (data.train, data.val, data.test)
    )
    fits = [LogisticRegression(C=c, max_iter=1000).fit(*train) for c in (0.1, 1, 10)]
    best = max(fits, key=lambda fit: fit.score(*val))
    return 100 * recipes.accuracy(model, data.edges, feat, data.labels, data.test), 100 * best.score(*test)


def accuracy(args):
    print_header("Public split", "NodeClassifier, mean of 10 seeds", "Lowest", "Highest")
    for name in recipes.RECIPES:
        scores = [search_score(load(name), seed) for seed in range(10)]
        print_row(name, float(np.mean(scores)), min(scores), max(scores))
    print_header("Graph", "Split", "NodeClassifier", "SSGC recipe", "Features alone", "Least lead on any split")
    for name in (*recipes.RECIPES, *OTHERS):
        whole = load(name)
        for split in few_labels, half_labelled:
            drawn = ((split(whole, seed), seed) for seed in range(100, 105))
            scores = np.array([(search_score(data, seed), *baseline_scores(data)) for data, seed in drawn])
            print_row(name, split.__name__, *scores.mean(0), f"{(scores[:, 0] - scores[:, 1:].max(1)).min():+.1f}")


def speed(args):
    """Each call starts from a new graph, and ends with a trained model."""
    import node_classification_peer as peer

    torch.optim.Adam(
        [torch.zeros(1)]
    )  # The first optimiser of a process takes a second, which is not the peer's fault.
    print_header("Graph", "Job", "Ours (ms)", "Peer", "Peer (ms)", "Ratio")

    def compare(data, job, ours, rival, theirs):
        problem = data.feat if job == "search" else recipes.row_normalize(data.feat), data.labels, data.train
        calls = {
            "ours": lambda: ours(data, *problem),
            "peer": lambda: theirs(peer.looped(data.edges, len(data.feat)), *problem),
        }
        calls["ours"]()  # Loads the kernels.
        times = time_together(calls, rounds=args.rounds)
        print_row(data.name, job, times["ours"], rival, times["peer"], times["peer"] / times["ours"])

    for name, by_model in recipes.RECIPES.items():
        for (kind, recipe), k in zip(by_model.items(), (2, 16), strict=True):

            def ours(data, feat, labels, train, kind=kind, recipe=recipe):
                model = recipes.MODELS[kind](feat.shape[1], data.n_classes)
                recipes.fit_adam(model, data.edges, feat, labels, train, recipe)

            compare(load(name), kind, ours, f"SGConv, k = {k}", lambda *p, k=k, r=recipe: peer.sgconv(*p, k, *r))
    for name in (*recipes.RECIPES, "amazon_cs"):
        compare(load(name), "search", lambda data, *_: search(data), "GCN", peer.gcn)


def planted(nodes, edges, width, classes):
    """A generated graph whose classes follow its links, with noisy dense features and a 55/15/30 split."""
    torch.manual_seed(0)
    links = power_law(nodes, edges)
    labels = torch.nn.functional.batch_norm(
        propagate(links, torch.randn(nodes, classes), filters.sgc(3)), None, None, training=True
    ).argmax(1)
    feat = torch.randn(classes, width)[labels] * 2 / width**0.5 + torch.randn(nodes, width)
    train, val, test = np.split(torch.randperm(nodes).numpy(), [nodes * 55 // 100, nodes * 70 // 100])
    one_way = links[:, links[0] < links[1]].numpy()
    return SimpleNamespace(edges=one_way, feat=feat.numpy(), labels=labels.numpy(), train=train, val=val, test=test)


def memory(args):
    data, random = planted(30_000, 500_000, 1, 15), np.random.RandomState(0)
    words = random.randint(8000, size=(30_000, 60))
    words[:, :4] = words[:, :4] // 15 * 15 % 7995 + data.labels[:, None]
    feat = sp.csr_array((np.ones(words.size, np.float32), words.ravel(), np.arange(0, words.size + 1, 60)))
    edges = undirected(data.edges, 30_000)
    print_header("30,000 by 8,000, sparse", "Seconds", "Peak of the process (MB)", "Chosen")
    for train in data.train[:300], data.train:
        start = time.perf_counter()
        model = NodeClassifier().fit(edges, feat, data.labels, train, data.val)
        model.predict(edges, feat)
        print_row(f"{len(train):,} labels", time.perf_counter() - start, resident("VmHWM"), model.settings_)


def write_inputs(folder):
    """The citation graphs for the peer, and generated stand-ins for Reddit and arxiv in those data sets' layouts."""
    sys.path.append(str(ROOT))
    from tests.datasets.layouts import write_ogb, write_reddit

    for name, by_model in recipes.RECIPES.items():
        data = datasets.load(name)
        parts = {part: getattr(data, part) for part in ("edges", "feat", "labels", "train", "test")}
        np.savez(folder / name, recipes=list(by_model.values()), **parts)
    write_reddit(folder / "reddit_69f818f5", planted(50_000, 7_600_000, 602, 41))
    write_ogb(folder / "ogbn_arxiv", "arxiv", planted(169_343, 2_300_000, 128, 40))


def processes(args):
    """Whole programs, imports included: the best of several runs, since the first fills each side's caches."""
    folder = args.scratch
    if not (folder / "ogbn_arxiv").is_dir():
        folder.mkdir(exist_ok=True)
        write_inputs(folder)
    jobs = {name: ([f"train_{name}.py"], ["recipes", folder / f"{name}.npz"]) for name in recipes.RECIPES}
    for name in "citeseer", "pubmed":
        jobs[f"{name}-search"] = [f"train_{name}.py", "--model=auto", "--runs=1"], ["gcn", folder / f"{name}.npz"]
    jobs["reddit"] = ["train_reddit.py", f"--data-dir={folder}"], ["reddit", folder]
    jobs["arxiv"] = ["train_ogb.py", f"--data-dir={folder}"], ["arxiv", folder]

    def run(script, *arguments):
        start = time.perf_counter()
        printed = subprocess.run(
            [sys.executable, script, *arguments], capture_output=True, text=True, check=True
        ).stdout
        return time.perf_counter() - start, " / ".join(re.findall(r"test \S+ ([\d.]+)", printed))

    print_header("Program", "Ours (s)", "Accuracy", "Peer (s)", "Accuracy", "Ratio")
    for name in args.only or jobs:
        (script, *options), job = jobs[name]
        ours = min(run(ROOT / "examples" / script, *options) for _ in range(args.rounds))
        theirs = min(run(ROOT / "benchmarks/node_classification_peer.py", *job) for _ in range(args.rounds))
        print_row(name, *ours, *theirs, theirs[0] / ours[0])


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, speed, memory, processes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="rows of the table of processes")
    parser.add_argument("--scratch", type=Path, help="a folder to keep the generated inputs in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.scratch = arguments.scratch or Path(scratch)
        tables[arguments.table](arguments)
