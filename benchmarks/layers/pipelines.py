"""Time sampled blocks, heterographs and `nodes=`, each beside its peer, and check the accuracy of sampled training."""

import argparse
import os
import statistics
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch

from benchmarks.graphs import power_law, real, with_loops
from benchmarks.harness import check_agreement, parse_arguments, print_header, print_row, time_together, timed
from benchmarks.layers import peers
from sgc_dgl import SGC, SGCLayer, datasets
from sgc_dgl.compat import import_dgl

dgl = import_dgl("This benchmark")
warnings.filterwarnings("ignore", "Dataloader CPU affinity")


def stored(name):
    return np.load(Path(os.environ["SGC_DGL_DATA"], "graphs", f"{name}.npz"))


def stored_features(file):
    parts = file["attr_data"], file["attr_indices"], file["attr_indptr"]
    return torch.from_numpy(sp.csr_array(parts, shape=file["attr_shape"]).toarray()).float()


def as_graph(edges, nodes):
    return dgl.graph(tuple(with_loops(edges, nodes)), num_nodes=nodes)


def loader(graph, nodes, fanouts, batch_size):
    sampler = dgl.dataloading.NeighborSampler(fanouts)
    return dgl.dataloading.DataLoader(graph, nodes, sampler, batch_size=batch_size, shuffle=True)


def time_blocks():
    """The peer is as narrow as k `GraphConv` layers can be: every layer's output has one column for each class."""
    print_header("Sampled step", "Ours, ms", "GraphConv, ms", "New blocks", "The same blocks again")
    for name, (edges, nodes), width, classes, fanouts, batch_size in [
        ("Cora", real("cora"), 1433, 7, [10, 10], 512),
        ("Amazon Computers", real("amazon_cs"), 767, 10, [10, 10], 512),
        ("arxiv-sized", (power_law(169_343, 2_230_000), 169_343), 128, 40, [10, 10], 1024),
        ("arxiv-sized, three hops", (power_law(169_343, 2_230_000), 169_343), 128, 40, [5, 10, 15], 1024),
        ("a small batch", real("pubmed"), 500, 3, [5, 5], 64),
    ]:
        graph, feat = as_graph(edges, nodes), torch.randn(nodes, width)
        steps = block_steps(graph, width, classes, len(fanouts))
        batches, times = loader(graph, torch.arange(nodes), fanouts, batch_size), {}
        for _ in range(15):
            for who, step in steps.items():  # Each gets blocks of its own, since DGL keeps what it derives from them.
                inputs, _, blocks = next(iter(batches))
                batch = feat[inputs]
                for use in "new", "again":
                    times.setdefault((who, use), []).append(1e3 * timed(step, blocks, batch)[0])
        ms = {key: statistics.median(found) for key, found in times.items()}
        speedups = (ms["GraphConv", use] / ms["ours", use] for use in ("new", "again"))
        print_row(f"{name}, {width} -> {classes}, {fanouts}", ms["ours", "new"], ms["GraphConv", "new"], *speedups)


def block_steps(graph, width, classes, k):
    layer = SGCLayer(width, classes, k)
    widths = pairwise([width] + [classes] * k)
    convs = torch.nn.ModuleList(dgl.nn.GraphConv(*pair, allow_zero_in_degree=True) for pair in widths)

    def ours(blocks, batch):
        out = layer(blocks, batch, parent=graph)
        torch.autograd.grad(out, list(layer.parameters()), out.detach())

    def theirs(blocks, hidden):
        for conv, block in zip(convs, blocks, strict=True):
            hidden = conv(block, hidden)
        torch.autograd.grad(hidden, list(convs.parameters()), hidden.detach())

    return {"ours": ours, "GraphConv": theirs}


def acm():
    """Papers have their words. Authors and subjects get random features of the same width."""
    file, relations = stored("acm"), {}
    for other in "author", "subject":
        papers, others = torch.from_numpy(file[f"paper_{other}"]).long().T
        relations["paper", f"to {other}", other] = papers, others
        relations[other, f"of {other}", "paper"] = others, papers
    return dgl.heterograph(relations), {"paper": stored_features(file)}


def generated_heterograph():
    counts, relations = {"user": 60_000, "item": 30_000, "shop": 2000}, {}
    for one, other, edges in ("user", "item", 400_000), ("item", "shop", 30_000), ("user", "shop", 50_000):
        ends = torch.randint(counts[one], (edges,)), torch.randint(counts[other], (edges,))
        relations |= {(one, f"{one}-{other}", other): ends, (other, f"{other}-{one}", one): ends[::-1]}
    return dgl.heterograph(relations, counts), {"user": torch.randn(counts["user"], 256)}


def time_heterographs():
    print_header("Heterograph, forward, k = 2", "Ours, ms", "SGConv, ms", "Speed-up")
    for name, (graph, known), classes in ("ACM", acm(), 3), ("92,000 nodes", generated_heterograph(), 5):
        width = next(iter(known.values())).shape[1]
        feat = {key: torch.randn(graph.num_nodes(key), width) for key in graph.ntypes} | known
        layer, merged = SGCLayer(width, classes, 2), dgl.add_self_loop(dgl.to_homogeneous(graph))
        theirs = peers.sgconv(layer, merged, torch.cat(list(feat.values())))["forward"]
        ours = torch.no_grad()(lambda layer=layer, graph=graph, feat=feat: layer(graph, feat))
        check_agreement({"SGConv": theirs, "ours": lambda ours=ours: torch.cat(list(ours().values()))})
        ms = time_together({"ours": ours, "SGConv": theirs})
        print_row(f"{name}, {width} -> {classes}", ms["ours"], ms["SGConv"], ms["SGConv"] / ms["ours"])


def time_nodes():
    print_header("`nodes=`, k = 2, against the full pass", "Nodes", "Share of the edges", "Forward", "Step")
    for nodes, edges, width, classes in (500_000, 10_000_000, 100, 10), (100_000, 1_000_000, 128, 40):
        pairs = with_loops(power_law(nodes, edges), nodes)
        graph, feat, layer = as_graph(pairs, nodes), torch.randn(nodes, width), SGCLayer(width, classes, 2)
        order, degrees = torch.randperm(nodes), graph.in_degrees()
        for share in 0.009, 0.05, 0.2, 0.9:
            batch = order[:1]
            while depends_on(graph, degrees, larger := order[: int(len(batch) * 1.1) + 1]) < share:
                batch = larger
            calls = {
                "batch": peers.measures(lambda: layer(graph, feat, nodes=batch), layer.fc.weight),  # noqa: B023
                "full": peers.measures(lambda: layer(graph, feat)[batch], layer.fc.weight),  # noqa: B023
            }
            speedups = []
            for measure in "forward", "step":
                check_agreement(pair := {who: found[measure] for who, found in calls.items()})
                ms = time_together(pair, seconds=0.05)
                speedups.append(ms["full"] / ms["batch"])
            found = depends_on(graph, degrees, batch)
            print_row(f"{nodes:,} nodes, {width} -> {classes}", len(batch), f"{found:.1%}", *speedups)


def depends_on(graph, degrees, batch):
    """The share of the edges that two hops to `batch` pass through."""
    return float(degrees[graph.in_edges(batch)[0].unique()].sum()) / graph.num_edges()


def compare_accuracy(seeds=5):
    print_header("Test accuracy of SGC, mean of five seeds", "Whole graph", "Sampled, [10, 10]")
    cora, computers, split = datasets.load("cora"), stored("amazon_cs"), stored("amazon_cs_split")
    computers_parts = (
        torch.from_numpy(part).long() for part in (computers["labels"], split["train"], split["valid"], split["test"])
    )
    for name, graph, feat, (labels, *parts) in [
        ("Cora", cora.graph, cora.feat.to_dense(), (cora.labels, cora.train.nonzero()[:, 0], cora.val, cora.test)),
        ("Amazon Computers", as_graph(*real("amazon_cs")), stored_features(computers), tuple(computers_parts)),
    ]:
        scores = [[train(graph, feat, labels, *parts, sampled, seed) for seed in range(seeds)] for sampled in (0, 1)]
        print_row(name, *(100 * statistics.mean(found) for found in scores))


def train(graph, feat, labels, train_nodes, val_nodes, test_nodes, sampled, seed, epochs=40):
    """Both ways take the same batches of nodes, and are scored on the whole graph at the best validation epoch."""
    torch.manual_seed(seed)
    dgl.seed(seed)
    model, best = SGC(feat.shape[1], int(labels.max()) + 1, cached=True), (0, 0)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=1e-5)
    for _ in range(epochs):
        for inputs, outputs, blocks in loader(graph, train_nodes, [10, 10], 512):
            out = model(blocks, feat[inputs], parent=graph) if sampled else model(graph, feat, nodes=outputs)
            optimizer.zero_grad()
            torch.nn.functional.nll_loss(out, labels[outputs]).backward()
            optimizer.step()
        right = (model(graph, feat).argmax(1) == labels).float()
        best = max(best, (right[val_nodes].mean().item(), right[test_nodes].mean().item()), key=lambda pair: pair[0])
    return best[1]


PARTS = {"blocks": time_blocks, "heterographs": time_heterographs, "nodes": time_nodes, "accuracy": compare_accuracy}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parse_arguments(parser).only:
        torch.manual_seed(0)
        PARTS[part]()
