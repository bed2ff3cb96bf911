"""`SGCLayer` equals `dgl.nn.SGConv` where that is right, and is right where that, or PyG's layer, goes wrong."""

import pytest
import torch

from sgc_dgl import SGCLayer, SSGCLayer
from tests.reference import GRAPHS, assert_close, dense_layer

EDGES, NODES = GRAPHS["random"]


@pytest.fixture
def graph(dgl):
    return dgl.graph(tuple(EDGES), num_nodes=NODES)


def twins(dgl, *args, **ours):
    torch.manual_seed(1)
    theirs = dgl.nn.SGConv(*args)
    torch.manual_seed(1)
    return SGCLayer(*args, **ours), theirs


@pytest.mark.parametrize("out_feats", [3, 20])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("norm", [None, torch.tanh])
def test_same_arguments_initialisation_output_and_gradients(dgl, graph, out_feats, bias, norm):
    ours, theirs = twins(dgl, 8, out_feats, 2, False, bias, norm)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    graph, feat = dgl.add_self_loop(graph), torch.randn(NODES, 8, requires_grad=True)
    results = []
    for layer in ours, theirs:
        out = layer(graph, feat)
        results.append((out, *torch.autograd.grad(out.square().sum(), [feat, *layer.parameters()])))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_allow_zero_in_degree_takes_the_graph_as_it_is(dgl):
    ours, theirs = twins(dgl, 4, 2, 2, False, True, None, True)
    edges, nodes = GRAPHS["isolated"]
    graph, feat = dgl.graph(tuple(edges), num_nodes=nodes), torch.randn(nodes, 4)
    assert_close(ours(graph, feat), theirs(graph, feat))
    with pytest.raises(ValueError, match="allow_zero_in_degree"):
        SGCLayer(4, 2, allow_zero_in_degree=True, self_loops="always")


def test_with_weights_sgconv_is_degree_both(dgl, graph):
    (ours, theirs), graph = twins(dgl, 4, 2, 2, degree="both"), dgl.add_self_loop(graph)
    feat, weight = torch.randn(NODES, 4), torch.rand(graph.num_edges()) + 0.1
    assert_close(ours(graph, feat, weight), theirs(graph, feat, weight))


def test_self_loops_need_not_be_added(dgl, graph):
    layer, feat, bare = SGCLayer(4, 2, 2), torch.randn(NODES, 4), dgl.remove_self_loop(graph)
    assert_close(layer(bare, feat), layer(dgl.add_self_loop(bare), feat))


def test_weights_of_one_change_nothing_on_a_directed_graph(graph):
    layer, feat = SGCLayer(4, 2, 2), torch.randn(NODES, 4)
    for weight in torch.ones(200), torch.ones(200, requires_grad=True), torch.ones(200, dtype=torch.int64):
        assert_close(layer(graph, feat, weight), layer(graph, feat))


def test_two_weighted_self_loops_add_up():
    layer, feat = SGCLayer(4, 2, 2), torch.randn(2, 4)
    twice = layer(torch.tensor([[0, 0, 0, 1], [0, 0, 1, 0]]), feat, torch.tensor([2.0, 3.0, 1.0, 1.0]))
    assert_close(twice, layer(torch.tensor([[0, 0, 1], [0, 1, 0]]), feat, torch.tensor([5.0, 1.0, 1.0])))


def test_zero_weights_have_finite_gradients_at_zero_degree():
    layer, edges, feat = SGCLayer(4, 2, 2, self_loops="none"), torch.tensor([[0, 1], [1, 0]]), torch.randn(2, 4)
    weight = torch.tensor([0.0, 2.0], requires_grad=True)
    outs = layer(edges, feat, weight), dense_layer(layer, edges, feat, weight, self_loops="none")
    assert_close(*outs)
    assert_close(*(torch.autograd.grad(out.sum(), weight)[0] for out in outs))


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), -1.0])
def test_bad_weights_are_refused(graph, bad):
    weight = torch.ones(200)
    weight[17] = bad
    with pytest.raises(ValueError, match=f"edge 17 weighs {bad}"):
        SGCLayer(4, 2)(graph, torch.randn(NODES, 4), weight)


def test_one_feature_row_is_not_broadcast(graph):
    with pytest.raises(ValueError, match="one row for each of the graph's 40 nodes"):
        SGCLayer(4, 2)(graph, torch.randn(1, 4))


@pytest.mark.parametrize("heads", [3, NODES])
@pytest.mark.parametrize("out_feats", [2, 6])
def test_features_with_heads(graph, heads, out_feats, device):
    layer, feat = SSGCLayer(4, out_feats, k=2).to(device), torch.randn(NODES, heads, 4, device=device)
    torch.nn.init.normal_(layer.fc.bias)
    assert_close(layer(graph, feat), dense_layer(layer, EDGES, feat))


def test_a_block_without_its_parent_is_refused_with_the_way_out(dgl, graph):
    block = dgl.to_block(dgl.in_subgraph(graph, [0, 1]), torch.tensor([0, 1]))
    with pytest.raises(ValueError, match="parent="):
        SGCLayer(4, 2)(block, torch.randn(block.num_src_nodes(), 4))


def test_bad_k_and_alpha_are_refused_and_no_hops_is_the_identity(graph):
    with pytest.raises(ValueError, match="k must"):
        SGCLayer(4, 2, k=-1)
    with pytest.raises(ValueError, match="alpha"):
        SSGCLayer(4, 2, alpha=2)
    layer, feat = SSGCLayer(4, 2, k=0), torch.randn(NODES, 4)
    assert_close(layer(graph, feat), layer.fc(feat))
