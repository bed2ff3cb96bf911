"""Time and score `cluster` beside the authors' sweep in plain SciPy and scikit-learn. Needs SGC_DGL_DATA.

python -m benchmarks.clustering {scores,number,speed,process,scale} [GRAPH ...] [--seeds N]
"""

import argparse
import tempfile
from functools import partial

import numpy as np
import scipy.sparse as sp

from benchmarks.clustering.peer import plain_sweep
from benchmarks.graphs import planted
from benchmarks.harness import peak_memory, print_header, print_row, time_process, timed
from sgc_dgl import cluster, datasets, score_clusters
from sgc_dgl.datasets.files import data_folder
from sgc_dgl.learning.adjacency import adjacency
from sgc_dgl.learning.symmetry import symmetrize

CITATIONS = ["cora", "citeseer", "pubmed"]
GRAPHS = [*CITATIONS, "cora_ml", "amazon_cs", "coauthor_cs", "acm", "chameleon_filtered"]
SCRIPT = """
import sys, numpy, scipy.sparse, sgc_dgl
links, feat = scipy.sparse.load_npz(sys.argv[1] + "/links.npz"), numpy.load(sys.argv[1] + "/feat.npy")
numpy.save(sys.argv[1] + "/clusters.npy", sgc_dgl.cluster(links, feat, int(sys.argv[2])).labels)
"""


def load(name):
    """An undirected adjacency matrix, features as they are stored, and the classes. A number makes a planted graph."""
    if name.isdigit():
        edges, feat, classes = planted(int(name), 10 * int(name), width=64, classes=20, signal=0.25, homophily=0.5)
        return adjacency(edges, num_nodes=int(name)), feat.numpy(), classes.numpy()
    if name in CITATIONS:
        data = datasets.load(name, "public")
        return adjacency(data.edges, num_nodes=len(data.feat)), data.feat.numpy(), data.labels.clamp(min=0).numpy()
    file = np.load(data_folder() / "graphs" / f"{name}.npz")
    if "edges" in file:
        links, feat, classes = adjacency(file["edges"].T), file["node_features"], file["node_labels"]
    elif "paper_author" in file:  # Papers are linked by a common author.
        authorship = sp.csr_array((np.ones(len(file["paper_author"])), file["paper_author"].T))
        links, feat, classes = authorship @ authorship.T, stored_matrix(file, "attr"), file["labels"]
    else:
        links, feat, classes = stored_matrix(file, "adj"), stored_matrix(file, "attr"), file["labels"]
    return symmetrize(links != 0).astype(np.float32), feat.astype(np.float32), classes


def stored_matrix(file, name):
    return sp.csr_array(tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr")), file[f"{name}_shape"])


def load_dense(name):
    links, feat, classes = load(name)
    return links, feat.toarray() if sp.issparse(feat) else feat, classes


def ours(links, feat, n_clusters, seed=0):
    found = cluster(links, feat, n_clusters, seed)
    return found.labels, found.k


def measure(method, graph, seeds):
    """For each seed: seconds, k, accuracy and NMI."""
    links, feat, classes = graph
    for seed in range(seeds):
        seconds, (labels, k) = timed(method, links, feat, int(classes.max()) + 1, seed)
        yield seconds, k, *np.multiply(100, score_clusters(classes, labels))


def scores(names, seeds):
    print_header("Graph", "Accuracy", "NMI", "Lowest and highest accuracy", "Median k")
    for name in names or GRAPHS:
        _, k, accuracy, nmi = np.transpose(list(measure(ours, load(name), seeds or 50)))
        print_row(name, accuracy.mean(), nmi.mean(), f"{accuracy.min():.1f} to {accuracy.max():.1f}", np.median(k))


def number(names, seeds):
    """What is found when the number of clusters is not given."""
    print_header("Graph", "Classes", "Clusters chosen", "NMI")
    for name in names or [*GRAPHS, "10000"]:
        links, feat, classes = load(name)
        results = [cluster(links, feat, seed=seed) for seed in range(seeds or 3)]
        nmi = 100 * np.mean([score_clusters(classes, found.labels).nmi for found in results])
        print_row(name, classes.max() + 1, ", ".join(str(found.n_clusters) for found in results), nmi)


def speed(names, seeds):
    print_header("Graph", "`cluster`, s", "Plain sweep, s", "Speed-up", "Its median k", "Its accuracy", "Its NMI")
    for name in names or GRAPHS:
        graph = load_dense(name)
        next(measure(ours, graph, 1))  # Load the kernels. `process` counts that cost.
        mine, theirs = (np.median(list(measure(method, graph, seeds or 3)), 0) for method in (ours, plain_sweep))
        print_row(name, mine[0], theirs[0], theirs[0] / mine[0], *theirs[1:])


def process(names, rounds):
    print_header("Whole process, s", "Script with `cluster`", "Script with the plain sweep")
    for name in names or CITATIONS:
        links, feat, classes = load_dense(name)
        with tempfile.TemporaryDirectory() as folder:
            sp.save_npz(f"{folder}/links.npz", links)
            np.save(f"{folder}/feat.npy", feat)
            scripts = ["-c", SCRIPT], ["-m", "benchmarks.clustering.peer"]
            runs = [time_process(*script, folder, classes.max() + 1, rounds=rounds or 3) for script in scripts]
        print_row(name, *(run.seconds for run in runs))


def scale(sizes, _):
    print_header("Nodes", "Seconds", "k", "Accuracy", "NMI", "Added MB")
    next(measure(ours, load("10000"), 1))
    for size in sizes or ("10000", "100000", "1000000"):
        results = []
        memory = peak_memory(partial(results.extend, measure(ours, load(size), 1)))
        print_row(f"{int(size):,}", *results[0], memory)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, number, speed, process, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("graphs", nargs="*", help="names, or numbers of nodes")
    parser.add_argument("--seeds", type=int, help="how many runs")
    args = parser.parse_args()
    parts[args.part](args.graphs, args.seeds)
