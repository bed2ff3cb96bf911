"""`cached=True` saves the hops, and is never stale."""

import copy
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import SGC, SGCLayer, SSGCLayer
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.nn import forward
from sgc_dgl.propagation import call
from tests.reference import GRAPHS, assert_close, dense_layer, random_edges

EDGES, NODES = GRAPHS["random"]


@pytest.fixture
def passes(monkeypatch):
    """The width at which a layer propagated, each time that it did."""
    calls, real = [], call.run_filter
    for module in call, forward:
        monkeypatch.setattr(module, "run_filter", lambda *args: calls.append(args[1].shape[-1]) or real(*args))
    return calls


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_coo, torch.sparse_csr], ids=str)
def test_equal_inputs_are_propagated_once(passes, device, layout):
    layer, feat = SGCLayer(4, 2, 2, cached=True).to(device), torch.randn(NODES, 4, device=device)
    for scale in 1, 1, 1, 2:
        given = feat * scale if layout == torch.strided else (feat * scale).to_sparse(layout=layout)
        assert_close(layer(EDGES.clone(), given, nodes=[2, 1]), dense_layer(layer, EDGES, feat * scale)[[2, 1]])
    assert len(passes) == 2


def test_graphs_in_turn_are_each_propagated_once(passes):
    layer, inputs = SGCLayer(4, 2, 2, cached=True), [(random_edges(n, 200), torch.randn(n, 4)) for n in (30, 40)]
    for edges, feat in inputs * 3:
        assert_close(layer(edges, feat), dense_layer(layer, edges, feat))
    assert len(passes) == 2


def test_features_that_never_repeat_are_soon_left_out_and_those_that_settle_come_back(passes):
    layer = SGCLayer(64, 2, 32, cached=True)
    for _ in range(30):
        feat = torch.randn(NODES, 64)
        assert_close(layer(EDGES, feat), dense_layer(layer, EDGES, feat))
    assert passes == [64] * 2 + [2] * 28
    for _ in range(300):
        layer(EDGES, feat)
    assert passes[-1] == 64 and len(passes) < 300


def test_a_few_nodes_of_a_large_graph_leave_the_cache_alone(passes):
    path = torch.stack([torch.arange(499_999), torch.arange(1, 500_000)])
    SGCLayer(32, 8, k=2, cached=True)(path, torch.randn(500_000, 32), nodes=[10])
    assert 32 not in passes


def test_hops_that_cost_less_than_a_fingerprint_are_made_again(passes):
    layer, feat = SGCLayer(4000, 2, 2, cached=True), torch.randn(NODES, 4000)
    assert torch.equal(layer(EDGES, feat), layer(EDGES, feat, use_cache=False))
    assert passes == [2, 2]


@pytest.mark.parametrize(
    "change",
    [
        lambda layer, edges, feat, weight: feat.data[5, 1].neg_(),
        lambda layer, edges, feat, weight: feat.data.copy_(feat.flip(0)),
        lambda layer, edges, feat, weight: weight.data[3].zero_(),
        lambda layer, edges, feat, weight: edges.numpy()[0].sort(),
        lambda layer, edges, feat, weight: edges.copy_(edges.flip(1)),
        lambda layer, edges, feat, weight: setattr(layer, "alpha", 0.5),
        lambda layer, edges, feat, weight: setattr(layer, "degree", "out"),
    ],
)
def test_unseen_edits_are_noticed(device, change):
    layer = SSGCLayer(4, 2, 2, cached=True).to(device)
    inputs = EDGES.clone(), torch.randn(NODES, 4, device=device), torch.rand(200)
    layer(*inputs)
    change(layer, *inputs)
    assert_close(layer(*inputs), dense_layer(layer, *inputs, degree=layer.degree))


def test_another_or_a_changed_dgl_graph_is_noticed(dgl):
    layer, feat = SGCLayer(4, 2, 2, cached=True), torch.randn(NODES, 4)
    for _ in range(3):
        graph = dgl.rand_graph(NODES, 100)
        for _ in range(2):
            assert_close(layer(graph, feat), dense_layer(layer, torch.stack(graph.edges()), feat))
            graph.remove_edges([0, 1])


def test_trainable_features_get_their_gradient_on_every_step():
    layer, feat = SGCLayer(4, 2, 2, cached=True), torch.randn(NODES, 4, requires_grad=True)
    for _ in range(3):
        with torch.no_grad():
            layer(EDGES, feat)
        outs = layer(EDGES, feat), dense_layer(layer, EDGES, feat)
        assert_close(*(torch.autograd.grad(out.square().sum(), feat)[0] for out in outs))


def test_a_norm_that_works_in_place_does_not_spoil_the_cache():
    layer, feat = SGCLayer(4, 2, cached=True, norm=lambda hidden: hidden.mul_(2)), torch.randn(NODES, 4)
    assert torch.equal(layer(EDGES, feat), layer(EDGES, feat))


def test_dropout_does_not_evict_the_cache(passes):
    model, feat = SGC(4, 2, dropout=0.5, cached=True), torch.randn(NODES, 4)
    for _ in range(3):
        model.train()(EDGES, feat)
        model.eval()(EDGES, feat)
    assert len(passes) == 3 + 1


def test_the_cache_stays_out_of_state_dicts_and_copies(passes):
    layer, feat = SGCLayer(400, 2, 64, cached=True), torch.randn(NODES, 400)
    size, out = len(pickle.dumps(layer)), layer(EDGES, feat)
    assert list(layer.state_dict()) == ["fc.weight", "fc.bias"]
    assert len(pickle.dumps(layer)) < size + 100
    for clone in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert torch.equal(clone(EDGES, feat), out)
    assert len(passes) == 3


@given(length=st.integers(1, 300_000), data=st.data())
def test_any_changed_element_changes_the_fingerprint(length, data):
    tensor = torch.zeros(length + 1, dtype=torch.float16)[1:]
    before = fingerprint(tensor)
    assert before == fingerprint(tensor.clone())
    tensor[data.draw(st.integers(0, length - 1))] = -0.0
    assert before != fingerprint(tensor)
