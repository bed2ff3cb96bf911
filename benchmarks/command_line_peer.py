"""What a user would write in place of each command: pandas, scikit-learn, and DGL or SciPy for the hops.

python benchmarks/command_line_peer.py {train,predict,cluster} {dgl,scipy} FOLDER
"""

import pickle
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

CLUSTERS = 7


def read(folder):
    nodes = pd.read_csv(folder / "nodes.csv", dtype={"id": str}, index_col="id")
    edges = pd.read_csv(folder / "edges.csv")
    ends = [nodes.index.get_indexer(edges[end]) for end in ("source", "target")]
    listed = sp.csr_array((np.ones(len(edges), bool), ends), shape=(len(nodes),) * 2)
    return nodes, (listed + listed.T).tocoo()


def filtered(links, feat, library, depths):
    """Yield SSGC's features for each k in `depths`."""
    scale = (1 + np.bincount(links.row, minlength=len(feat)))[:, None].astype(np.float32) ** -0.5
    if library == "dgl":
        import sgc_dgl  # noqa: F401  (on Python 3.12, DGL imports only after it)

        import dgl  # isort: skip
        import torch  # isort: skip

        graph = dgl.graph((links.row, links.col), num_nodes=len(feat))

        def neighbours(rows):
            return dgl.ops.copy_u_sum(graph, torch.from_numpy(rows)).numpy()
    else:
        neighbours = links.tocsr().astype(np.float32).dot
    hop, total = feat, np.zeros_like(feat)
    for k in range(max(depths) + 1):
        if k in depths:
            yield k, 0.05 * feat + 0.95 * total / k if k else feat
        scaled = hop * scale
        hop = (neighbours(scaled) + scaled) * scale
        total += hop


def train(nodes, links, feat, library, folder):
    from matplotlib.figure import Figure
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import confusion_matrix, f1_score

    labels = nodes["label"].to_numpy()
    part = np.random.default_rng(0).integers(5, size=len(labels))
    learn, val, test = part > 1, part == 1, part == 0
    trials = []
    for (k, rows), c in product(filtered(links, feat, library, (0, 2, 8)), (1, 30)):
        model = LogisticRegression(C=c, max_iter=200).fit(rows[learn], labels[learn])
        trials.append((model.score(rows[val], labels[val]), k, model, rows))
    _, k, model, rows = max(trials, key=lambda trial: trial[0])
    (folder / "peer.pickle").write_bytes(pickle.dumps((k, model)))
    predicted = write(nodes, model, rows, folder)[test]
    print(
        f"with the graph {np.mean(predicted == labels[test]):.1%}", f1_score(labels[test], predicted, average="macro")
    )
    figure = Figure(figsize=(12, 5.6))
    left, right = figure.subplots(1, 2)
    left.plot([trial[1] for trial in trials], [trial[0] for trial in trials], "o")
    right.imshow(confusion_matrix(labels[test], predicted))
    figure.savefig(folder / "peer.png")


def predict(nodes, links, feat, library, folder):
    k, model = pickle.loads((folder / "peer.pickle").read_bytes())
    write(nodes, model, next(filtered(links, feat, library, (k,)))[1], folder)


def write(nodes, model, rows, folder):
    chances = model.predict_proba(rows)
    predicted = model.classes_[chances.argmax(axis=1)]
    pd.DataFrame({"prediction": predicted, "confidence": chances.max(axis=1)}, nodes.index).to_csv(folder / "peer.csv")
    return predicted


def cluster(nodes, links, feat, library, folder):
    """The SSGC paper's sweep: raise k until the distance within clusters goes up."""
    from matplotlib.figure import Figure
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.metrics import normalized_mutual_info_score
    from sklearn.preprocessing import normalize

    best = None
    for _, rows in filtered(links, feat, library, (1, 2, 4, 8, 12, 16, 24, 32, 45, 60)):
        points = normalize(TruncatedSVD(16, random_state=0).fit_transform(rows))
        means = KMeans(CLUSTERS, n_init=1, random_state=0).fit(points)
        if best and means.inertia_ > best[0].inertia_:
            break
        best = means, points
    labels, points = best[0].labels_, best[1]
    print(f"NMI {normalized_mutual_info_score(nodes['label'], labels):.1%}")
    pd.DataFrame({"cluster": labels}, nodes.index).to_csv(folder / "peer.csv")
    figure = Figure(figsize=(12, 5.6))
    figure.subplots().scatter(*points[:10_000, 1:3].T, 4, labels[:10_000])
    figure.savefig(folder / "peer.png")


if __name__ == "__main__":
    command, library, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    nodes, links = read(folder)
    feat = np.ascontiguousarray(nodes.drop(columns="label").to_numpy(np.float32))
    {"train": train, "predict": predict, "cluster": cluster}[command](nodes, links, feat, library, folder)
