"""Time and score `cluster` beside the authors' sweep in plain SciPy and scikit-learn. Needs SGC_DGL_DATA.

python benchmarks/clustering.py {scores,speed,process,scale} [GRAPH ...] [--seeds N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from clustering_peer import plain_sweep
from harness import peak_memory, print_header, print_row

from sgc_dgl import cluster, datasets
from sgc_dgl.datasets.files import data_folder
from sgc_dgl.tasks.clustering import score_clusters

HERE = Path(__file__).parent
CITATIONS = ["cora", "citeseer", "pubmed"]
OTHERS = ["cora_ml", "amazon_cs", "chameleon_filtered"]
SCRIPT = """
import sys, numpy, scipy.sparse, sgc_dgl
links, feat = scipy.sparse.load_npz(sys.argv[1] + "/links.npz"), numpy.load(sys.argv[1] + "/feat.npy")
numpy.save(sys.argv[1] + "/clusters.npy", sgc_dgl.cluster(links, feat, int(sys.argv[2])).labels)
"""


def load(name):
    """An undirected adjacency matrix, dense features and the classes."""
    if name in CITATIONS:
        data = datasets.load(name, "public")
        edges, feat, classes = data.edges.numpy(), data.feat.numpy(), data.labels.clamp(min=0).numpy()
    elif "edges" in (file := np.load(data_folder() / "graphs" / f"{name}.npz")):
        edges, feat, classes = file["edges"].T, file["node_features"], file["node_labels"]
    else:
        links, words = (
            sp.csr_array(tuple(file[f"{kind}_{part}"] for part in ("data", "indices", "indptr")), file[f"{kind}_shape"])
            for kind in ("adj", "attr")
        )
        edges, feat, classes = links.nonzero(), words.toarray(), file["labels"]
    return undirected(edges, len(feat)), feat.astype(np.float32), classes


def planted(n_nodes, n_classes=20):
    """Ten edges a node, half of them inside its class, and 64 noisy features."""
    random = np.random.default_rng(0)
    classes = np.arange(n_nodes) % n_classes
    source, target = random.integers(n_nodes, size=(2, 5 * n_nodes))
    target = np.where(random.random(len(source)) < 0.5, target - classes[target] + classes[source], target)
    feat = random.standard_normal((n_nodes, 64), np.float32)
    feat += 0.25 * random.standard_normal((n_classes, 64), np.float32)[classes]
    return undirected((source, target), n_nodes), feat, classes


def undirected(edges, size):
    listed = sp.csr_array((np.ones(len(edges[0]), bool), tuple(edges)), shape=(size, size))
    return (listed + listed.T).astype(np.float32)


def ours(links, feat, n_clusters, seed=0):
    found = cluster(links, feat, n_clusters, seed)
    return found.labels, found.k


def measure(method, graph, seeds):
    """For each seed: seconds, k, accuracy and NMI."""
    links, feat, classes = graph
    for seed in range(seeds):
        start = time.perf_counter()
        labels, k = method(links, feat, int(classes.max()) + 1, seed)
        yield time.perf_counter() - start, k, *np.multiply(100, score_clusters(classes, labels))


def scores(names, seeds):
    print_header("Graph", "Accuracy", "NMI", "Lowest and highest accuracy", "Median k")
    for name in names or CITATIONS + OTHERS:
        _, k, accuracy, nmi = np.transpose(list(measure(ours, load(name), seeds or 10)))
        print_row(name, accuracy.mean(), nmi.mean(), f"{accuracy.min():.1f} to {accuracy.max():.1f}", np.median(k))


def speed(names, seeds):
    print_header("Graph", "`cluster`, s", "Plain sweep, s", "Speed-up", "Its mean k", "Its accuracy", "Its NMI")
    for name in names or CITATIONS + OTHERS:
        graph = load(name)
        next(measure(ours, graph, 1))  # Load the kernels. `process` counts that cost.
        mine, theirs = (np.mean(list(measure(method, graph, seeds or 3)), 0) for method in (ours, plain_sweep))
        print_row(name, mine[0], theirs[0], theirs[0] / mine[0], *theirs[1:])


def process(names, rounds):
    print_header("Whole process, s", "Script with `cluster`", "`examples/cluster.py`", "Script with the plain sweep")
    for name in names or CITATIONS:
        links, feat, classes = load(name)
        with tempfile.TemporaryDirectory() as folder:
            sp.save_npz(f"{folder}/links.npz", links)
            np.save(f"{folder}/feat.npy", feat)
            job = folder, str(classes.max() + 1)
            commands = ["-c", SCRIPT, *job], ["../examples/cluster.py", name], ["clustering_peer.py", *job]
            seconds = [[time_process(*command) for command in commands] for _ in range(rounds or 3)]
        print_row(name, *np.median(seconds, 0))


def time_process(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=HERE, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def scale(sizes, _):
    print_header("Nodes", "Seconds", "k", "Accuracy", "NMI", "Added MB")
    next(measure(ours, planted(10_000), 1))
    for size in map(int, sizes or (10_000, 100_000, 1_000_000)):
        results = []
        memory = peak_memory(partial(results.extend, measure(ours, planted(size), 1)))
        print_row(f"{size:,}", *results[0], memory)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, speed, process, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("graphs", nargs="*", help="names or, for scale, numbers of nodes")
    parser.add_argument("--seeds", type=int, help="how many runs to average")
    args = parser.parse_args()
    parts[args.part](args.graphs, args.seeds)
