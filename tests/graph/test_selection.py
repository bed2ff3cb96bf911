"""`nodes=` returns rows of the full result, by either route."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import SGC, SSGCLayer, filters, hop_features, prepare, propagate
from sgc_dgl.graph import node_ids, route_to
from sgc_dgl.kernels.frontier import cut_rows_by_tensors
from sgc_dgl.propagation import features
from tests.reference import assert_close, dense_filter, dense_layer, random_edges


@pytest.fixture
def always_cut(monkeypatch):
    monkeypatch.setattr("sgc_dgl.graph.route.entry_budget", lambda *_: float("inf"))


@given(
    count=st.integers(0, 90),
    k=st.integers(0, 5),
    nodes=st.lists(st.integers(0, 49), max_size=6),
    budget=st.sampled_from([0, 10, 30, 1000]),
    by_tensors=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_route_gives_the_whole_graphs_rows(count, k, nodes, budget, by_tensors, seed):
    """A budget in between makes the first hops on the whole graph, and cuts out the last. A GPU cuts by tensors."""
    torch.manual_seed(seed)
    edges, feat, weight = random_edges(50, count, seed), torch.randn(50, 3, requires_grad=True), torch.rand(count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sgc_dgl.graph.route.entry_budget", lambda *_: budget)
        if by_tensors:
            patch.setattr("sgc_dgl.graph.route.cut_rows", lambda pattern, rows, _: cut_rows_by_tensors(pattern, rows))
        out = propagate(edges, feat, filters.appnp(k), weight, nodes=nodes, degree="both")
        hops = hop_features(edges, feat, k, weight, nodes=nodes, degree="both")
    expected = dense_filter(edges, feat, filters.appnp(k), weight, degree="both")[nodes]
    assert_close(out, expected)
    assert_close(torch.tensordot(torch.tensor(filters.appnp(k)), hops, 1), expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), feat)[0] for y in (out, expected)))


def test_each_hop_computes_only_the_rows_that_the_next_one_reads(always_cut):
    path = torch.stack([torch.arange(99), torch.arange(1, 100)])
    route = route_to(prepare(path).matrix(path.device, torch.float32), torch.tensor([50]), 3, width=1, reading=0)
    assert [matrix.pattern.shape for matrix in route.chain] == [(3, 4), (2, 3), (1, 2)]
    assert route.inputs.tolist() == [50, 49, 48, 47]


@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("out_feats", [2, 9])
def test_gradients_through_a_neighbourhood(runner, always_cut, layout, out_feats):
    (backend, device), edges, nodes = runner, random_edges(60, 100), [7, 3, 7, 59]
    layer = SSGCLayer(4, out_feats, k=2, backend=backend).to(device)
    feat, weight = torch.randn(60, 4, device=device), torch.rand(100, requires_grad=True)
    out = layer(edges, feat if layout == "dense" else feat.to_sparse_csr(), weight, nodes=nodes)
    expected = dense_layer(layer, edges, feat, weight)[nodes]
    assert_close(out, expected)
    inputs = [weight, *layer.parameters()]
    for pair in zip(*(torch.autograd.grad(y.square().sum(), inputs) for y in (out, expected)), strict=True):
        assert_close(*pair)


def test_no_nodes_give_no_rows(device, always_cut):
    layer = SSGCLayer(4, 2).to(device)
    assert layer(random_edges(9, 20), torch.randn(9, 4, device=device), nodes=[]).shape == (0, 2)


def test_a_small_batch_reads_only_its_neighbourhood():
    """A NaN far away would reach the weights' gradient, as NaN times zero, if it were read."""
    chain = torch.stack([torch.arange(499_999), torch.arange(1, 500_000)])
    layer, feat = SSGCLayer(32, 8, k=2), torch.randn(500_000, 32)
    feat[100:] = torch.nan
    layer(chain, feat, nodes=[10, 50]).sum().backward()
    assert layer.fc.weight.grad.isfinite().all()


def test_dropout_is_applied_only_to_the_rows_that_are_read(monkeypatch):
    shapes, real = [], features.drop_out
    monkeypatch.setattr(features, "drop_out", lambda x, p: shapes.append(x.shape) or real(x, p))
    path = torch.stack([torch.arange(9999), torch.arange(1, 10_000)])
    SGC(500, 3, dropout=0.5)(path, torch.ones(10_000, 500), nodes=[10, 50])
    assert shapes == [(6, 500)]


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_csr], ids=str)
def test_dropout_in_a_neighbourhood_is_unbiased_and_the_same_for_a_repeated_node(device, always_cut, layout):
    edges, feat, nodes = random_edges(60, 100), torch.rand(60, 4, device=device), [7, 3, 7]
    layer, given = SSGCLayer(4, 2, k=2, alpha=0.5).to(device), feat.to_sparse_csr() if layout != torch.strided else feat
    with torch.no_grad():
        outs = torch.stack([layer(edges, given, nodes=nodes, dropout=0.3) for _ in range(200)]).cpu()
    assert torch.equal(outs[:, 0], outs[:, 2])
    errors = outs.mean(0) - dense_layer(layer, edges, feat)[nodes]
    assert (errors.abs() < 4 * outs.std(0) / 200**0.5).all()


@pytest.mark.parametrize("probability", [0.001, 0.3, 0.9])
def test_dropout_zeroes_its_share_and_follows_torchs_seed(probability):
    results = []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        results.append(features.drop_out(torch.ones(999, 333), probability))
    assert torch.equal(results[0], results[1]) and not torch.equal(results[0], results[2])
    assert results[0].unique().tolist() == pytest.approx([0, 1 / (1 - probability)])
    assert (results[0] == 0).double().mean() == pytest.approx(probability, abs=4 * (probability / 999 / 333) ** 0.5)


def test_masks_and_ids():
    mask = [False, True, False, True]
    for nodes in mask, np.array(mask), torch.tensor(mask, dtype=torch.uint8), range(1, 4, 2), np.int16([1, 3]):
        assert node_ids(nodes, 4).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("nodes", "error", "message"),
    [
        ([4], ValueError, "id 4"),
        ([-1], ValueError, "id -1"),
        ([True, False], ValueError, "length 2"),
        ([[0, 1]], ValueError, "shape"),
        ([0.0], TypeError, "float"),
        (["a"], TypeError, "integer"),
        ([0, 1, 1, 0], ValueError, "like a mask"),
        (np.int8([0, 0, 1, 0]), ValueError, "like a mask"),
    ],
)
def test_bad_nodes(nodes, error, message):
    with pytest.raises(error, match=f"nodes .*{message}"):
        propagate(random_edges(4, 4), torch.ones(4, 1), (0, 1), nodes=nodes)
