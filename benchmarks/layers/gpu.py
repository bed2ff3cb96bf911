"""Run the GPU tests, then time the layers on the GPU beside PyG and SGConv. It needs no data, and no DGL."""

import argparse
import subprocess
import sys
from collections import defaultdict
from functools import partial

import torch

from benchmarks.graphs import power_law, with_loops
from benchmarks.harness import (
    ROOT,
    check_agreement,
    copy_bandwidth,
    hop_bytes,
    peak_memory,
    print_header,
    print_row,
    summary,
    time_together,
)
from benchmarks.layers import peers
from sgc_dgl import SGCLayer, SSGCLayer, prepare, propagate
from sgc_dgl.compat import has_dgl, import_dgl

TESTED = ("graph", "kernels", "nn", "propagation", "tasks")
# name: nodes, edges, features, classes
CASES = {
    "Cora": (2708, 10_556, 1433, 7),
    "arxiv": (169_343, 2_316_000, 128, 40),
    "Reddit": (232_965, 114_616_000, 602, 41),
    "products": (2_449_029, 123_718_000, 100, 47),
}


def dgl_graph_on_gpu(edges, nodes):
    """A `DGLGraph` on the GPU, or None without a CUDA build of DGL."""
    if not has_dgl():
        return None
    dgl = import_dgl("SGConv")
    try:
        return dgl.graph(tuple(edges.cpu()), num_nodes=nodes).to(edges.device)
    except dgl.DGLError:
        return None


def time_layers(name, edges, feat, classes, backend, ratios):
    nodes, width = feat.shape
    operator, adjacency = prepare(edges, num_nodes=nodes), peers.csr(edges, nodes, torch.int32)
    graph, wide_adjacency = dgl_graph_on_gpu(edges, nodes), peers.csr(edges, nodes)
    for kind, k in (SGCLayer, 2), (SGCLayer, 16), (SSGCLayer, 16):
        layer = kind(width, classes, k, backend=backend).cuda()
        real = graph is not None and kind is SGCLayer
        found = {
            "SGConv": peers.sgconv(layer, graph, feat) if real else peers.sgconv_steps(layer, adjacency, feat),
            **({"PyG": peers.pyg(layer, wide_adjacency, feat)} if peers.HAS_PYG else {}),
            "ours": peers.ours(layer, operator, feat),
        }
        for measure in peers.MEASURES:
            calls = {who: calls[measure] for who, calls in found.items()}
            check_agreement(calls)
            ms = time_together(calls, "cuda", rounds=2)
            memory = {who: peak_memory(call, "cuda") for who, call in calls.items()}
            ours, our_memory = ms.pop("ours"), memory.pop("ours")
            ratios[name == "Cora"][measure].append(min(ms.values()) / ours)
            print_row(
                *(f"{name}, {kind.__name__[:-5]}, k = {k}", measure, ours, ms["SGConv"], ms.get("PyG", "")),
                *(min(ms.values()) / ours, our_memory, min(memory.values())),
            )
    return "dgl.nn.SGConv" if graph is not None else "SGConv's steps on cuSPARSE"


def time_one_hop(name, edges, feat, backend, bandwidth):
    """One product with a ready normalised matrix."""
    nodes, width = feat.shape
    ones = peers.csr(edges, nodes, torch.int32)
    degrees = ones.crow_indices().diff()
    values = degrees.pow(-0.5).repeat_interleave(degrees) * degrees.pow(-0.5)[ones.col_indices()]
    matrix = torch.sparse_csr_tensor(ones.crow_indices(), ones.col_indices(), values, ones.shape)
    calls = {
        "torch": partial(torch.sparse.mm, matrix, feat),
        "ours": partial(propagate, prepare(edges, num_nodes=nodes), feat, (0, 1), backend=backend),
    }
    check_agreement(calls)
    ms = time_together(calls, "cuda")
    least, gathered = 2 * feat.nbytes + 4 * len(values), hop_bytes(nodes, len(values), width)
    shares = [f"{size / ms['ours'] / 1e6 / bandwidth:.0%}" for size in (least, gathered)]
    return name, ms["ours"], ms["torch"], ms["torch"] / ms["ours"], *shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--no-tests", action="store_true")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA device, and torch finds none.")
    tests = [sys.executable, "-m", "pytest", "-q", "-k", "cuda", *(f"tests/{part}" for part in TESTED)]
    if not args.no_tests and subprocess.run(tests, cwd=ROOT).returncode:
        raise SystemExit("The GPU tests failed, so nothing was timed.")

    bandwidth, ratios, hops = copy_bandwidth("cuda"), defaultdict(lambda: defaultdict(list)), []
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {bandwidth:.0f} GB/s")
    print_header("Case", "Measure", "Ours, ms", "SGConv, ms", "PyG, ms", "x faster peer", "Ours, MB", "Leaner peer, MB")
    for name in args.graphs:
        nodes, count, width, classes = CASES[name]
        torch.manual_seed(0)
        edges, feat = with_loops(power_law(nodes, count, device="cuda"), nodes), torch.randn(nodes, width).cuda()
        baseline = time_layers(name, edges, feat, classes, args.backend, ratios)
        hops.append(time_one_hop(name, edges, feat, args.backend, bandwidth))
    print(f"\nThe SGConv column is {baseline}.")
    print_header("Geometric mean (worst)", *peers.MEASURES)
    for small, found in ratios.items():
        print_row("Cora" if small else "Large", *map(summary, found.values()))
    print_header("One hop", "Ours, ms", "torch.sparse.mm, ms", "x", "Least traffic / bandwidth", "Gathered / bandwidth")
    for row in hops:
        print_row(*row)


if __name__ == "__main__":
    main()
