"""Time the uses of the layers that the reference cases and the sweep leave out, beside SGConv, on the CPU."""

import argparse
import os
import subprocess
import sys
import timeit
from functools import cache, partial

import torch

from benchmarks.graphs import power_law, with_loops
from benchmarks.harness import check_agreement, parse_arguments, print_header, print_row, time_together
from benchmarks.layers import peers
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


def batches_seen_once(width, classes):
    small = [as_graph(with_loops(power_law(30, 64, seed=seed), 30)) for seed in range(128)]
    edges, feat = torch.stack(dgl.batch(small).edges()), torch.randn(128 * 30, width)
    return custom(lambda layer: layer(as_graph(edges), feat), width=width, classes=classes)


def cached(edges, width, classes):
    graph = as_graph(edges)
    feat = torch.randn(graph.num_nodes(), width)
    return custom(lambda layer: layer(graph, feat), width=width, classes=classes, cached=True)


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


CORNERS = {
    "a warm graph, 100 -> 10": plain,
    "the first call on a new graph": first_call,
    "128 small graphs, seen once, 64 -> 64": partial(batches_seen_once, 64, 64),
    "128 small graphs, seen once, 128 -> 8": partial(batches_seen_once, 128, 8),
    "cached, Cora": lambda: cached(with_loops(datasets.load("cora").edges, 2708), 1433, 7),
    "cached, 128 -> 40": lambda: cached(medium(), 128, 40),
    "edge weights": partial(weighted, False),
    "edge weights with gradients": partial(weighted, True),
    "directed": lambda: plain(medium()[:, medium()[0] <= medium()[1]]),
    "float64": partial(plain, dtype=torch.float64),
    "bfloat16": partial(plain, dtype=torch.bfloat16),
    "sparse features, Cora": sparse_features,
    "k = 64": partial(plain, k=64),
    "a hub with a million neighbours": hub,
}


def compare(name, make):
    """Print the peer's time over ours, for each measure that the corner has."""
    torch.manual_seed(0)
    (ours, theirs), ratios = make(), []
    for measure in ours:
        calls = {"ours": ours[measure], "peer": theirs[measure]}
        # SGConv's own rounding is what limits the agreement in bfloat16, and on a float32 hub.
        check_agreement(calls, 5e-2 if "bfloat16" in name or "hub" in name else 1e-4)
        ms = time_together(calls, seconds=0.05)
        ratios.append((ms["peer"] / ms["ours"], ms["ours"]))
    print_row(name, *(f"{ratio:.1f}x ({ms:.3g} ms)" for ratio, ms in ratios), *[""] * (3 - len(ratios)))


def compare_on_busy_cores(calls=300):
    """Time a small step beside a busy process on every core, with all threads and with one."""
    graph, layer = as_graph(with_loops(datasets.load("cora").edges, 2708)), SGCLayer(32, 32, 4)
    step, threads = peers.ours(layer, graph, torch.randn(2708, 32, requires_grad=True))["step"], torch.get_num_threads()
    seconds = dict.fromkeys((threads, 1), 0.0)
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        for count in [threads, 1] * 3:
            torch.set_num_threads(count)
            step()
            seconds[count] += timeit.timeit(step, number=calls)
    finally:
        for process in busy:
            process.kill()
        torch.set_num_threads(threads)
    slowdown = seconds[threads] / seconds[1]
    print(f"\nOn busy cores, a small step on {threads} threads takes {slowdown:.2f} times as long as on one.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run only the corners whose names hold one of these")
    words = parse_arguments(parser).words
    print_header(f"Speed-up (our time), {torch.get_num_threads()} threads", *peers.MEASURES)
    for name, make in CORNERS.items():
        if any(word in name for word in words):
            compare(name, make)
    if any(word in "busy cores" for word in words):
        compare_on_busy_cores()


if __name__ == "__main__":
    main()
