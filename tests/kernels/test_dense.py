"""The thin products against float64, at sizes on both sides of each tile's edge."""

from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import SSGCLayer, propagate
from sgc_dgl.kernels.cpu import dense, dense_gradient, panels
from sgc_dgl.kernels.cpu.dense_gradient import weight_gradients
from tests.processes import run
from tests.reference import GRAPHS, assert_close, dense_filter, dense_layer

pytestmark = pytest.mark.skipif(not dense.suits(torch.ones(1, 1), torch.ones(1, 1)), reason="needs AVX2")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@given(
    rows=st.sampled_from([1, 2, 3, 5, 63, 64, 65, 513, 1100]),
    depth=st.sampled_from([1, 15, 16, 17, 63, 64, 65, 130]),
    width=st.sampled_from([1, 3, 4, 7, 8, 9, 16, 41, 65, 129]),
)
def test_products(dtype, rows, depth, width):
    generator = torch.Generator().manual_seed(rows + depth + width)
    tall, small, other = (
        torch.randint(-9, 9, shape, generator=generator).to(dtype)  # Small integers multiply and add exactly.
        for shape in [(rows, depth), (width, depth), (rows, width)]
    )
    for chosen in None, torch.randint(rows, (rows,), generator=generator):
        x = tall if chosen is None else tall[chosen]
        assert torch.equal(dense.product(tall, small, other[0], chosen), x @ small.T + other[0])
        grad_weight, grad_bias = weight_gradients(tall, other, chosen)
        assert torch.equal(grad_weight, other.T @ x)
        assert torch.equal(grad_bias, other.sum(0))


@given(
    rows=st.sampled_from([1, 5, 129, 1100]),
    depth=st.sampled_from([1, 17, 130]),
    width=st.sampled_from([1, 7, 41, 129]),
    share=st.sampled_from([0, 0.02, 0.5]),
)
def test_a_gradient_that_is_mostly_zeros(rows, depth, width, share):
    generator = torch.Generator().manual_seed(rows + depth + width)
    tall, grad = (torch.randint(-9, 9, (rows, size), generator=generator).float() for size in (depth, width))
    grad *= torch.rand(rows, width, generator=generator) < share / width
    for chosen in None, torch.randint(rows, (rows,), generator=generator):
        grad_weight, grad_bias = weight_gradients(tall, grad, chosen)
        assert torch.equal(grad_weight, grad.T @ (tall if chosen is None else tall[chosen]))
        assert torch.equal(grad_bias, grad.sum(0))


def test_a_nan_in_the_gradient_is_not_skipped():
    grad = torch.zeros(9, 20)
    grad[4, 18] = torch.nan
    assert weight_gradients(torch.ones(9, 3), grad, None)[0].isnan().any(1).nonzero().tolist() == [[18]]


@pytest.mark.parametrize("width", [3, 20])
def test_an_infinite_row_does_not_reach_its_neighbours(width):
    tall = torch.ones(5, 70)
    tall[2] = torch.inf
    assert dense.product(tall, torch.ones(width, 70)).isfinite().all(1).tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("register", [32, 64], ids=["AVX2", "AVX-512"])
@pytest.mark.parametrize(("depth", "width"), [(131, 7), (20, 9), (20, 41), (70, 250)])
def test_the_shapes_that_each_processor_gets(monkeypatch, register, depth, width):
    """The vectors name no instruction set, so any processor can run another's tiles and panels."""
    for module in dense, panels:
        monkeypatch.setattr(module, "register_bytes", lambda: register)
    uncached = dense.strip_lanes.__wrapped__
    for module in dense, dense_gradient:
        monkeypatch.setattr(module, "strip_lanes", uncached)
    edges, nodes = GRAPHS["random"]
    layer, feat = SSGCLayer(depth, width, k=2), torch.randn(nodes, depth, requires_grad=True)
    outs = layer(edges, feat), dense_layer(layer, edges, feat)
    assert_close(*outs)
    for pair in zip(*(torch.autograd.grad(y.sin().sum(), [feat, *layer.parameters()]) for y in outs), strict=True):
        assert_close(*pair)
    assert_close(propagate(edges, outs[0], (0, 1)), dense_filter(edges, outs[0], (0, 1)))


def test_the_code_that_a_processor_without_avx512_gets():
    program = """
import torch, sgc_dgl
from tests.reference import GRAPHS, assert_close, dense_layer
edges, nodes = GRAPHS["random"]
for depth, width in (131, 7), (21, 41):
    layer, feat = sgc_dgl.SSGCLayer(depth, width, k=2), torch.randn(nodes, depth, requires_grad=True)
    outs = layer(edges, feat), dense_layer(layer, edges, feat)
    assert_close(*outs)
    for pair in zip(*(torch.autograd.grad(y.sin().sum(), [feat, *layer.parameters()]) for y in outs)):
        assert_close(*pair)
"""
    run(program, PYTHONPATH=str(Path(__file__).parents[2]), NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma")
