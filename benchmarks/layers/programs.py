"""Time whole programs: an epoch with `cached=True`, our options against each other, PyG and a first run."""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from functools import partial

import torch
from torch.nn.functional import cross_entropy

from benchmarks.graphs import power_law, real, with_loops
from benchmarks.harness import (
    ROOT,
    check_agreement,
    parse_arguments,
    print_header,
    print_row,
    summary,
    time_process,
    time_together,
)
from benchmarks.layers import peers
from benchmarks.layers.reference import CASES
from sgc_dgl import SGC, SGCLayer, prepare, pyg
from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")

# name: edges and nodes, features, classes, k, the share of the nodes that the loss is on
PROGRAMS = {
    "Cora": (partial(real, "cora"), 1433, 7, 2, 0.05),
    "Pubmed": (partial(real, "pubmed"), 500, 3, 2, 0.01),
    "arxiv-sized": (lambda: (power_law(169_343, 2_230_000), 169_343), 128, 40, 2, 0.1),
    "Reddit-like": (lambda: (power_law(50_000, 7_550_000), 50_000), 602, 41, 2, 0.1),
    "Citeseer": (partial(real, "citeseer"), 3703, 6, 2, 0.04),
    "Amazon Computers": (partial(real, "amazon_cs"), 767, 10, 4, 0.02),
    "Coauthor CS": (partial(real, "coauthor_cs"), 6805, 15, 2, 0.02),
    "Squirrel": (partial(real, "squirrel_filtered"), 2089, 5, 8, 0.1),
}


def each_program():
    for name, (make_graph, width, classes, k, share) in PROGRAMS.items():
        edges, nodes = make_graph()
        graph = dgl.graph(tuple(with_loops(edges, nodes)), num_nodes=nodes)
        yield f"{name}, {width} -> {classes}, k = {k}", graph, torch.randn(nodes, width), classes, k, share


def epoch_of(layer, graph, feat, labels, train, val):
    """An epoch of DGL's SGC example: a step of Adam on the training nodes, and then the validation accuracy."""
    optimizer = torch.optim.Adam(layer.parameters(), lr=0.01, weight_decay=5e-6)

    def epoch():
        layer.train()
        loss = cross_entropy(layer(graph, feat)[train], labels[train])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        layer.eval()
        with torch.no_grad():
            logits = layer(graph, feat)[val]
            (logits.argmax(1) == labels[val]).sum().item()
        return loss, layer.fc.weight.grad

    return epoch


def time_epochs():
    print_header("An epoch with `cached=True`", "Ours, ms", "SGConv, ms", "Speed-up", "Over our `cached=False`")
    speedups = []
    for name, graph, feat, classes, k, share in each_program():
        draw, labels = torch.rand(len(feat)), torch.randint(classes, (len(feat),))
        kinds = {"SGConv": (dgl.nn.SGConv, True), "ours": (SGCLayer, True), "uncached": (SGCLayer, False)}
        layers = {who: kind(feat.shape[1], classes, k, cached) for who, (kind, cached) in kinds.items()}
        for layer in layers.values():
            layer.load_state_dict(layers["SGConv"].state_dict())
        epochs = {who: epoch_of(one, graph, feat, labels, draw < share, draw > 0.9) for who, one in layers.items()}
        check_agreement(epochs)
        ms = time_together(epochs)
        speedups.append(ms["SGConv"] / ms["ours"])
        print_row(name, ms["ours"], ms["SGConv"], speedups[-1], ms["uncached"] / ms["ours"])
    print_row("Geometric mean (worst)", "", "", summary(speedups), "")


def uses_of(graph, feat):
    """Ways to call a layer, each as a list of the calls that repeat."""
    order, whole = torch.randperm(len(feat)), ((graph, feat), {})
    parts = [(graph.subgraph(ids), feat[ids]) for ids in order.chunk(8)]
    half = order[: len(feat) // 2]
    return {
        "the same input": [whole],
        "two graphs in turn": [((graph.subgraph(half), feat[half]), {}), whole],
        "eight graphs in turn": [(part, {}) for part in parts],
        "features that change": [whole, ((graph, feat.flip(0)), {})],
        "edge weights": [((graph, feat, torch.rand(graph.num_edges())), {})],
        "one node": [((graph, feat), {"nodes": order[:1]})],
        "64 nodes": [((graph, feat), {"nodes": ids}) for ids in order[:256].chunk(4)],
        "a tenth of the nodes": [((graph, feat), {"nodes": order[: len(feat) // 10]})],
    }


def repeated(layer, calls, measure):
    runs = [peers.measures(partial(layer, *args, **options), layer.fc.weight)[measure] for args, options in calls]
    return lambda: [run() for run in runs][-1]


def time_cached():
    ratios = defaultdict(lambda: defaultdict(list))
    for _, graph, feat, classes, k, _ in each_program():
        for use, calls in uses_of(graph, feat).items():
            for measure in "forward", "step":
                cached, uncached = (SGCLayer(feat.shape[1], classes, k, choice) for choice in (True, False))
                cached.fc = uncached.fc
                pair = {"cached": repeated(cached, calls, measure), "uncached": repeated(uncached, calls, measure)}
                check_agreement(pair)
                ms = time_together(pair, rounds=9, seconds=0.005)
                ratios[use][measure].append(ms["uncached"] / ms["cached"])
    print_header("`cached=True` over `cached=False`: geometric mean (worst)", "Forward", "Step")
    for use, found in ratios.items():
        print_row(use, *(summary(found[measure], decimals=2) for measure in found))


def time_dropout():
    print_header("A step on 24 `nodes`, ms", "No dropout", "`dropout=0.5`", "Dropout of all rows")
    for name, graph, feat, classes, _, _ in each_program():
        nodes, calls = torch.randperm(len(feat))[:24], {}
        for dropout in 0.0, 0.5:
            model = SGC(feat.shape[1], classes, dropout=dropout)
            calls[dropout] = peers.measures(partial(model, graph, feat, nodes=nodes), model.layer.fc.weight)["step"]
        calls["all"] = partial(torch.nn.functional.dropout, feat, 0.5)
        print_row(name.rpartition(",")[0], *time_together(calls, seconds=0.02).values())


def time_edge_index():
    ratios = defaultdict(list)
    for _, graph, feat, classes, k, _ in each_program():
        edges, layer = torch.stack(graph.edges()), SGCLayer(feat.shape[1], classes, k)
        forms = {"tensor": peers.ours(layer, edges, feat), "prepared": peers.ours(layer, prepare(edges), feat)}
        for measure in peers.MEASURES:
            check_agreement(calls := {form: found[measure] for form, found in forms.items()})
            ms = time_together(calls, seconds=0.05)
            ratios[measure].append(ms["prepared"] / ms["tensor"])
    print_header("Geometric mean (worst)", *peers.MEASURES)
    print_row("A (2, E) tensor over a prepared graph", *(summary(found, decimals=2) for found in ratios.values()))


def lightgcn_step(conv, embeddings, graph, k=3):
    def forward():
        hop = total = embeddings
        for _ in range(k):
            hop = conv(hop, graph)
            total = total + hop
        return total / (k + 1)

    return peers.measures(forward, embeddings)["step"]


def time_pyg():
    import torch_geometric.nn

    def compare(name, steps):
        check_agreement(steps, tolerance=1e-3)
        ms = time_together(steps, rounds=2, seconds=0.05)
        print_row(name, ms[pyg], ms[torch_geometric.nn], ms[torch_geometric.nn] / ms[pyg])
        return ms[torch_geometric.nn] / ms[pyg]

    print_header("A step on a sparse `adj_t`", "Ours, ms", "PyG, ms", "Speed-up")
    speedups, libraries = [], (torch_geometric.nn, pyg)
    for name, (make_edges, nodes, width, classes, hop_counts) in CASES.items():
        adjacency, feat = peers.csr(with_loops(make_edges(), nodes), nodes), torch.randn(nodes, width)
        for k in hop_counts:
            convs = {library: library.SGConv(width, classes, k, add_self_loops=False) for library in libraries}
            convs[pyg].load_state_dict(convs[torch_geometric.nn].state_dict())
            forwards = {key: (partial(conv, feat, adjacency), list(conv.parameters())) for key, conv in convs.items()}
            speedups.append(compare(f"{name}, k = {k}", {key: peers.measures(*forwards[key])["step"] for key in convs}))
    print_row("Geometric mean (worst)", "", "", summary(speedups))
    adjacency, embeddings = peers.csr(power_law(71_000, 1_600_000), 71_000), torch.randn(71_000, 64, requires_grad=True)
    compare("LightGCN, Gowalla-sized", {one: lightgcn_step(one.LGConv(), embeddings, adjacency) for one in libraries})


def time_first_run(rounds=5):
    example, seconds = ROOT / "examples/train_cora.py", defaultdict(list)
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            for run in "first", "later":
                seconds[run].append(time_process(example).seconds)
    first, later = map(statistics.median, seconds.values())
    print_header("`train_cora.py`", "First run, s", "A later one, s", "Ratio")
    print_row("", first, later, first / later)


PARTS = {
    "epochs": time_epochs,
    "cached": time_cached,
    "dropout": time_dropout,
    "edge-index": time_edge_index,
    "pyg": time_pyg,
    "first-run": time_first_run,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parse_arguments(parser).only:
        torch.manual_seed(0)
        PARTS[part]()
