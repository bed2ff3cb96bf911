"""Time the uses of the layers that the reference cases leave out, each beside its best peer, on the CPU."""

import argparse
import os
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import peers
import torch
from graphs import power_law, shuffled, with_loops
from harness import check_agreement, print_header, print_row, time_together

from sgc_dgl import SGCLayer, datasets
from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")
NODES = 60_000


@cache
def medium():
    return with_loops(power_law(NODES, 1_200_000, seed=1), NODES)


def as_graph(edges):
    return dgl.graph(tuple(edges))


def twins(width=100, classes=10, k=2, dtype=torch.float32, cached=False):
    """Our layer, and an SGConv that shares its linear map."""
    layer, conv = SGCLayer(width, classes, k, cached).to(dtype), dgl.nn.SGConv(width, classes, k, cached)
    conv.fc = layer.fc
    return layer, conv


def plain(edges=None, width=100, classes=10, k=2, dtype=torch.float32):
    graph, (layer, _) = as_graph(medium() if edges is None else edges), twins(width, classes, k, dtype)
    feat = torch.randn(graph.num_nodes(), width).to(dtype)
    return peers.ours(layer, graph, feat), peers.sgconv(layer, graph, feat)


def custom(run, **options):
    """`run(layer)` for ours and for SGConv."""
    return tuple(peers.measures(partial(run, layer), layer.fc.weight) for layer in twins(**options))


def first_call():
    feat = torch.randn(NODES, 100)
    return custom(lambda layer: layer(as_graph(medium()), feat))


def batches_seen_once():
    small = [as_graph(with_loops(power_law(30, 64, seed=seed), 30)) for seed in range(128)]
    edges, feat = torch.stack(dgl.batch(small).edges()), torch.randn(128 * 30, 64)
    return custom(lambda layer: layer(as_graph(edges), feat), width=64, classes=64)


def cached(edges, width, classes):
    graph = as_graph(edges)
    feat = torch.randn(graph.num_nodes(), width)
    return custom(lambda layer: layer(graph, feat), width=width, classes=classes, cached=True)


def mini_batch(size, k):
    """The peer is our own full pass."""
    graph, (layer, _) = as_graph(with_loops(power_law(500_000, 5_000_000), 500_000)), twins(k=k)
    feat, nodes = torch.randn(500_000, 100), torch.randperm(500_000)[:size]
    runs = lambda: layer(graph, feat, nodes=nodes), lambda: layer(graph, feat)[nodes]
    return tuple(peers.measures(run, layer.fc.weight) for run in runs)


def weighted(learnt):
    graph, feat, (source, target) = as_graph(medium()), torch.randn(NODES, 100), medium()
    weight = (0.5 + (source + target) % 7 / 7).requires_grad_(learnt)  # Symmetric, so that all degrees agree.
    layers = twins()
    layers[0].degree = "both" if learnt else "in"
    return tuple(
        peers.measures(partial(one, graph, feat, weight), weight if learnt else one.fc.weight) for one in layers
    )


def sparse_features():
    """SGConv takes only dense ones, and is given them ready."""
    data, (layer, _) = datasets.load("cora"), twins(1433, 7)
    graph, feat = dgl.add_self_loop(data.graph), data.feat.to_dense()
    return peers.ours(layer, graph, feat.to_sparse_csr()), peers.sgconv(layer, graph, feat)


def hub():
    spokes = torch.stack([torch.zeros(10**6, dtype=torch.int64), torch.arange(1, 10**6 + 1)])
    return plain(with_loops(torch.cat([spokes, spokes.flip(0)], dim=1), 10**6 + 1), 32, 8)


def real(name, width, classes, shuffle=False):
    with np.load(Path(os.environ["SGC_DGL_DATA"], "graphs", f"{name}.npz")) as file:
        if "adj_indptr" in file:
            edges = np.stack([np.arange(len(file["labels"])).repeat(np.diff(file["adj_indptr"])), file["adj_indices"]])
        else:
            edges = file["edges"].T if "edges" in file else np.stack([file["src"], file["dst"]])
    edges, nodes = torch.tensor(edges).long(), int(edges.max()) + 1
    return plain(with_loops(shuffled(edges, nodes) if shuffle else edges, nodes), width, classes)


CORNERS = {
    "a warm graph, 100 -> 10": plain,
    "the first call on a new graph": first_call,
    "128 small graphs, seen once, 64 -> 64": batches_seen_once,
    "cached, Cora": lambda: cached(with_loops(datasets.load("cora").edges, 2708), 1433, 7),
    "cached, 128 -> 40": lambda: cached(medium(), 128, 40),
    "nodes=, 256 of 500,000, k = 2": partial(mini_batch, 256, 2),
    "nodes=, 4,096 of 500,000, k = 16": partial(mini_batch, 4096, 16),
    "edge weights": partial(weighted, False),
    "edge weights with gradients": partial(weighted, True),
    "directed": lambda: plain(medium()[:, medium()[0] <= medium()[1]]),
    "float64": partial(plain, dtype=torch.float64),
    "bfloat16": partial(plain, dtype=torch.bfloat16),
    "sparse features, Cora": sparse_features,
    "odd widths, 67 -> 13": partial(plain, width=67, classes=13),
    "narrow, 3 -> 2": partial(plain, width=3, classes=2),
    "more outputs, 32 -> 256": partial(plain, width=32, classes=256),
    "k = 1": partial(plain, k=1),
    "k = 64": partial(plain, k=64),
    "a hub with a million neighbours": hub,
}
REAL = {
    "cnr2000": partial(real, "cnr2000", 128, 16),
    "cnr2000, shuffled": partial(real, "cnr2000", 128, 16, shuffle=True),
    "amazon_cs": partial(real, "amazon_cs", 767, 10),
    "cora_ml": partial(real, "cora_ml", 2879, 7),
    "chameleon_filtered": partial(real, "chameleon_filtered", 2325, 5),
}


def compare(name, make):
    """Print and return the peer's time over ours, for each measure that the corner has."""
    torch.manual_seed(0)
    (ours, theirs), ratios = make(), []
    for measure in ours:
        calls = {"ours": ours[measure], "peer": theirs[measure]}
        # SGConv's own rounding is what limits the agreement in bfloat16, and on a float32 hub.
        check_agreement(calls, 5e-2 if "bfloat16" in name or "hub" in name else 1e-4)
        ms = time_together(calls, seconds=0.05)
        ratios.append((ms["peer"] / ms["ours"], ms["ours"]))
    print_row(name, *(f"{ratio:.1f}x ({ms:.3g} ms)" for ratio, ms in ratios), *[""] * (3 - len(ratios)))
    return [ratio for ratio, _ in ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run only the corners whose names hold one of these")
    words = parser.parse_args().words
    print_header(f"Speed-up (our time), {torch.get_num_threads()} threads", *peers.MEASURES)
    corners = CORNERS | (REAL if os.environ.get("SGC_DGL_DATA") else {})
    found = {name: compare(name, make) for name, make in corners.items() if any(word in name for word in words)}
    if found.keys() >= REAL.keys():
        means = [geometric_mean(ratios) for ratios in zip(*(found[name] for name in REAL), strict=True)]
        print_row("real graphs, geometric mean", *(f"{mean:.1f}x" for mean in means))


if __name__ == "__main__":
    main()
