"""Time the layers on the CPU beside `dgl.nn.SGConv`, PyG and a project-first rival, on the seven reference cases."""

import argparse
from collections import defaultdict

import peers
import torch
from graphs import power_law, with_loops
from harness import (
    check_agreement,
    copy_bandwidth,
    hop_bytes,
    parse_arguments,
    peak_memory,
    print_header,
    print_row,
    summary,
    time_together,
)

from sgc_dgl import SGCLayer, SSGCLayer, datasets
from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")

# name: edges, nodes, features, classes, hop counts
CASES = {
    "Cora": (lambda: datasets.load("cora").edges, 2708, 1433, 7, (2, 16)),
    "Pubmed": (lambda: datasets.load("pubmed").edges, 19_717, 500, 3, (2, 16)),
    "arxiv-sized": (lambda: power_law(169_343, 2_230_000), 169_343, 128, 40, (2, 16)),
    "Reddit-like": (lambda: power_law(50_000, 7_550_000), 50_000, 602, 41, (2,)),
}


def contenders(layer, edges, feat, with_pyg):
    """The calls of everything that computes `layer`."""
    graph, adjacency = dgl.graph(tuple(edges), num_nodes=len(feat)), peers.csr(edges, len(feat), torch.int32)
    scale = graph.in_degrees().pow(-0.5)[:, None]
    values = scale[torch.repeat_interleave(graph.in_degrees()), 0] * scale[adjacency.col_indices(), 0]
    normalized = torch.sparse_csr_tensor(adjacency.crow_indices(), adjacency.col_indices(), values, adjacency.shape)
    found = {
        "SGConv": peers.sgconv(layer, graph, feat),
        "ours": peers.ours(layer, graph, feat),
        "copy_u_sum": peers.project_first(layer, lambda h: dgl.ops.copy_u_sum(graph, h * scale).mul_(scale), feat),
        "CSR": peers.project_first(layer, normalized.mm, feat),
    }
    if with_pyg:
        found["PyG"] = peers.pyg(layer, peers.csr(edges, len(feat)), feat)
    return found, graph, adjacency


def bytes_moved(measure, layer, feat, entries):
    nodes, width = feat.shape
    if measure == "precompute":
        return 2 * feat.nbytes + layer.k * hop_bytes(nodes, entries, width)
    return (feat.nbytes + layer.k * hop_bytes(nodes, entries, layer.fc.out_features)) * (2 if measure == "step" else 1)


def run_case(name, edges, feat, classes, k, with_pyg, bandwidth, ratios):
    layer = SGCLayer(feat.shape[1], classes, k)
    found, graph, adjacency = contenders(layer, edges, feat, with_pyg)
    ssgc_layer = SSGCLayer(feat.shape[1], classes, k)
    ssgc = {"steps": peers.sgconv_steps(ssgc_layer, adjacency, feat), "SSGC": peers.ours(ssgc_layer, graph, feat)}
    for measure in peers.MEASURES:
        calls = {who: calls[measure] for who, calls in found.items() if measure in calls}
        check_agreement(calls)
        if k == 16:
            check_agreement({who: calls[measure] for who, calls in ssgc.items()})
            calls["SSGC"] = ssgc["SSGC"][measure]
        ms = time_together(calls)
        speedups = {
            "SGConv": ms["SGConv"] / ms["ours"],
            "SGConv (SSGC at k = 16)": ms["SGConv"] / ms.get("SSGC", ms["ours"]),
            "PyG": ms["PyG"] / ms["ours"] if with_pyg else "",
            "project-first": min(ms["copy_u_sum"], ms["CSR"]) / ms["ours"] if "CSR" in ms else "",
        }
        for peer, ratio in speedups.items():
            if ratio:
                ratios[peer][measure][f"{name}, k = {k}"] = ratio
        memory = [peak_memory(calls[who]) for who in ("ours", "SGConv")]
        rate = bytes_moved(measure, layer, feat, edges.shape[1]) / ms["ours"] / 1e6
        print_row(f"{name}, k = {k}", measure, ms["ours"], ms["SGConv"], *speedups.values(), *memory, rate / bandwidth)


def draw(speedups, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(8, 5), layout="constrained").subplots()
    for place, (measure, ratios) in enumerate(speedups.items()):
        positions = [case + 0.28 * (place - 1) for case in range(len(ratios))]
        bars = axes.barh(positions, [ratio - 1 for ratio in ratios.values()], 0.26, left=1, label=measure)
        axes.bar_label(bars, [f"{ratio:.{1 if ratio < 10 else 0}f}x" for ratio in ratios.values()], padding=3, size=8)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set(xscale="log", xlim=(1, 1000), xlabel="Times as fast as dgl.nn.SGConv on the CPU (log scale)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    axes.figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--no-pyg", action="store_true", help="leave PyG out, which halves the run")
    parser.add_argument("--chart", metavar="PNG", help="draw the speed-ups over SGConv")
    args = parse_arguments(parser)
    bandwidth, ratios = copy_bandwidth(), defaultdict(lambda: defaultdict(dict))
    print(f"torch {torch.__version__}, DGL {dgl.__version__}, {torch.get_num_threads()} threads, {bandwidth:.0f} GB/s")
    print_header(
        *("Case", "Measure", "Ours, ms", "SGConv, ms", "x SGConv", "SSGC, x SGConv", "x PyG", "x project-first"),
        *("Ours, MB", "SGConv, MB", "Traffic / bandwidth"),
    )
    for name in args.graphs:
        make_edges, nodes, width, classes, hop_counts = CASES[name]
        torch.manual_seed(0)
        edges, feat = with_loops(make_edges(), nodes), torch.randn(nodes, width)
        for k in hop_counts:
            run_case(name, edges, feat, classes, k, peers.HAS_PYG and not args.no_pyg, bandwidth, ratios)
    print_header("Geometric mean (worst) against", *peers.MEASURES)
    for peer, found in ratios.items():
        print_row(peer, *(summary(found[measure].values()) for measure in peers.MEASURES))
    if args.chart:
        draw(ratios["SGConv"], args.chart)


if __name__ == "__main__":
    main()
