"""The thin products against float64, at sizes on both sides of each tile's edge."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.kernels.cpu import dense
from sgc_dgl.kernels.cpu.dense_gradient import weight_gradients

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
        grad_weight, grad_bias = weight_gradients(tall, other, chosen, with_bias=True)
        assert torch.equal(grad_weight, other.T @ x)
        assert torch.equal(grad_bias, other.sum(0))


@pytest.mark.parametrize("width", [3, 20])
def test_an_infinite_row_does_not_reach_its_neighbours(width):
    tall = torch.ones(5, 70)
    tall[2] = torch.inf
    assert dense.product(tall, torch.ones(width, 70)).isfinite().all(1).tolist() == [True, True, False, True, True]
