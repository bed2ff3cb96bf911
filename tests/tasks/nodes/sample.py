from types import SimpleNamespace

import numpy as np


def sample(nodes=400, width=200, words=10, homophily=0.9, seed=0):
    """Documents of `words` words in four classes, a quarter of the words typical of the class, with about six links."""
    random = np.random.RandomState(seed)
    labels = np.arange(nodes) % 4
    drawn = random.randint(width, size=(nodes, words))
    drawn = np.where(random.rand(nodes, words) < 0.25, drawn % 20 // 4 * 4 + labels[:, None], drawn)
    feat = np.zeros((nodes, width), np.float32)
    np.add.at(feat, (np.arange(nodes)[:, None], drawn), 1)
    source, target = random.randint(nodes, size=(2, 3 * nodes))
    target = np.where(random.rand(3 * nodes) < homophily, target // 4 * 4 + labels[source], target)
    edges = np.concatenate([[source, target], [target, source]], axis=1)
    train, val, test = np.split(np.arange(nodes), [nodes // 5, nodes // 2])
    return SimpleNamespace(graph=edges, feat=feat, labels=labels, train=train, val=val, test=test)


def fit(model, data, **changes):
    arguments = {**vars(data), **changes}
    del arguments["test"]
    return model.fit(**arguments)


def accuracy(model, data, nodes=None):
    return (model.predict(data.graph, data.feat) == data.labels)[data.test if nodes is None else nodes].mean()


def tabular(rule, nodes=600, width=4, degree=6, seed=0):
    """Normal features on a random graph, and the labels `rule(feat, mean)`, where `mean` averages over neighbours."""
    random = np.random.RandomState(seed)
    source, target = random.randint(nodes, size=(2, degree * nodes // 2))
    edges = np.unique(np.concatenate([[source, target], [target, source]], axis=1), axis=1)
    feat = random.randn(nodes, width)
    labels = rule(feat, lambda values: neighbour_mean(edges, values))
    train, val, test = np.split(np.arange(nodes), [nodes // 2, nodes * 7 // 10])
    return SimpleNamespace(graph=edges, feat=feat, labels=labels, train=train, val=val, test=test)


def neighbour_mean(edges, values):
    source, target = edges[:, edges[0] != edges[1]]
    return np.bincount(target, values[source], len(values)) / np.bincount(target, minlength=len(values)).clip(1)


def unlike_neighbours(feat, mean):
    """A class that no smoothed sum gives: whether a node's first feature and its neighbours' second differ in sign."""
    return (feat[:, 0] * mean(feat[:, 1]) < 0).astype(int)


def small_networks(monkeypatch):
    """Let the networks run on a test's few labels, for few steps."""
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MIN_LABELS_FOR_NETWORKS", 50)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.heads.gnn.USUAL_STEPS", 20)


def blend_every_head(monkeypatch):
    """Keep all heads that were tried, so that a test of the blend is a test of each."""
    monkeypatch.setattr("sgc_dgl.tasks.nodes.search.SOLVED", -1)
    monkeypatch.setattr(
        "sgc_dgl.learning.selection._greedy_shares", lambda logits, *_: dict.fromkeys(logits, 1 / len(logits))
    )
    monkeypatch.setattr("sgc_dgl.learning.selection.is_clearly_better", lambda *_: True)
