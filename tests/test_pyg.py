"""`sgc_dgl.pyg` against PyG's own layers."""

import copy

import pytest
import torch

from sgc_dgl import filters, propagate, pyg
from sgc_dgl.torch_internals import HAS_CUSTOM_OPS
from tests.processes import run
from tests.reference import GRAPHS, assert_close

geometric = pytest.importorskip("torch_geometric")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)", "ignore:Converting sparse tensor")

EDGES, NODES = GRAPHS["random"]
LAYERS = {
    "SGConv": ("SGConv", 5, 2, 2),
    "SGConv, widening and cached": ("SGConv", 5, 40, 3, True),
    "SGConv, no loops or bias": ("SGConv", 5, 2, 2, False, False, False),
    "SSGConv": ("SSGConv", 5, 2, 0.2, 3),
    "SSGConv, no hops": ("SSGConv", 5, 2, 0.2, 0),
    "LGConv": ("LGConv",),
    "LGConv, unnormalised": ("LGConv", False),
}
each_layer = pytest.mark.parametrize("layer", LAYERS)


def twins(layer, **options):
    """Ours and PyG's, from one seed."""
    name, *arguments = LAYERS.get(layer, layer)
    made = []
    for library in pyg, geometric.nn:
        torch.manual_seed(1)
        made.append(getattr(library, name)(*arguments, **options))
    return made


def assert_same(ours, theirs, x, *graph, leaves=(), device="cpu"):
    results = []
    for layer, where in (ours, device), (theirs, "cpu"):
        out = layer.double().to(where)(x.to(where), *(part if part is None else part.to(where) for part in graph))
        wanted = [leaf for leaf in (x, *leaves, *layer.parameters()) if leaf.requires_grad]
        grads = torch.autograd.grad(out.sin().sum(), wanted, retain_graph=True) if wanted else ()
        results.append([result.cpu() for result in (out, *grads)])
    torch.testing.assert_close(*results)


@each_layer
def test_one_seed_gives_the_same_state_dict(layer):
    ours, theirs = twins(layer)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert repr(ours) == repr(theirs)


@each_layer
@pytest.mark.parametrize("graph", ["directed", "looped", "multi-edge", "isolated", "no edges", "random"])
@pytest.mark.parametrize("weighted", [False, True])
def test_values_and_gradients_on_an_edge_index(layer, graph, weighted, device):
    edges, nodes = GRAPHS[graph]
    x = torch.randn(nodes, 5, dtype=torch.float64, requires_grad=True)
    weight = torch.rand(edges.shape[1], dtype=torch.float64) if weighted else None
    assert_same(*twins(layer), x, edges, weight, device=device)


@pytest.mark.parametrize("layer", [name for name in LAYERS if "no hops" not in name])
@pytest.mark.parametrize("graph", ["directed", "isolated", "one loop each"])
def test_gradients_of_the_weights(layer, graph):
    edges, nodes = GRAPHS.get(graph, (EDGES.unique(dim=1), NODES))
    weight = torch.rand(edges.shape[1], dtype=torch.float64, requires_grad=True)
    assert_same(*twins(layer), torch.randn(nodes, 5).double(), edges, weight, leaves=[weight])


@each_layer
@pytest.mark.parametrize("graph", ["directed", "looped", "isolated", "random"])
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_a_sparse_adj_t(layer, graph, layout):
    edges, nodes = GRAPHS[graph]
    adj_t = torch.sparse_coo_tensor(edges.flip(0), torch.rand(edges.shape[1]).double(), (nodes, nodes)).coalesce()
    x = torch.randn(nodes, 5, dtype=torch.float64, requires_grad=True)
    assert_same(*twins(layer), x, adj_t if layout == torch.sparse_coo else adj_t.to_sparse_csr())


def test_gradients_reach_the_values_of_an_adj_t():
    edges, x, layer = EDGES.unique(dim=1), torch.randn(NODES, 5), pyg.LGConv()
    weight = torch.rand(edges.shape[1], requires_grad=True)
    adj_t = torch.sparse_coo_tensor(edges.flip(0), weight, (NODES, NODES)).coalesce().to_sparse_csr()
    outs = layer(x, adj_t), geometric.nn.LGConv()(x, edges, weight)
    assert_close(*(torch.autograd.grad(out.sin().sum(), weight)[0] for out in outs))


@each_layer
def test_batches_of_features_and_the_other_flow(layer):
    x = torch.randn(2, NODES, 5, dtype=torch.float64, requires_grad=True)
    assert_same(*twins(layer, flow="target_to_source", aggr="sum"), x, EDGES)


def test_a_lazy_width_and_pygs_own_edge_index():
    (ours, theirs), x = twins(("SGConv", -1, 2, 2)), torch.randn(NODES, 5)
    edges = getattr(geometric, "EdgeIndex", torch.as_tensor)(EDGES)
    expected = theirs(x, edges)
    ours.load_state_dict(theirs.state_dict())
    for _ in range(2):
        assert_close(ours(x, edges), expected)
    assert pyg.SGConv(-1, 3)(x, edges).shape == (NODES, 3)


def test_cached_is_never_stale():
    (ours, theirs), x = twins(("SGConv", 5, 2, 2, True)), torch.randn(NODES, 5)
    for edges in EDGES, EDGES[:, :50]:
        assert_close(ours(x, edges), copy.deepcopy(theirs)(x, edges))


def test_pygs_lightgcn_trains_to_the_same_loss():
    users, items = torch.randint(30, (200,)), torch.randint(30, 70, (200,))
    edges = torch.stack([torch.cat([users, items]), torch.cat([items, users])])
    ranked = torch.stack([users.repeat(2), torch.cat([items, items.flip(0)])])
    theirs, losses = geometric.nn.LightGCN(70, 8, num_layers=3), []
    ours = copy.deepcopy(theirs)
    ours.convs = torch.nn.ModuleList(pyg.LGConv() for _ in range(3))
    for model in ours, theirs:
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        for _ in range(30):
            loss = model.recommendation_loss(*model(edges, ranked).chunk(2))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    assert losses[0] < 0.5
    in_one_call = propagate(edges, theirs.embedding.weight, filters.lightgcn(3), self_loops="none")
    assert_close(in_one_call, theirs.get_embedding(edges))


@pytest.mark.skipif(not HAS_CUSTOM_OPS, reason="needs torch 2.4")
@pytest.mark.parametrize("layer", ["SGConv", "LGConv"])
@pytest.mark.parametrize("weighted", [False, True])
def test_fullgraph(layer, weighted):
    torch._dynamo.reset()
    (ours, theirs), (edges, nodes) = twins(layer), GRAPHS["looped"]
    x, weight = torch.randn(nodes + 1, 5).double().requires_grad_(), torch.rand(6).double() if weighted else None
    assert_same(torch.compile(ours, fullgraph=True, backend="aot_eager"), theirs, x, edges, weight)


def test_what_is_not_supported_is_an_error():
    x = torch.randn(NODES, 5)
    for message, call in {
        "aggr='max'": lambda: pyg.SGConv(5, 2, aggr="max"),
        "node_dim=0": lambda: pyg.LGConv(node_dim=0),
        "no option 'improved'": lambda: pyg.SSGConv(5, 2, 0.1, improved=True),
        "x comes first": lambda: pyg.LGConv()(EDGES, x),
        "to_torch_sparse_csr_tensor": lambda: pyg.LGConv()(x, object()),
        "its own weights": lambda: pyg.LGConv()(x, torch.eye(NODES).to_sparse(), torch.ones(NODES)),
        "its transpose": lambda: pyg.LGConv(flow="target_to_source")(x, torch.eye(NODES).to_sparse()),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_neither_library_is_imported():
    program = """
import sys, torch
from sgc_dgl.pyg import SGConv
SGConv(4, 2)(torch.ones(2, 4), torch.tensor([[0], [1]])).sum().backward()
print(*sys.modules)
"""
    assert not {"dgl", "torch_geometric"} & set(run(program).split())
