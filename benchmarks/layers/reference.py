"""Time the layers on the CPU beside `dgl.nn.SGConv`, PyG and a project-first rival, on the seven reference cases."""

import argparse
from collections import defaultdict

import torch

from benchmarks.graphs import power_law, with_loops
from benchmarks.harness import (
    check_agreement,
    parse_arguments,
    peak_memory,
    print_header,
    print_row,
    summary,
    time_together,
)
from benchmarks.layers import peers
from benchmarks.layers.machine import Machine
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


def fastest_rival(layer, graph, adjacency, feat):
    """Return the name of the library on which projecting first is fastest here, and its calls."""
    products = peers.sparse_products(graph, adjacency)
    rivals = {library: peers.project_first(layer, hop, feat) for library, hop in products.items()}
    forwards = {library: calls["forward"] for library, calls in rivals.items()}
    check_agreement(forwards)
    ms = time_together(forwards, rounds=2, seconds=0.02)
    return min(rivals.items(), key=lambda rival: ms[rival[0]])


def run_case(name, edges, feat, classes, k, args, machine, speedups):
    """Print a row for each measure, and add its speed-ups. Return our calls and SGConv's."""
    (nodes, width), case = feat.shape, f"{name}, k = {k}"
    graph, adjacency = dgl.graph(tuple(edges), num_nodes=nodes), peers.csr(edges, nodes, torch.int32)
    layer, ssgc_layer = SGCLayer(width, classes, k), SSGCLayer(width, classes, k)
    library, rival = fastest_rival(layer, graph, adjacency, feat)
    found = {"SGConv": peers.sgconv(layer, graph, feat), "ours": peers.ours(layer, graph, feat), "project-first": rival}
    if args.pyg:
        found["PyG"] = peers.pyg(layer, peers.csr(edges, nodes), feat)
    ssgc = {"steps": peers.sgconv_steps(ssgc_layer, adjacency, feat), "SSGC": peers.ours(ssgc_layer, graph, feat)}
    for measure in peers.MEASURES:
        calls = {who: calls[measure] for who, calls in found.items() if measure in calls}
        check_agreement(calls, tolerance=1e-3)
        if args.ssgc and k == 16:
            check_agreement({who: calls[measure] for who, calls in ssgc.items()}, tolerance=1e-3)
            calls["SSGC"] = ssgc["SSGC"][measure]
        ms = time_together(calls, seconds=0.1)
        for peer in found.keys() & ms.keys() - {"ours"}:
            speedups[peer][measure][case] = ms[peer] / ms["ours"]
        if args.ssgc:
            speedups["SGConv, with SSGC at k = 16"][measure][case] = ms["SGConv"] / ms.get("SSGC", ms["ours"])
        floor = machine.floor(measure, nodes, edges.shape[1], width, classes, k)
        versus_rival = f"{ms['project-first'] / ms['ours']:.1f} ({library})" if "project-first" in ms else ""
        print_row(case, measure, ms["ours"], floor, ms["SGConv"], ms["SGConv"] / ms["ours"], versus_rival)
        speedups["SGConv, at the floor"][measure][case] = ms["SGConv"] / floor
    return found["ours"], found["SGConv"]


def draw(speedups, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(8, 5), layout="constrained").subplots()
    for place, (measure, ratios) in enumerate(speedups.items()):
        positions = [case + 0.28 * (place - 1) for case in range(len(ratios))]
        bars = axes.barh(positions, [ratio - 1 for ratio in ratios.values()], 0.26, left=1, label=measure)
        axes.bar_label(bars, [f"{ratio:.{1 if ratio < 10 else 0}f}x" for ratio in ratios.values()], padding=3, size=8)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set(xscale="log", xlim=(1, 300), xlabel="Times as fast as dgl.nn.SGConv on the CPU (log scale)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    axes.figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--pyg", action="store_true", help="time PyG too, which doubles the run")
    parser.add_argument("--ssgc", action="store_true", help="time SSGC too")
    parser.add_argument("--memory", action="store_true", help="measure the peak memory too")
    parser.add_argument("--chart", metavar="PNG", help="draw the speed-ups over SGConv")
    args = parse_arguments(parser)
    machine, speedups, cases = Machine.measure(), defaultdict(lambda: defaultdict(dict)), []
    print(f"{machine}, DGL {dgl.__version__}")
    print_header("Case", "Measure", "Ours, ms", "Floor, ms", "SGConv, ms", "x SGConv", "x project-first")
    for name in args.graphs:
        make_edges, nodes, width, classes, hop_counts = CASES[name]
        torch.manual_seed(0)
        edges, feat = with_loops(make_edges(), nodes), torch.randn(nodes, width)
        cases += [run_case(name, edges, feat, classes, k, args, machine, speedups) for k in hop_counts]
    print_header("Geometric mean (worst) against", *peers.MEASURES)
    for peer, found in speedups.items():
        print_row(peer, *(summary(found[measure].values()) for measure in peers.MEASURES))
    if args.memory:  # After all timing, because measuring gives the freed memory back.
        shares = [peak_memory(ours[key]) / peak_memory(theirs[key]) for ours, theirs in cases for key in peers.MEASURES]
        print(f"Peak memory is {min(shares):.0%} to {max(shares):.0%} of SGConv's.")
    if args.chart:
        draw(speedups["SGConv"], args.chart)


if __name__ == "__main__":
    main()
