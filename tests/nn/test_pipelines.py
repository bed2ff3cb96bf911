"""The layers inside what people build around them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from sgc_dgl import SGC, SGCLayer, SSGCLayer, filters, prepare, propagate
from tests.reference import GRAPHS, assert_close, dense_layer, random_edges

EDGES, NODES = GRAPHS["random"]


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_a_batch_equals_its_graphs_and_is_left_as_it_was(dgl, runner):
    backend, device = runner
    graphs = [dgl.graph(tuple(edges), num_nodes=nodes) for edges, nodes in list(GRAPHS.values())[:6]]
    batch, layer = dgl.batch(graphs), SSGCLayer(4, 2, k=2, backend=backend).to(device)
    feat = torch.randn(batch.num_nodes(), 4, device=device)
    original, parts = feat.clone(), feat.split(batch.batch_num_nodes().tolist())
    assert_close(layer(batch, feat), torch.cat([layer(*pair) for pair in zip(graphs, parts, strict=True)]))
    assert (batch.batch_size, dict(batch.ndata), dict(batch.edata)) == (6, {}, {})
    assert torch.equal(feat, original)


@pytest.mark.parametrize(("width", "out_feats"), [(500, 7), (100, 40), (400, 500)])
def test_the_thread_count_changes_no_bit(two_threads, width, out_feats):
    operator, feat = prepare(random_edges(3000, 40_000), num_nodes=3000), torch.randn(3000, width)
    layer, results = SSGCLayer(width, out_feats, k=2), []
    for count in 1, 2:
        torch.set_num_threads(count)
        results.append(propagate(operator, feat, layer.hop_weights))
        assert_close(layer(operator, feat), layer.fc(propagate(operator, feat, layer.hop_weights, backend="torch")))
        assert torch.get_num_threads() == count
    assert torch.equal(*results)


def test_python_threads_share_a_graph_and_a_layer(two_threads):
    operator, layer = prepare(random_edges(3000, 40_000), num_nodes=3000), SSGCLayer(100, 40, k=2, cached=True)
    feats = list(torch.randn(4, 3000, 100))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feat: layer(operator, feat), feats * 5))
    for result, feat in zip(results, feats * 5, strict=True):
        assert torch.equal(result, layer(operator, feat))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_workers_after_the_parent_used_threads(two_threads):
    operator, feat = prepare(random_edges(3000, 40_000), num_nodes=3000), torch.randn(3000, 40)
    expected = propagate(operator, feat, filters.sgc(2))
    loader = torch.utils.data.DataLoader(
        range(2),
        collate_fn=lambda _: propagate(operator, feat, filters.sgc(2)),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert [torch.equal(result, expected) for result in loader] == [True, True]


def test_threads_without_openmp_and_torchs_count_is_kept():
    program = """
import os; os.environ.update(NUMBA_THREADING_LAYER="workqueue", NUMBA_NUM_THREADS="3")
from concurrent.futures import ThreadPoolExecutor
import torch, sgc_dgl
torch.set_num_threads(2)
graph, feat = sgc_dgl.prepare(torch.randint(3000, (2, 40_000)), num_nodes=3000), torch.randn(3000, 40)
first = sgc_dgl.propagate(graph, feat, (0, 0, 1))
assert torch.get_num_threads() == 2
assert all(ThreadPoolExecutor(4).map(lambda _: first.equal(sgc_dgl.propagate(graph, feat, (0, 0, 1))), range(40)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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


def test_torch_compile_breaks_the_graph_once(dgl, device):
    graph, feat = dgl.graph(tuple(EDGES), num_nodes=NODES), torch.randn(NODES, 4, device=device)
    layer = SSGCLayer(4, 2, k=16).to(device)

    def network(feat):
        return layer(graph, feat.tanh()).sin()

    assert torch._dynamo.explain(network)(feat).graph_count == 2
    outs = torch.compile(network, backend="aot_eager")(feat), dense_layer(layer, EDGES, feat.tanh()).sin()
    assert_close(*outs)
    assert_close(*(torch.autograd.grad(out.sum(), layer.fc.weight)[0] for out in outs))
