"""Every back end against the dense float64 formula."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import filters, hop_features, prepare, propagate
from tests.reference import GRAPHS, assert_close, dense_filter, dense_operator, random_edges, star

each_graph = pytest.mark.parametrize(("edges", "nodes"), GRAPHS.values(), ids=GRAPHS)
HOP_WEIGHTS = (0.3, 0.0, -0.5, 0.7)


@each_graph
@pytest.mark.parametrize(
    ("self_loops", "degree"), [("missing", "in"), ("always", "out"), ("none", "both"), ("none", "mean")]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_values_and_feature_gradients(runner, edges, nodes, self_loops, degree, weighted):
    backend, device = runner
    feat = torch.randn(nodes, 5, device=device, requires_grad=True)
    weight = torch.rand(edges.shape[1]) if weighted else None
    out = propagate(edges, feat, HOP_WEIGHTS, weight, self_loops=self_loops, degree=degree, backend=backend)
    expected = dense_filter(edges, feat, HOP_WEIGHTS, weight, self_loops=self_loops, degree=degree)
    assert (out.dtype, out.device) == (feat.dtype, feat.device)
    assert_close(out, expected)
    pull = torch.randn_like(out)
    assert_close(*torch.autograd.grad(out, feat, pull), *torch.autograd.grad(expected, feat, pull.cpu().double()))


@pytest.mark.parametrize("name", [name for name in GRAPHS if name != "no nodes"])
@pytest.mark.parametrize("learn_edges", [False, True])
def test_first_and_second_gradients_of_everything(runner, name, learn_edges):
    (backend, device), (edges, nodes) = runner, GRAPHS[name]
    options = {"dtype": torch.float64, "device": device}
    feat, hop_weights = torch.randn(nodes, 3, **options), torch.randn(3, **options)
    weight = torch.rand(edges.shape[1], **options) + 0.1
    inputs = [tensor.requires_grad_() for tensor in [feat, hop_weights, weight][: 2 + learn_edges]]

    def gradients(out):
        first = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
        return first + torch.autograd.grad(sum(grad.square().sum() for grad in first), inputs)

    actual = gradients(propagate(edges, feat, hop_weights, weight, degree="both", backend=backend))
    for pair in zip(actual, gradients(dense_filter(edges, feat, hop_weights, weight, degree="both")), strict=True):
        torch.testing.assert_close(*pair, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("width", [1, 7, 16, 41, 64, 131])
def test_dtypes_and_widths(runner, dtype, width):
    (backend, device), (edges, nodes) = runner, GRAPHS["random"]
    feat = torch.randn(nodes, width, device=device).to(dtype)
    out = propagate(edges, feat, filters.ssgc(2), backend=backend)
    assert out.dtype == dtype
    assert_close(out, dense_filter(edges, feat, filters.ssgc(2)))


@pytest.mark.parametrize("width", [41, 100, 602])
def test_a_dense_graph(device, width):
    edges, feat = random_edges(30, 6000), torch.randn(30, width, device=device)
    assert_close(propagate(edges, feat, HOP_WEIGHTS), dense_filter(edges, feat, HOP_WEIGHTS))


@pytest.mark.parametrize("k", [0, 1, 2, 9])
def test_hop_counts(runner, k):
    (backend, device), (edges, nodes) = runner, GRAPHS["directed"]
    feat = torch.randn(nodes, 4, device=device)
    out = propagate(edges, feat, filters.sgc(k), backend=backend)
    assert_close(out, torch.linalg.matrix_power(dense_operator(edges, nodes), k) @ feat.cpu().double())
    assert out.data_ptr() != feat.data_ptr()


@pytest.mark.parametrize("layout", ["strided", "transposed", "expanded", "heads", "coo", "csr", "no columns"])
def test_feature_layouts(runner, layout):
    (backend, device), (edges, nodes) = runner, GRAPHS["random"]
    feat = torch.randn(nodes, 12, device=device).relu()
    feat = {
        "strided": lambda: feat[:, 1::2],
        "transposed": lambda: feat.T.contiguous().T,
        "expanded": lambda: feat[:1].expand(nodes, 12),
        "heads": lambda: feat.view(nodes, 2, 3, 2),
        "coo": feat.to_sparse,
        "csr": feat.to_sparse_csr,
        "no columns": lambda: feat[:, :0],
    }[layout]()
    assert_close(
        propagate(edges, feat, HOP_WEIGHTS, backend=backend), dense_filter(edges, feat.to_dense(), HOP_WEIGHTS)
    )


def test_half_precision_sums_a_hub_in_float32(runner):
    backend, device = runner
    leaves = 5000 if runner == ("triton", "cpu") else 70_000  # The interpreter is slow. float16 stops counting at 2048.
    feat = torch.ones(leaves + 1, 1, dtype=torch.float16, device=device)
    out = propagate(star(leaves), feat, (0, 1), backend=backend)
    assert out[0].item() == pytest.approx(leaves / (2 * leaves + 2) ** 0.5, rel=1e-3)


def test_bfloat16_is_rounded_as_torch_rounds_it():
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16).view(-1, 64)
    for factor in 1.5, 1.2345:
        out = propagate(GRAPHS["no edges"][0], every, [factor])
        torch.testing.assert_close(out, (every.float() * factor).bfloat16(), rtol=0, atol=0, equal_nan=True)


def test_rounding_does_not_grow_with_a_hubs_degree(device):
    leaves = 1_000_000
    out = propagate(star(leaves), torch.ones(leaves + 1, 1, device=device), (0, 1))
    assert out[0].item() == pytest.approx(leaves / (2 * (leaves + 1)) ** 0.5 + 1 / (leaves + 1), rel=5e-5)


def test_nan_reaches_only_the_nodes_downstream(runner):
    backend, device = runner
    feat = torch.tensor([[torch.nan, 1], [1, 1], [1, 1]], device=device)
    out = propagate(torch.tensor([[0, 1], [1, 2]]), feat, (0, 1), self_loops="none", backend=backend)
    assert out.isnan().tolist() == [[False, False], [True, False], [False, False]]


def test_hop_features_and_their_gradient(runner):
    (backend, device), (edges, nodes) = runner, GRAPHS["random"]
    feat = torch.randn(nodes, 2, 3, device=device, requires_grad=True)
    hops = hop_features(edges, feat, 3, nodes=[5, 1], backend=backend)
    expected = torch.stack([dense_filter(edges, feat, filters.sgc(k))[[5, 1]] for k in range(4)])
    assert_close(hops, expected)
    assert_close(*(torch.autograd.grad(out.square().sum(), feat)[0] for out in (hops, expected)))


def test_transposed_operator(device):
    edges, nodes = GRAPHS["random"]
    feat, weight = torch.randn(nodes, 3, device=device), torch.rand(edges.shape[1])
    expected = dense_operator(edges, nodes, weight).T @ feat.cpu().double()
    assert_close(propagate(prepare(edges, weight, num_nodes=nodes).T, feat, (0, 1)), expected)


@given(
    nodes=st.integers(1, 30),
    count=st.integers(0, 120),
    width=st.sampled_from([1, 3, 16, 70]),
    hop_weights=st.lists(st.sampled_from([0.0, 1.0, -0.4, 0.25]), min_size=1, max_size=5),
    self_loops=st.sampled_from(["missing", "always", "none"]),
    degree=st.sampled_from(["in", "out", "both", "mean"]),
    seed=st.integers(0, 1000),
)
def test_any_graph_matches_the_formula(nodes, count, width, hop_weights, self_loops, degree, seed):
    torch.manual_seed(seed)
    edges, feat = random_edges(nodes, count, seed), torch.randn(nodes, width, dtype=torch.float64)
    weight = torch.randint(3, (count,)).double()  # A third of the weights are zero.
    options = {"self_loops": self_loops, "degree": degree}
    expected = dense_filter(edges, feat, hop_weights, weight, **options)
    assert_close(propagate(edges, feat, hop_weights, weight, **options), expected)
