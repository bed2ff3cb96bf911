"""Degrees and their scaling. Sums run along CSR rows in float64, so they have the same bits on every run."""

import math
from typing import Any

import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix, Pattern


def check_weights(edge_weight: Tensor, num_edges: int) -> Tensor:
    """Return the weights as a vector, or refuse them."""
    if not isinstance(edge_weight, Tensor) or edge_weight.is_complex():
        kind = getattr(edge_weight, "dtype", "")
        raise TypeError(f"edge_weight must be a tensor of real numbers, but is a {type(edge_weight).__name__} {kind}.")
    if edge_weight.shape not in ((num_edges,), (num_edges, 1)):
        raise ValueError(
            f"edge_weight must have one weight for each edge, in shape ({num_edges},) or ({num_edges}, 1), "
            f"but has shape {tuple(edge_weight.shape)}. Give none for the self-loops that the layer adds."
        )
    weight = edge_weight.reshape(-1)
    if num_edges and not all(0 <= bound.item() < math.inf for bound in weight.detach().aminmax()):
        edge = int(((weight < 0) | ~weight.isfinite()).nonzero()[0])
        raise ValueError(f"edge_weight must be finite and not negative, but edge {edge} weighs {weight[edge].item()}.")
    return weight


def normalize(pattern: Pattern, weight: Tensor | None, degree: str, dtype: torch.dtype) -> Matrix:
    """Scale a graph by its degrees. `weight` is in edge-id order, and the added self-loops after it weigh 1."""
    differentiable = weight is not None and weight.requires_grad and torch.is_grad_enabled()
    values = None
    if weight is not None and (differentiable or not bool((weight == 1).all())):
        values = pattern.arrange(torch.cat([weight, weight.new_ones(pattern.nnz - len(weight))]))
    if degree == "in":
        row_scale = col_scale = _scale(pattern, values, dtype)
    else:
        col_scale = _scale(pattern.T, None if values is None else pattern.T.arrange(values), dtype)
        row_scale = col_scale if degree == "out" else _scale(pattern, values, dtype)
    if values is None or not differentiable:
        return Matrix(pattern, values, row_scale, col_scale)
    # With the scales folded into the values, one gradient for each entry carries everything back to the weights.
    at_columns = torch.empty_like(values).index_copy(
        0, pattern.memo(_transposition), _Repeat.apply(col_scale, pattern.T)
    )
    return Matrix.unscaled(pattern, _Repeat.apply(row_scale, pattern) * values * at_columns)


def _scale(pattern: Pattern, values: Tensor | None, dtype: torch.dtype) -> Tensor:
    """Each row's `degree^-1/2`. A zero degree counts as 1, which also keeps its gradient finite."""
    if values is None:
        return pattern.indptr.diff().clamp_(min=1).double().rsqrt_().to(dtype)
    degrees = _RowSums.apply(values.double(), pattern)
    if not degrees.isfinite().all():
        raise ValueError(f"edge_weight is too large for features of {dtype}. Scale the weights down.")
    return torch.where(degrees > 0, degrees, 1).rsqrt().to(dtype)


def _transposition(pattern: Pattern) -> Tensor:
    """Where each entry of the transpose stands in `pattern`."""
    return pattern.T.arrange(torch.arange(pattern.nnz, device=pattern.device))


class _RowSums(torch.autograd.Function):
    """From a number for each entry to their sum in each row. `_Repeat` is its gradient."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, pattern: Pattern) -> Tensor:
        ctx.pattern = pattern
        if pattern.nnz == 0:
            return values.new_zeros(pattern.size)
        return torch.segment_reduce(values.double(), "sum", offsets=pattern.indptr, unsafe=True).to(values.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _Repeat.apply(grad, ctx.pattern), None


class _Repeat(torch.autograd.Function):
    """From a number for each row to a copy at each of its entries. `_RowSums` is its gradient."""

    @staticmethod
    def forward(ctx: Any, numbers: Tensor, pattern: Pattern) -> Tensor:
        ctx.pattern = pattern
        return numbers.index_select(0, pattern.memo(Pattern.rows))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _RowSums.apply(grad, ctx.pattern), None
