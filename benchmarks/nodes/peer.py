"""The networks that a DGL user would train without sgc_dgl."""

from itertools import pairwise

import torch
from torch.nn.functional import cross_entropy, dropout, mse_loss

from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")


def gcn(graph, feat, labels, train):
    """Two `GraphConv` layers for 200 epochs, as in DGL's example, but with no time spent on validation."""
    layers = torch.nn.ModuleList([dgl.nn.GraphConv(feat.shape[1], 16), dgl.nn.GraphConv(16, int(labels.max()) + 1)])

    def logits(training=False):
        return layers[1](graph, dropout(layers[0](graph, feat).relu(), 0.5, training))

    adam(lambda: logits(True), layers.parameters(), labels, train, 0.01, 5e-4, 200)
    return logits


def sage(graph, feat, labels, train, epochs=200):
    """Three `SAGEConv` layers of width 256, with no time spent on validation. Floating labels mean regression."""
    widths = feat.shape[1], 256, 256, 1 if labels.is_floating_point() else int(labels.max()) + 1
    layers = torch.nn.ModuleList(dgl.nn.SAGEConv(*pair, "mean") for pair in pairwise(widths))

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
