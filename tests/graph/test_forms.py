"""Each form of graph gives the same operator, and a bad one a clear error."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
import scipy.sparse
import torch

from sgc_dgl import SGCLayer, prepare, propagate
from sgc_dgl.graph import operator as operator_module
from sgc_dgl.graph import operator_for, read_edges
from tests.reference import GRAPHS, assert_close, dense_filter, random_edges

EDGES, NODES = GRAPHS["random"]
WEIGHTS = (0.2, 0.3, 0.5)


@pytest.fixture
def feat(device):
    return torch.randn(NODES, 3, device=device)


@pytest.fixture
def weight():
    return torch.rand(EDGES.shape[1])


@pytest.mark.parametrize("formats", ["coo", "csr", "csc", ["csr", "csc"]], ids=str)
@pytest.mark.parametrize("idtype", [torch.int32, torch.int64], ids=str)
def test_dgl_graphs_in_any_format(dgl, feat, weight, formats, idtype):
    graph = dgl.graph(tuple(EDGES), num_nodes=NODES, idtype=idtype).formats(formats)
    assert_close(propagate(graph, feat, WEIGHTS, weight[:, None]), dense_filter(EDGES, feat, WEIGHTS, weight))


@pytest.mark.parametrize(
    "convert",
    [torch.Tensor.int, torch.Tensor.short, lambda e: e.T.contiguous().T, lambda e: e.numpy().astype(np.uint32)],
)
def test_edge_lists(feat, convert):
    assert_close(propagate(convert(EDGES), feat, WEIGHTS), dense_filter(EDGES, feat, WEIGHTS))


@pytest.mark.parametrize("form", ["coo_matrix", "csr_array", "csc_matrix", "lil_array", "torch coo", "torch csr"])
def test_sparse_matrices_hold_source_then_destination(feat, weight, form):
    if form.startswith("torch"):
        matrix = torch.sparse_coo_tensor(EDGES, weight, (NODES, NODES))
        matrix = matrix.to_sparse_csr() if form.endswith("csr") else matrix
    else:
        matrix = getattr(scipy.sparse, form)(scipy.sparse.coo_matrix((weight, tuple(EDGES.numpy())), (NODES, NODES)))
    assert_close(propagate(matrix, feat, WEIGHTS), dense_filter(EDGES, feat, WEIGHTS, weight))
    with pytest.raises(ValueError, match="its own weights"):
        propagate(matrix, feat, WEIGHTS, weight)


def test_a_stored_zero_on_the_diagonal_is_no_self_loop():
    stored = scipy.sparse.coo_array(([0.0, 1.0], ([0, 0], [0, 1])), (2, 2))
    feat = torch.randn(2, 3)
    assert_close(propagate(stored, feat, WEIGHTS), dense_filter(torch.tensor([[0], [1]]), feat, WEIGHTS))


def test_gradients_reach_a_sparse_matrix_and_prepared_weights(feat, weight):
    weight.requires_grad_()
    expected = torch.autograd.grad(dense_filter(EDGES, feat, WEIGHTS, weight).square().sum(), weight)
    operator = prepare(EDGES, weight, num_nodes=NODES)
    for graph in torch.sparse_coo_tensor(EDGES, weight, (NODES, NODES)), operator, operator:
        assert_close(*torch.autograd.grad(propagate(graph, feat, WEIGHTS).square().sum(), weight), *expected)


def test_weights_prepared_without_gradients_get_none(feat, weight):
    with torch.no_grad():
        operator = prepare(EDGES, weight.requires_grad_(), num_nodes=NODES)
    assert not propagate(operator, feat, WEIGHTS).requires_grad


def test_a_prepared_graph_ignores_later_edits_and_survives_copying(feat, weight):
    edges, expected = EDGES.clone(), dense_filter(EDGES, feat, WEIGHTS, weight, self_loops="always", degree="out")
    operator = prepare(edges, weight, num_nodes=NODES, self_loops="always", degree="out")
    edges.zero_(), weight.zero_()
    for graph in operator, copy.deepcopy(operator), pickle.loads(pickle.dumps(operator)), prepare(operator):
        assert_close(propagate(graph, feat, WEIGHTS), expected)
    with pytest.raises(ValueError, match="prepared with 'always'"):
        propagate(operator, feat, WEIGHTS, self_loops="missing")


def test_an_unseen_edit_to_an_edge_list_is_noticed(feat):
    edges = EDGES.clone()
    propagate(edges, feat, WEIGHTS)
    edges.numpy()[0] = 3
    assert_close(propagate(edges, feat, WEIGHTS), dense_filter(edges, feat, WEIGHTS))


@pytest.fixture
def built(monkeypatch):
    """Weak references to the operators that are built."""
    references, build = [], operator_module._build
    monkeypatch.setattr(operator_module, "_build", lambda *args: remember(build(*args)))

    def remember(operator):
        references.append(weakref.ref(operator))
        return operator

    return references


@pytest.mark.parametrize("form", ["tensor", "pair", "array", "coo", "csr"])
def test_a_tensor_keeps_its_operator_for_as_long_as_it_lives(feat, built, form):
    edges = random_edges(NODES, 100, seed=5)
    matrix = torch.sparse_coo_tensor(edges, torch.ones(100), (NODES, NODES))
    graph = {"tensor": edges, "pair": tuple(edges), "array": edges.numpy(), "coo": matrix}.get(form)
    graph = matrix.to_sparse_csr() if graph is None else graph
    for same in (
        graph,
        graph,
        tuple(edges.clone()) if form == "pair" else graph.copy() if form == "array" else graph.clone(),
    ):
        assert_close(propagate(same, feat, WEIGHTS), dense_filter(edges, feat, WEIGHTS))
    assert len(built) == 1
    del edges, matrix, graph, same
    assert built[0]() is None


def test_an_edit_to_a_sparse_matrix_reaches_neither_its_copy_nor_a_stale_result(feat, weight):
    matrix = torch.sparse_coo_tensor(EDGES, weight, (NODES, NODES)).coalesce()
    copied = matrix.clone()
    propagate(matrix, feat, WEIGHTS)
    matrix.values().numpy()[:] *= 2
    assert_close(propagate(matrix, feat, WEIGHTS), dense_filter(EDGES, feat, WEIGHTS, 2 * weight))
    assert_close(propagate(copied, feat.double(), WEIGHTS).float(), dense_filter(EDGES, feat, WEIGHTS, weight))


def test_few_operators_are_kept_however_many_graphs_are_held(feat, built):
    graphs = [random_edges(NODES, 100, seed) for seed in range(10, 60)]
    for graph in graphs:
        propagate(graph, feat, WEIGHTS)
        propagate(graphs[0], feat, WEIGHTS)
    assert len(built) == len(graphs)
    assert sum(reference() is not None for reference in built) == 8


def test_a_dgl_graph_keeps_its_operator_until_it_changes_or_dies(dgl, feat):
    graph = dgl.graph(tuple(EDGES), num_nodes=NODES)
    assert prepare(graph) is prepare(graph) is prepare(graph.local_var())
    size = len(pickle.dumps(dgl.graph(tuple(EDGES), num_nodes=NODES)))
    assert len(pickle.dumps(graph)) == size
    graph.add_edges([0, 1], [5, 6])
    assert_close(propagate(graph, feat, WEIGHTS), dense_filter(torch.stack(graph.edges()), feat, WEIGHTS))
    propagate(graph, feat.requires_grad_(), WEIGHTS).sum().backward()
    operator = operator_for(graph, None, feat.device, "missing", "in")
    matrix = operator.matrix(feat.device, feat.dtype)
    alive = [weakref.ref(held) for held in (operator, matrix, matrix.pattern, matrix.T)]
    gc.disable()  # It must go at once, without waiting for the collector.
    try:
        del graph, operator, matrix
        assert [reference() for reference in alive] == [None] * 4
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        ([[0], [1]], TypeError, "is a list"),
        (EDGES.T, ValueError, r"shape \(200, 2\)"),
        (EDGES.float(), TypeError, "integer node ids"),
        (torch.tensor([[0], [40]]), ValueError, "node 40"),
        (torch.tensor([[-1], [4]]), ValueError, "node -1"),
        (scipy.sparse.eye(40, 41), ValueError, "square"),
        (scipy.sparse.eye(41), ValueError, "41 nodes"),
        (-scipy.sparse.eye(40), ValueError, "not negative"),
        (prepare(torch.tensor([[0], [1]])), ValueError, "num_nodes"),
    ],
)
def test_bad_graphs(graph, error, message):
    with pytest.raises(error, match=message):
        propagate(graph, torch.ones(NODES, 2), WEIGHTS)


def test_a_stray_huge_id_is_refused_before_anything_is_allocated():
    with pytest.raises(ValueError, match="limit"):
        prepare(torch.tensor([[0], [10**12]]))


def test_other_libraries_habits_are_shown_the_right_call():
    networkx, layer, feat = pytest.importorskip("networkx"), SGCLayer(2, 2), torch.ones(NODES, 2)
    data = type("Data", (), {"__module__": "torch_geometric.data.data"})()
    for arguments, advice in [
        ((data,), r"layer\(data.edge_index, data.x\)"),
        ((data, feat), r"layer\(data.edge_index, data.x\)"),
        ((networkx.path_graph(NODES), feat), "to_scipy_sparse_array"),
        ((feat, EDGES), r"layer\(edge_index, x\)"),
        ((feat, torch.eye(NODES).to_sparse_csr()), r"layer\(edge_index, x\)"),
    ]:
        with pytest.raises(TypeError, match=advice):
            layer(*arguments)


def test_the_pair_that_dgl_gives_is_a_graph():
    feat = torch.randn(NODES, 2)
    for pair in tuple(EDGES), list(EDGES.int().numpy()):
        assert_close(propagate(pair, feat, WEIGHTS), dense_filter(EDGES, feat, WEIGHTS))
    with pytest.raises(ValueError, match="one length"):
        propagate((EDGES[0], EDGES[1, 1:]), feat, WEIGHTS)


def test_an_operator_gives_its_edges_back():
    weight = torch.rand(EDGES.shape[1])
    found = read_edges(prepare(EDGES, weight, num_nodes=NODES).T)
    assert torch.equal(torch.stack([found.target, found.source]), EDGES)
    assert torch.equal(found.weight, weight)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"feat": np.ones((NODES, 2))}, TypeError, "feat .* ndarray"),
        ({"feat": torch.ones(NODES, 2, dtype=torch.int64)}, TypeError, "feat .*int64"),
        ({"feat": torch.ones(NODES)}, ValueError, r"feat .*\(40,\)"),
        ({"hop_weights": ()}, ValueError, "hop_weights"),
        ({"hop_weights": 2}, TypeError, "hop_weights"),
        ({"hop_weights": (0, float("nan"))}, ValueError, "hop_weights"),
        ({"edge_weight": torch.ones(3)}, ValueError, r"edge_weight .*\(200,\)"),
        ({"edge_weight": [1.0] * 200}, TypeError, "edge_weight"),
        ({"edge_weight": torch.full((200,), 1e60, dtype=torch.float64)}, ValueError, "too large"),
        ({"self_loops": True}, ValueError, "self_loops"),
        ({"degree": "all"}, ValueError, "degree"),
        ({"backend": "fast"}, ValueError, "backend"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        propagate(**{"graph": EDGES, "feat": torch.ones(NODES, 2), "hop_weights": WEIGHTS} | arguments)
