"""The SSGC authors' clustering sweep in plain SciPy and scikit-learn. As a script, it clusters a saved graph.

python benchmarks/clustering_peer.py FOLDER N_CLUSTERS
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize


def plain_sweep(links, feat, n_clusters, seed=0, starts=10):
    """Average hops 1 to k, project to rank 16, and raise k until the mean distance within clusters goes up."""
    scale = sp.diags(np.maximum(links.sum(1), 1) ** -0.5)
    operator = (scale @ links @ scale).tocsr().astype(np.float32)
    hop, total = feat, np.zeros_like(feat)
    least, best = np.inf, None
    for k in range(1, 61):
        hop = operator @ hop
        total += hop
        left, singular, _ = svds(total / k, 16, random_state=seed)
        rows = normalize(left * singular)
        labels = KMeans(n_clusters, n_init=starts, random_state=seed).fit_predict(rows)
        distance = np.mean([rows[labels == label].var(0).sum() for label in np.unique(labels)])
        if distance > least:
            break
        least, best = distance, (labels, k)
    return best


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    labels, _ = plain_sweep(sp.load_npz(folder / "links.npz"), np.load(folder / "feat.npy"), int(sys.argv[2]))
    np.save(folder / "clusters.npy", labels)
