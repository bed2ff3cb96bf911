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
