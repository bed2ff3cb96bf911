"""What a DGL user would write without sgc_dgl. As a program: `python node_classification_peer.py JOB DATA`."""

import sys
from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout, mse_loss

sys.modules["outdated"] = None  # Or OGB asks the network for its latest version.
import dgl  # noqa: E402
from dgl.nn import GraphConv, SAGEConv, SGConv  # noqa: E402


def sgconv(graph, feat, labels, train, k, weight_decay, epochs=100):
    """The authors' recipe on `SGConv(cached=True)`. Returns a function that gives every node's logits."""
    layer = SGConv(feat.shape[1], int(labels.max()) + 1, k, cached=True)
    adam(lambda: layer(graph, feat), layer.parameters(), labels, train, 0.2, weight_decay, epochs)
    return lambda: layer(graph, feat)


def gcn(graph, feat, labels, train):
    """Two `GraphConv` layers for 200 epochs, as in DGL's example, but with no time spent on validation."""
    layers = torch.nn.ModuleList([GraphConv(feat.shape[1], 16), GraphConv(16, int(labels.max()) + 1)])

    def logits(training=False):
        return layers[1](graph, dropout(layers[0](graph, feat).relu(), 0.5, training))

    adam(lambda: logits(True), layers.parameters(), labels, train, 0.01, 5e-4, 200)
    return logits


def sage(graph, feat, labels, train, epochs=200):
    """Three `SAGEConv` layers of width 256, with no time spent on validation. Floating labels mean regression."""
    widths = feat.shape[1], 256, 256, 1 if labels.is_floating_point() else int(labels.max()) + 1
    layers = torch.nn.ModuleList(SAGEConv(*pair, "mean") for pair in pairwise(widths))

    def logits(training=False):
        hidden = feat
        for layer in layers[:-1]:
            hidden = dropout(layer(graph, hidden).relu(), 0.5, training)
        return layers[-1](graph, hidden).squeeze(1)

    adam(lambda: logits(True), layers.parameters(), labels, train, 0.003, 5e-4, epochs)
    return logits


def adam(logits, parameters, labels, train, lr, weight_decay, epochs):
    optimizer = torch.optim.Adam(parameters, lr=lr, weight_decay=weight_decay)
    loss = mse_loss if labels.is_floating_point() else cross_entropy
    for _ in range(epochs):
        optimizer.zero_grad()
        loss(logits()[train], labels[train]).backward()
        optimizer.step()


def looped(edges, nodes):
    return dgl.graph(tuple(edges), num_nodes=nodes).remove_self_loop().add_self_loop()


def report(logits, labels):
    print(f"test accuracy {100 * (logits.argmax(1) == labels).double().mean():.1f}")


def citation(job, path):
    """Data comes from one uncompressed file, which is quicker than any data set class. SGConv has no SSGC."""
    data = {name: torch.from_numpy(array) for name, array in np.load(path).items()}
    feat = data["feat"] / data["feat"].sum(1, keepdim=True).clamp_min(1e-12)
    problem, test = (looped(data["edges"], len(feat)), feat, data["labels"], data["train"]), data["test"]
    if job == "gcn":
        return report(gcn(*problem)()[test], data["labels"][test])
    for k, (weight_decay, epochs) in zip((2, 16), data["recipes"].tolist(), strict=True):
        for _ in range(10):
            logits = sgconv(*problem, k, weight_decay, int(epochs))()
        report(logits[test], data["labels"][test])


def reddit(_, folder):
    graph = dgl.data.RedditDataset(raw_dir=folder)[0].add_self_loop()
    feat, labels, train, test = (graph.ndata[name] for name in ("feat", "label", "train_mask", "test_mask"))
    feat = (feat - feat[train].mean(0)) / feat[train].std(0)
    seen, seen_feat, seen_labels = graph.subgraph(train), feat[train], labels[train]
    layer = SGConv(feat.shape[1], int(labels.max()) + 1, 2, cached=True)
    optimizer = torch.optim.LBFGS(layer.parameters())

    def loss():
        optimizer.zero_grad()
        value = cross_entropy(layer(seen, seen_feat), seen_labels)
        value.backward()
        return value

    for _ in range(2):
        optimizer.step(loss)
    layer._cached_h = None
    with torch.no_grad():
        report(layer(graph, feat)[test], labels[test])


def arxiv(_, folder):
    from ogb.nodeproppred import DglNodePropPredDataset, Evaluator

    data = DglNodePropPredDataset("ogbn-arxiv", folder)
    (graph, labels), split = data[0], data.get_idx_split()
    hop, graph = graph.ndata["feat"], dgl.to_bidirected(graph).add_self_loop()
    scale, rows = graph.in_degrees()[:, None] ** -0.5, 0.05 * hop
    for _ in range(5):
        hop = dgl.ops.copy_u_sum(graph, hop * scale) * scale
        rows += 0.95 / 5 * hop
    head, evaluator = torch.nn.Linear(rows.shape[1], int(labels.max()) + 1), Evaluator("ogbn-arxiv")
    optimizer = torch.optim.Adam(head.parameters(), lr=0.01)

    @torch.no_grad()
    def accuracy(nodes):
        return evaluator.eval({"y_true": labels[nodes], "y_pred": head(rows[nodes]).argmax(1, keepdim=True)})["acc"]

    best = 0, 0
    for _ in range(100):
        for batch in split["train"][torch.randperm(len(split["train"]))].split(4096):
            optimizer.zero_grad()
            cross_entropy(head(rows[batch]), labels[batch, 0]).backward()
            optimizer.step()
        if (valid := accuracy(split["valid"])) > best[0]:
            best = valid, accuracy(split["test"])
    print(f"test accuracy {100 * best[1]:.1f}")


if __name__ == "__main__":
    {"recipes": citation, "gcn": citation, "reddit": reddit, "arxiv": arxiv}[sys.argv[1]](*sys.argv[1:])
