"""The layers inside what people build around them."""

import pytest
import torch

from sgc_dgl import SGC, SGCLayer, SSGCLayer
from tests.reference import GRAPHS, assert_close, dense_layer

EDGES, NODES = GRAPHS["random"]


def test_a_batch_equals_its_graphs_and_is_left_as_it_was(dgl, runner):
    backend, device = runner
    graphs = [dgl.graph(tuple(edges), num_nodes=nodes) for edges, nodes in list(GRAPHS.values())[:6]]
    batch, layer = dgl.batch(graphs), SSGCLayer(4, 2, k=2, backend=backend).to(device)
    feat = torch.randn(batch.num_nodes(), 4, device=device)
    original, parts = feat.clone(), feat.split(batch.batch_num_nodes().tolist())
    assert_close(layer(batch, feat), torch.cat([layer(*pair) for pair in zip(graphs, parts, strict=True)]))
    assert (batch.batch_size, dict(batch.ndata), dict(batch.edata)) == (6, {}, {})
    assert torch.equal(feat, original)


@pytest.mark.parametrize("out_feats", [2, 9])
@pytest.mark.parametrize("cached", [False, True])
def test_autocast(runner, out_feats, cached):
    backend, device = runner
    layer = SSGCLayer(4, out_feats, k=2, cached=cached, backend=backend).to(device)
    feat = torch.randn(NODES, 4, device=device)
    with torch.autocast(device, torch.bfloat16):
        out = layer(EDGES, feat)
    expected = dense_layer(layer, EDGES, feat)
    assert out.dtype == torch.bfloat16
    assert_close(out, expected)
    grads = [torch.autograd.grad(y.mean(), layer.fc.weight)[0] for y in (out, expected)]
    torch.testing.assert_close(*grads, atol=2e-2, rtol=2e-2)
    assert_close(layer(EDGES, feat), expected)  # Nothing was kept at the lower precision.


@pytest.mark.parametrize("cached", [False, True])
def test_training_after_inference_mode(dgl, runner, cached):
    backend, device = runner
    graph, feat = dgl.graph(tuple(EDGES), num_nodes=NODES), torch.randn(NODES, 4, device=device)
    layer = SGCLayer(4, 2, 2, cached=cached, backend=backend).to(device)
    with torch.inference_mode():
        assert_close(layer(graph, feat.clone(), torch.ones(200)), layer(graph, feat.clone()))
    for weight in None, torch.rand(200, requires_grad=True):
        outs = layer(graph, feat, weight), dense_layer(layer, EDGES, feat, weight)
        assert_close(*(torch.autograd.grad(out.sum(), layer.fc.weight)[0] for out in outs))


def test_gnn_explainer_finds_the_edge_that_matters(dgl):
    graph, feat = dgl.graph(([1, 2, 3], [0, 0, 0])), torch.tensor([[0.0, 0], [9, 0], [0, 3], [0, 3]])
    model = SGC(2, 2, k=1, bias=False)
    model.layer.fc.weight.data = torch.eye(2)
    _, part, _, mask = dgl.nn.GNNExplainer(model, num_hops=1, lr=0.1, num_epochs=30, log=False).explain_node(
        0, graph, feat
    )
    assert part.edata[dgl.EID][mask.argmax()] == 0
