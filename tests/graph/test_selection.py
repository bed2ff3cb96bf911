"""`nodes=` returns rows of the full result, by either route."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import SSGCLayer, filters, prepare, propagate
from sgc_dgl.graph import neighbourhood, node_ids
from sgc_dgl.kernels import choose_backend
from tests.reference import assert_close, dense_filter, dense_layer, random_edges


@pytest.fixture
def always_cut(monkeypatch):
    monkeypatch.setattr("sgc_dgl.propagation.functional._entry_budget", lambda *_: float("inf"))


@given(
    count=st.integers(0, 90),
    k=st.integers(0, 5),
    nodes=st.lists(st.integers(0, 49), max_size=6),
    seed=st.integers(0, 99),
)
def test_a_neighbourhood_gives_the_whole_graphs_rows(count, k, nodes, seed):
    torch.manual_seed(seed)
    edges, feat, weight = random_edges(50, count, seed), torch.randn(50, 3), torch.rand(count)
    matrix = prepare(edges, weight, num_nodes=50, degree="both").matrix(feat.device, feat.dtype)
    part = neighbourhood(matrix, node_ids(nodes, 50), k, float("inf"))
    out = choose_backend("torch", feat.device).polynomial(part.matrix, feat[part.members], filters.appnp(k), None)
    assert_close(out[part.positions], dense_filter(edges, feat, filters.appnp(k), weight, degree="both")[nodes])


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
    ],
)
def test_bad_nodes(nodes, error, message):
    with pytest.raises(error, match=f"nodes .*{message}"):
        propagate(random_edges(4, 4), torch.ones(4, 1), (0, 1), nodes=nodes)
