"""The graphs under SGC_DGL_DATA that the node estimators are measured on, each with its splits and its metric."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from sgc_dgl import NodeClassifier, NodeRegressor, datasets
from sgc_dgl.datasets.dataset import undirected
from sgc_dgl.datasets.files import data_folder

CITATIONS = ("cora", "citeseer", "pubmed")
COUNTY_TARGETS = ("income", "education", "unemployment", "election")
# Each graph's metric, and its number of splits.
GRAPHS = {
    "minesweeper": ("auc", 3),
    "squirrel_filtered": ("accuracy", 10),
    "chameleon_filtered": ("accuracy", 10),
    "amazon_cs": ("accuracy", 1),
    "coauthor_cs": ("accuracy", 1),
    "amazon_fraud": ("average_precision", 3),
    **dict.fromkeys(COUNTY_TARGETS, ("r2", 5)),
    "college": ("accuracy", 3),
}


class Problem(NamedTuple):
    edges: np.ndarray
    feat: np.ndarray | sp.csr_array | None
    labels: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    metric: str = "accuracy"

    def fit(self, **options):
        estimator = NodeRegressor if self.metric == "r2" else NodeClassifier
        return estimator(metric=self.metric, **options).fit(self.edges, self.feat, self.labels, self.train, self.val)

    def score(self, model, with_labels):
        """In percent, on the test nodes. Only the labels of train are ever known."""
        return 100 * model.score(
            self.edges, self.feat, self.labels, self.test, known=self.train if with_labels else None
        )

    def dense_feat(self):
        return self.feat.toarray() if sp.issparse(self.feat) else self.feat

    def with_few_labels(self, seed):
        """20 labels a class, and 500 to validate on or a third of the rest."""
        random = np.random.RandomState(seed)
        order = random.permutation(np.flatnonzero(self.labels >= 0))
        train = np.concatenate([order[self.labels[order] == label][:20] for label in np.unique(self.labels[order])])
        rest = random.permutation(np.setdiff1d(order, train))
        val, test = np.split(rest, [min(500, len(rest) // 3)])
        return self._replace(train=train, val=val, test=test)


def load(name, split=0):
    """Published splits where there are some, and otherwise random ones with `split` as the seed."""
    if name in CITATIONS:
        data = datasets.load(name, "public")
        parts = (np.flatnonzero(mask) for mask in (data.train, data.val, data.test))
        return Problem(data.edges.numpy(), data.feat.numpy(), data.labels.numpy(), *parts)
    if name in COUNTY_TARGETS:
        return _counties(name, split)
    if name == "college":
        return _college(split)

    folder = data_folder() / "graphs"
    file = np.load(folder / f"{name}.npz")
    if "edges" in file:
        edges, feat, labels = file["edges"].T, file["node_features"], file["node_labels"]
        parts = [np.flatnonzero(file[f"{part}_masks"][split]) for part in ("train", "val", "test")]
    else:
        edges, feat, labels = np.stack(_sparse(file, "adj").nonzero()), _sparse(file, "attr"), file["labels"]
        if name == "amazon_fraud":
            parts = _random_split(np.arange(len(labels)), split, train_share=0.4)
        else:
            published = np.load(folder / f"{name}_split.npz")
            parts = [published[part] for part in ("train", "valid", "test")]
    return Problem(undirected(edges, len(labels)), feat, labels, *parts, GRAPHS[name][0])


def _counties(target, seed):
    """One of the seven numbers from the other six. Counties that lack it are unlabelled."""
    folder = data_folder() / "tables" / "counties"
    nodes, edges = pd.read_csv(folder / "nodes.csv", index_col="fips"), pd.read_csv(folder / "edges.csv")
    ends = np.stack([nodes.index.get_indexer(edges[end]) for end in ("source", "target")])
    feat = nodes.drop(columns=["state", target])
    parts = _random_split(np.flatnonzero(nodes[target].notna()), seed, train_share=0.6)
    return Problem(
        undirected(ends, len(nodes)), feat.fillna(feat.mean()).to_numpy(), nodes[target].to_numpy(), *parts, "r2"
    )


def _college(seed):
    """Gender from the other columns, on a 50/25/25 split of the students who gave it."""
    folder = data_folder() / "tables" / "college"
    nodes, edges = pd.read_csv(folder / "nodes.csv", index_col="id"), pd.read_csv(folder / "edges.csv")
    ends = np.stack([nodes.index.get_indexer(edges[end]) for end in edges.columns[:2]])
    labelled = np.random.RandomState(seed).permutation(np.flatnonzero(nodes["gender"].notna()))
    feat = pd.get_dummies(nodes.drop(columns="gender").astype("category")).to_numpy(np.float32)
    parts = np.split(labelled, [len(labelled) // 2, len(labelled) * 3 // 4])
    return Problem(undirected(ends, len(nodes)), feat, pd.factorize(nodes["gender"])[0], *parts)


def _random_split(nodes, seed, train_share):
    n_train = int(train_share * len(nodes))
    return np.split(np.random.RandomState(seed).permutation(nodes), [n_train, n_train + len(nodes) // 5])


def _sparse(file, key):
    return sp.csr_array((file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]), file[f"{key}_shape"])
