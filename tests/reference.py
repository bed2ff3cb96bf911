"""The dense float64 formula, and the graphs on which every back end must match it."""

import pytest
import torch

RUNNERS = [("numba", "cpu"), ("torch", "cpu"), ("dgl", "cpu")]
if torch.cuda.is_available():
    RUNNERS += [("triton", "cuda"), ("torch", "cuda"), ("dgl", "cuda")]
else:
    RUNNERS += [("triton", "cpu")]


def need_triton(device):
    """Before 3.2, Triton's interpreter never leaves the kernel's loop."""
    pytest.importorskip("triton", minversion="3.2" if device == "cpu" else "3.0")


def random_edges(nodes, count, seed=0):
    return torch.randint(nodes, (2, count), generator=torch.Generator().manual_seed(seed))


def star(leaves):
    """Node 0, joined both ways to every other."""
    out = torch.stack([torch.zeros(leaves, dtype=torch.int64), torch.arange(1, leaves + 1)])
    return torch.cat([out, out.flip(0)], dim=1)


GRAPHS = {
    "undirected": (torch.tensor([[0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 3, 2]]), 4),
    "directed": (torch.tensor([[0, 0, 1, 2, 3, 4], [1, 2, 2, 3, 1, 0]]), 5),
    "looped": (torch.tensor([[0, 0, 1, 1, 1, 2], [0, 1, 1, 1, 2, 0]]), 3),
    "multi-edge": (torch.tensor([[0, 0, 0, 1, 1, 0, 1], [1, 1, 1, 0, 0, 1, 0]]), 2),
    "isolated": (torch.tensor([[1, 2], [2, 4]]), 7),
    "no edges": (torch.zeros(2, 0, dtype=torch.int64), 3),
    "no nodes": (torch.zeros(2, 0, dtype=torch.int64), 0),
    "hub": (star(600), 601),
    "random": (random_edges(40, 200), 40),
}


def dense_operator(edges, nodes, weight=None, self_loops="missing", degree="in"):
    source, target = edges.cpu().long()
    weight = torch.ones(len(source)) if weight is None else weight.cpu().flatten()
    incoming = torch.zeros(nodes, nodes, dtype=torch.float64).index_put((target, source), weight.double(), True)
    unlooped = torch.ones(nodes).index_fill(0, source[source == target], 0)
    added = {"missing": unlooped, "always": torch.ones(nodes), "none": torch.zeros(nodes)}
    incoming = incoming + torch.diag(added[self_loops]).double()
    into, out_of = (torch.where(sums == 0, 1, sums) ** -0.5 for sums in (incoming.sum(1), incoming.sum(0)))
    left, right = {"in": (into, into), "out": (out_of, out_of), "both": (into, out_of), "mean": (into**2, 1)}[degree]
    return left[:, None] * incoming * right


def dense_filter(edges, feat, hop_weights, weight=None, **options):
    operator, hop = dense_operator(edges, len(feat), weight, **options), feat.cpu().double().flatten(1)
    total = 0
    for hop_weight in hop_weights.cpu() if torch.is_tensor(hop_weights) else hop_weights:
        total, hop = total + hop_weight * hop, operator @ hop
    return total.reshape(feat.shape)


def dense_layer(layer, edges, feat, weight=None, **options):
    out = dense_filter(edges, feat, layer.hop_weights, weight, **options) @ layer.fc.weight.cpu().double().T
    return out if layer.fc.bias is None else out + layer.fc.bias.cpu()


def assert_close(actual, expected):
    """Equal up to the rounding of `actual`'s dtype."""
    tolerance = {torch.float64: 1e-11, torch.float32: 3e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}[actual.dtype]
    torch.testing.assert_close(actual.cpu().double(), expected.cpu().double(), rtol=tolerance, atol=tolerance)
