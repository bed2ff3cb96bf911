"""The layers under `torch.compile`, `torch.export`, `torch.func` and the tracers."""

import subprocess
import sys

import pytest
import torch
from torch import func

from sgc_dgl import SSGC, SGCLayer, SSGCLayer, filters, hop_features, prepare, propagate
from sgc_dgl.torch_internals import HAS_CUSTOM_OPS
from tests.processes import run
from tests.reference import GRAPHS, assert_close, dense_filter, dense_layer, random_edges

EDGES, NODES = GRAPHS["random"]
WEIGHT = torch.rand(200, generator=torch.Generator().manual_seed(0))
needs_ops = pytest.mark.skipif(not HAS_CUSTOM_OPS, reason="needs torch 2.4")
needs_2_5 = pytest.mark.skipif(torch.__version__ < "2.5", reason="needs torch 2.5")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    if "torch._dynamo" in sys.modules:
        torch._dynamo.reset()


@pytest.fixture(params=["prepared", "weighted", "tensor", "pair", "dgl"])
def form(request):
    """A graph that no call has seen yet, and the weights that it holds."""
    if request.param == "dgl":
        return request.getfixturevalue("dgl").graph(tuple(EDGES), num_nodes=NODES), None
    weight = WEIGHT if request.param == "weighted" else None
    forms = {"tensor": EDGES, "pair": tuple(EDGES)}
    return forms.get(request.param, prepare(EDGES, weight, num_nodes=NODES)), weight


class Bound(torch.nn.Module):
    def __init__(self, layer, graph):
        super().__init__()
        self.layer, self.structure = layer, graph

    def forward(self, feat):
        return self.layer(self.structure, feat)


def whole(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def assert_same_with_gradients(out, expected, leaves):
    assert_close(out, expected)
    for pair in zip(*(torch.autograd.grad(y.sin().sum(), leaves) for y in (out, expected)), strict=True):
        assert_close(*pair)


@needs_ops
@pytest.mark.parametrize("broken", [False, True], ids=["ops register", "ops cannot register"])
def test_importing_the_package_leaves_other_models_alone(broken):
    run(f"""
import sys, sgc_dgl, torch
if {broken}:
    sys.modules["sgc_dgl.propagation.ops"] = None
model, x = torch.nn.Linear(3, 2), torch.randn(4, 3)
torch.testing.assert_close(torch.compile(model, backend="aot_eager")(x), model(x))
torch.testing.assert_close(torch.export.export(model, (x,)).module()(x), model(x))
assert hasattr(torch.ops.sgc_dgl, "polynomial") != {broken}
""")


@needs_ops
def test_fullgraph(form, device):
    (graph, weight), layer = form, SSGCLayer(4, 2, k=3).to(device)
    feat = torch.randn(NODES, 4, device=device, requires_grad=True)
    expected = dense_layer(layer, EDGES, feat, weight)
    assert_same_with_gradients(whole(layer)(graph, feat), expected, [feat, *layer.parameters()])


@needs_ops
@pytest.mark.parametrize("prepared", [False, True])
def test_fullgraph_with_every_option(prepared):
    model = SSGC(4, 3, k=2, cached=True, learn_hop_weights=True, degree="both", norm=torch.tanh)
    feat, weight, nodes = torch.randn(NODES, 4), WEIGHT.clone().requires_grad_(), torch.tensor([5, 2, 5])
    graph, compiled = prepare(EDGES, num_nodes=NODES, degree="both") if prepared else EDGES, whole(model)
    outs = (call(graph, feat, weight, nodes=nodes) for call in (compiled, model))
    assert_same_with_gradients(*outs, [weight, *model.parameters()])
    with pytest.raises(ValueError, match="not negative"):
        compiled(graph, feat, (-WEIGHT).requires_grad_(), nodes=nodes)
    with pytest.raises(ValueError, match="id -5"):
        compiled(graph, feat, weight, nodes=-nodes)


@needs_ops
@pytest.mark.parametrize("convert", ["tensor", "prepared", "dgl"])
def test_a_compiled_layer_follows_each_new_graph(dgl, convert):
    layer = SGCLayer(4, 9, k=2)
    compiled = whole(layer)
    for seed, nodes in enumerate([20, 20, 31, 45]):
        edges, feat = random_edges(nodes, 3 * nodes, seed), torch.randn(nodes, 4)
        graph = {
            "tensor": edges,
            "prepared": prepare(edges, num_nodes=nodes),
            "dgl": dgl.graph(tuple(edges), num_nodes=nodes),
        }
        assert_close(compiled(graph[convert], feat), dense_layer(layer, edges, feat))


@needs_ops
def test_endless_dgl_graphs_are_refused_with_advice_that_works(dgl):
    layer, feat = SGCLayer(4, 2), torch.randn(NODES, 4)
    graphs, compiled = [dgl.rand_graph(NODES, 100 + count) for count in range(12)], whole(layer, "eager")
    with pytest.raises(Exception, match=r"Pass prepare\(graph\) or graph.edges\(\)"):
        for graph in graphs:
            compiled(graph, feat)
    for convert in prepare, lambda graph: graph.edges():
        torch._dynamo.reset()
        for graph in graphs:
            assert_close(compiled(convert(graph), feat), layer(graph, feat))


@needs_ops
def test_fullgraph_between_two_kinds_of_node():
    layer, pair = SSGCLayer(4, 2, k=1, degree="mean"), (torch.randn(NODES, 4), torch.randn(NODES + 5, 4))
    assert_close(whole(layer)(EDGES, pair), layer(EDGES, pair))
    with pytest.raises(ValueError, match="has an edge at node"):
        whole(layer)(EDGES + 1, pair)


@needs_ops
def test_fullgraph_on_a_heterograph(dgl):
    graph = dgl.heterograph({("a", "x", "b"): ([0, 1, 2], [0, 1, 1]), ("b", "y", "a"): ([0], [2])})
    layer, feat = SSGCLayer({"a": 3, "b": 5}, 2, k=2), {"a": torch.randn(3, 3), "b": torch.randn(2, 5)}
    torch.testing.assert_close(whole(layer)(prepare(graph), feat), layer(graph, feat))


@pytest.mark.skipif(sys.version_info >= (3, 12) and not HAS_CUSTOM_OPS, reason="this torch cannot compile on 3.12")
def test_without_fullgraph_a_dgl_graph_is_one_opaque_step(dgl, device):
    graph, feat = dgl.graph(tuple(EDGES), num_nodes=NODES), torch.randn(NODES, 4, device=device)
    layer = SSGCLayer(4, 2, k=16).to(device)

    def network(feat):
        return layer(graph, feat.tanh()).sin()

    assert torch._dynamo.explain(network)(feat).graph_count == 2
    outs = torch.compile(network, backend="aot_eager")(feat), dense_layer(layer, EDGES, feat.tanh()).sin()
    assert_same_with_gradients(*outs, [layer.fc.weight])


@needs_ops
def test_export(form):
    (graph, weight), layer, feat = form, SSGCLayer(4, 2, k=3), torch.randn(NODES, 4)
    program = torch.export.export(Bound(layer, graph), (torch.randn(NODES, 4),))
    assert_close(program.module()(feat), dense_layer(layer, EDGES, feat, weight))
    assert_close(layer(graph, feat), dense_layer(layer, EDGES, feat, weight))  # No stand-in was kept.


@needs_ops
@pytest.mark.parametrize("learnt", [False, True])
def test_export_with_any_number_of_nodes(learnt):
    layer, feat, edges = SSGCLayer(4, 2, k=2, learn_hop_weights=learnt), torch.randn(70, 4), random_edges(70, 300)
    shapes = {1: torch.export.Dim("edges")}, {0: torch.export.Dim("nodes")}
    program = torch.export.export(layer, (EDGES, torch.randn(NODES, 4)), dynamic_shapes=shapes)
    assert_close(program.module()(edges, feat), dense_layer(layer, edges, feat))


@pytest.mark.skipif(not hasattr(torch.Tag, "cudagraph_unsafe"), reason="needs torch 2.8")
def test_cuda_graphs_leave_the_ops_out():
    from sgc_dgl.propagation import ops  # noqa: F401

    for op in torch.ops.sgc_dgl.polynomial, torch.ops.sgc_dgl.check:
        assert torch.Tag.cudagraph_unsafe in op.default.tags


@needs_ops
def test_exported_programs_load_in_a_new_process(tmp_path):
    layer, feat, other = SSGCLayer(4, 2, k=3), torch.randn(NODES, 4), random_edges(NODES, 200, seed=1)
    bound = torch.export.export(Bound(layer, prepare(EDGES, WEIGHT, num_nodes=NODES)), (feat * 0,))
    torch.export.save(bound, tmp_path / "bound.pt2")
    torch.export.save(torch.export.export(layer, (EDGES, feat * 0)), tmp_path / "free.pt2")
    torch.save((other, feat), tmp_path / "inputs.pt")
    program = """
import os, sys, sgc_dgl, torch
os.chdir(sys.argv[1])
edges, feat = torch.load("inputs.pt")
bound, free = (torch.export.load(name).module() for name in ("bound.pt2", "free.pt2"))
torch.save((bound(feat), free(edges, feat)), "outputs.pt")
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    bound, free = torch.load(tmp_path / "outputs.pt")
    assert_close(bound, dense_layer(layer, EDGES, feat, WEIGHT))
    assert_close(free, dense_layer(layer, other, feat))


@needs_ops
def test_export_with_a_prepared_graph_as_an_input():
    layer, feat, other = SSGCLayer(4, 2, k=3), torch.randn(NODES, 4), EDGES.flip(0)
    program = torch.export.export(layer, (prepare(EDGES, num_nodes=NODES), feat))
    assert_close(program.module()(prepare(other, num_nodes=NODES), feat), dense_layer(layer, other, feat))


@needs_ops
def test_func_transforms(form):
    (graph, weight), layer, feats = form, SSGCLayer(3, 2, k=2).double(), torch.randn(2, NODES, 3).double()

    def ours(feat):
        return layer(graph, feat)[:2].sin()

    def dense(feat):
        return dense_layer(layer, EDGES, feat, weight)[:2].sin()

    for transform in func.jacrev, func.jacfwd, lambda call: func.hessian(lambda feat: call(feat).sum()):
        assert_close(transform(ours)(feats[0]), transform(dense)(feats[0]))
    for transform in func.vmap, lambda call: func.vmap(func.grad(lambda feat: call(feat).sum())):
        assert_close(transform(ours)(feats), transform(dense)(feats))
    assert_close(ours(feats[0]), dense(feats[0]))


@needs_2_5
def test_a_compiled_transform():
    graph, layer, feat = prepare(EDGES, num_nodes=NODES), SSGCLayer(3, 2, k=2), torch.randn(NODES, 3)
    ours = whole(func.grad(lambda feat: layer(graph, feat).sin().sum()))
    assert_close(ours(feat), func.grad(lambda feat: dense_layer(layer, EDGES, feat).sin().sum())(feat))


@needs_ops
def test_func_on_every_back_end(runner):
    (backend, device), graph = runner, prepare(EDGES, num_nodes=NODES)
    feats = torch.randn(2, NODES, 3, device=device)
    ours = func.grad(lambda feat: hop_features(graph, feat, 2, backend=backend)[2].sin().sum())
    dense = func.grad(lambda feat: dense_filter(EDGES, feat, filters.sgc(2)).sin().sum())
    assert_close(func.vmap(ours)(feats), func.vmap(dense)(feats))


@needs_2_5
@pytest.mark.parametrize("prepared", [False, True])
def test_func_over_weights_parameters_and_nodes(prepared):
    layer, feat = SSGCLayer(3, 2, k=2, learn_hop_weights=True), torch.randn(NODES, 3)
    graph, parameters = prepare(EDGES, num_nodes=NODES) if prepared else EDGES, dict(layer.named_parameters())

    def loss(parameters, weight, node):
        return func.functional_call(layer, parameters, (graph, feat, weight), {"nodes": node[None]}).sin().sum()

    weights, nodes = torch.rand(2, 200), torch.tensor([3, 30])
    by_parameter, by_weight = func.vmap(func.grad(loss, (0, 1)), (None, 0, 0))(parameters, weights, nodes)
    for sample in range(2):
        weight = weights[sample].requires_grad_()
        expected = dense_layer(layer, EDGES, feat, weight)[nodes[sample]].sin().sum()
        found = [by_weight, *by_parameter.values()]
        for mine, theirs in zip(found, torch.autograd.grad(expected, [weight, *parameters.values()]), strict=True):
            assert_close(mine[sample], theirs)


@needs_ops
def test_func_on_blocks(dgl):
    graph, layer, feat = dgl.graph(tuple(EDGES), num_nodes=NODES), SSGCLayer(3, 2, k=2), torch.randn(NODES, 3)
    inputs, seeds, blocks = dgl.dataloading.NeighborSampler([-1, -1]).sample_blocks(graph, torch.tensor([5, 1]))
    ours = func.jacrev(lambda feat: layer(blocks, feat[inputs], WEIGHT, parent=graph))
    assert_close(ours(feat), func.jacrev(lambda feat: dense_layer(layer, EDGES, feat, WEIGHT)[seeds])(feat))


@needs_ops
def test_forward_mode_and_make_fx_see_the_hops():
    from torch.fx.experimental.proxy_tensor import make_fx

    (feat, other), dual = torch.randn(2, NODES, 3), torch.autograd.forward_ad
    expected = dense_filter(EDGES, other, filters.ssgc(2))
    with dual.dual_level():
        assert_close(dual.unpack_dual(propagate(EDGES, dual.make_dual(feat, other), filters.ssgc(2))).tangent, expected)
    assert_close(make_fx(lambda x: propagate(EDGES, x, filters.ssgc(2)))(feat)(other), expected)


@needs_ops
@pytest.mark.parametrize("prepared", [False, True])
def test_opcheck(device, prepared):
    from sgc_dgl.propagation import ops

    pattern, x = prepare(EDGES, num_nodes=NODES)._pattern, torch.randn(NODES, 3, device=device, requires_grad=True)
    graph = [pattern.indptr, pattern.indices, pattern.origin, WEIGHT] if prepared else [EDGES]
    results = torch.library.opcheck(ops.polynomial, (x, graph, [0.5, 0.0, 2.0], "missing", "both", False, "auto"))
    assert (
        set(results.values())
        == set(torch.library.opcheck(ops.check, (WEIGHT, "edge_weight", 4)).values())
        == {"SUCCESS"}
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_jit_trace_refuses_a_layer_and_gets_a_head_right():
    model, (example, feat) = SSGC(4, 2, k=1).requires_grad_(False), torch.randn(2, NODES, 4)
    with torch.no_grad():
        with pytest.raises(RuntimeError, match=r"Use torch\.export"):
            torch.jit.trace(Bound(model, EDGES), example)
        assert_close(torch.jit.trace(lambda hidden: model.head(hidden), example)(feat), model.head(feat))
