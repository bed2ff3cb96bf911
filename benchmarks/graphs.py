"""The benchmarks' graphs: generated ones, and real ones from the folder that `SGC_DGL_DATA` names."""

import math
import os
from pathlib import Path

import numpy as np
import torch

REAL = (
    *("cora", "citeseer", "pubmed", "cora_ml", "amazon_cs", "coauthor_cs", "amazon_fraud"),
    *("minesweeper", "squirrel_filtered", "chameleon_filtered", "cnr2000"),
)


def power_law(nodes, edges, **options):
    """The edges of `communities`."""
    return communities(nodes, edges, **options)[0]


def planted(nodes, edges, width, classes, *, signal=0.15, **options):
    """Return edges, features and labels. A class is a community, and its mean is `signal` times the noise."""
    pairs, labels = communities(nodes, edges, count=classes, **options)
    generator = torch.Generator().manual_seed(options.get("seed", 0))
    means = signal * torch.randn(classes, width, generator=generator)
    return pairs, torch.randn(nodes, width, generator=generator).add_(means[labels]), labels


def communities(nodes, edges, *, count=50, homophily=0.7, device="cpu", seed=0):
    """Return a (2, E) undirected graph with shuffled ids and no self-loops, and each node's community.

    Expected degrees follow a power law of exponent 2.5, and a share `homophily` of the edges is drawn inside one of the
    `count` communities. Repeated pairs are dropped and redrawn, until E is within 1% of `edges`. The second half of the
    list is the first one reversed.
    """
    generator = torch.Generator(device).manual_seed(seed)
    options = {"generator": generator, "device": device}
    rank = torch.randperm(nodes, **options).double()
    cumulative = torch.cat([rank.new_zeros(1), ((rank + 5) ** (-2 / 3)).cumsum(0)])
    size = math.ceil(nodes / count)

    def draw(low, high, draws):
        at = low + (high - low) * torch.rand(draws, dtype=torch.float64, **options)
        return (torch.searchsorted(cumulative, at) - 1).clamp(0, nodes - 1)

    pairs = torch.empty(0, dtype=torch.int64, device=device)
    while (missing := edges // 2 - len(pairs)) > edges // 200:
        one = draw(0, cumulative[-1], missing)
        inside = torch.rand(missing, **options) < homophily
        first = one // size * size
        low, high = cumulative[first * inside], cumulative[torch.where(inside, first + size, nodes).clamp(max=nodes)]
        other = draw(low, high, missing)
        drawn = (torch.minimum(one, other) * nodes + torch.maximum(one, other))[one != other]
        pairs = torch.cat([pairs, drawn]).unique()
    new_ids = torch.randperm(nodes, **options)
    pairs = pairs[torch.randperm(len(pairs), **options)]
    half = new_ids[torch.stack([pairs // nodes, pairs % nodes])]
    return torch.cat([half, half.flip(0)], dim=1), new_ids.argsort() // size


def with_loops(edges, nodes):
    """Give each node one self-loop, as the peers need."""
    return torch.cat([edges[:, edges[0] != edges[1]], torch.arange(nodes, device=edges.device).expand(2, -1)], dim=1)


def real(name):
    """Return the edges of one of `REAL`, and its number of nodes. All but the web crawl are listed both ways."""
    if name in ("cora", "citeseer", "pubmed"):
        from sgc_dgl import datasets

        data = datasets.load(name)
        return data.edges, len(data.labels)
    with np.load(Path(os.environ["SGC_DGL_DATA"], "graphs", f"{name}.npz")) as file:
        if "src" in file:
            return torch.tensor(np.stack([file["src"], file["dst"]])).long(), int(file["num_nodes"])
        if "edges" in file:
            pairs, nodes = file["edges"].T, len(file["node_labels"])
        else:
            nodes = len(file["labels"])
            pairs = np.stack([np.arange(nodes).repeat(np.diff(file["adj_indptr"])), file["adj_indices"]])
    edges = torch.tensor(pairs).long()
    cells = torch.cat([edges[0] * nodes + edges[1], edges[1] * nodes + edges[0]]).unique()
    return torch.stack([cells // nodes, cells % nodes]), nodes
