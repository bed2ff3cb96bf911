"""What a matrix keeps: one copy if it is symmetric, and a renumbered one that changes no bit."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import filters, prepare, propagate
from sgc_dgl.kernels.symmetry import asymmetry, asymmetry_by_tensors
from tests.reference import assert_close, dense_filter, dense_operator, random_edges, star

CPU = torch.device("cpu")


@given(
    count=st.integers(0, 30), change=st.sampled_from(["nothing", "edge", "weight", "cycle"]), seed=st.integers(0, 99)
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_only_a_symmetric_graph_is_its_own_transpose(dtype, count, change, seed):
    half = torch.cat([random_edges(9, count, seed), torch.tensor([[0], [1]])], dim=1)
    edges, weight = torch.cat([half, half.flip(0)], dim=1), (half.sum(0) % 3 + 1).repeat(2).to(dtype)
    if change == "weight":
        weight[-1] *= 2
    elif change != "nothing":  # A cycle leaves every in-degree equal to its out-degree.
        more = torch.tensor([[2], [3]] if change == "edge" else [[2, 3, 4], [3, 4, 2]])
        edges, weight = torch.cat([edges, more], dim=1), torch.cat([weight, weight.new_ones(more.shape[1])])
    operator = prepare(edges, weight, num_nodes=9, degree="both")
    matrix = operator.matrix(CPU, dtype)
    assert (matrix.T.pattern is matrix.pattern) == (change == "nothing")
    assert_close(
        propagate(operator.T, torch.eye(9, dtype=dtype), (0, 1)), dense_operator(edges, 9, weight, degree="both").T
    )


def test_a_gpus_test_of_symmetry_is_the_cpus(monkeypatch):
    monkeypatch.setattr("sgc_dgl.kernels.symmetry.SMALLEST_CHUNK", 7)
    pattern, values = prepare(random_edges(50, 300)).matrix(CPU, torch.float32).pattern, torch.rand(400)
    for weights in None, values[: pattern.nnz]:
        bits = None if weights is None else weights.view(torch.int32)
        expected = asymmetry(pattern.indptr, pattern.indices, weights)
        assert asymmetry_by_tensors(pattern.indptr, pattern.indices, bits) == expected != 0


@pytest.mark.parametrize("width", [1, 7, 20, 41, 130])
@pytest.mark.parametrize("weighted", [False, True])
def test_renumbering_changes_no_bit(monkeypatch, width, weighted):
    monkeypatch.setattr("sgc_dgl.kernels.cpu.renumbering.WINDOW", 64)
    monkeypatch.setattr("sgc_dgl.kernels.cpu.renumbering.REGROUP_FROM", 1)
    edges = torch.cat([random_edges(400, 1500), star(300)], dim=1)
    feat, weight, results = torch.randn(400, width), torch.rand(edges.shape[1]) if weighted else None, []
    for pays_after in 1, 1000:
        monkeypatch.setattr("sgc_dgl.kernels.cpu.renumbering.PAYS_AFTER", pays_after)
        results.append(propagate(edges, feat, filters.ssgc(3), weight))
    assert torch.equal(*results)
    assert_close(results[0], dense_filter(edges, feat, filters.ssgc(3), weight))
