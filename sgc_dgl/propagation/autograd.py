"""Gradients of `Y = sum_i c[i] S^i X + b`. Each is written in these same operations, so it has a gradient too.

dX    = sum_i c[i] (S^T)^i dY       the same polynomial on the transpose: no hop is kept
dc[i] = <(S^T)^i dY, X>             one hop at a time: no hop is kept
dS    = dY H^T at S's entries       for each hop `S H`: every hop is kept
"""

from typing import Any, TypeAlias

import torch
from torch import Tensor

from sgc_dgl.kernels import Backend, Matrix, Pattern
from sgc_dgl.kernels.cpu.dense_gradient import column_sums
from sgc_dgl.kernels.horner import horner

Weights: TypeAlias = tuple[float, ...] | Tensor
ONE_HOP = (0.0, 1.0)


def is_learnt(weights: Weights | None) -> bool:
    """Whether these are a tensor that needs a gradient."""
    return isinstance(weights, Tensor) and weights.requires_grad


def keeps_own(weights: Weights) -> bool:
    """Whether a filter may add a node's own features."""
    return isinstance(weights, Tensor) or weights[0] != 0


def polynomial(backend: Backend, matrix: Matrix, x: Tensor, weights: Weights, bias: Tensor | None = None) -> Tensor:
    """`sum_i weights[i] S^i x + bias` for a two-dimensional `x`, differentiable in all four."""
    k, rows = len(weights) - 1, matrix.pattern.size
    if x.numel() == 0 or rows == 0:
        return horner([lambda h: h.sum(0).expand(rows, -1).clone()] * k, x, weights, bias)
    if matrix.needs_grad:
        hops = [lambda h: _Hop.apply(matrix.values, h, matrix, backend)] * k
        return horner(hops, x.to(matrix.dtype), weights, bias).to(x.dtype)
    if torch.is_grad_enabled() and (x.requires_grad or is_learnt(weights) or is_learnt(bias)):
        return _Polynomial.apply(x, weights, bias, matrix, backend)
    return backend.polynomial(matrix, x, weights, bias)


class _Polynomial(torch.autograd.Function):
    """All hops in one call of the back end, for a matrix that needs no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Weights, bias: Tensor | None, matrix: Matrix, backend: Backend) -> Tensor:
        ctx.matrix, ctx.backend = matrix, backend
        if isinstance(weights, Tensor):
            ctx.save_for_backward(weights, x if weights.requires_grad else None)
        else:
            ctx.weights = weights
        return backend.polynomial(matrix, x, weights, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        wants_x, wants_weights, wants_bias = ctx.needs_input_grad[:3]
        weights, x = ctx.saved_tensors or (ctx.weights, None)
        grad_x = grad_weights = None
        if wants_weights and x is not None:
            grad_x, grad_weights = _hop_by_hop(ctx.backend, ctx.matrix.T, grad, weights, x)
        elif wants_x:
            grad_x = polynomial(ctx.backend, ctx.matrix.T, grad, weights)
        return grad_x, grad_weights, column_sums(grad) if wants_bias else None, None, None


def _hop_by_hop(backend: Backend, transpose: Matrix, grad: Tensor, weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of the features and of the hop weights, from one walk over the transpose."""
    grad, flat = grad.to(transpose.dtype), x.to(transpose.dtype).flatten()
    grad_x, dots = torch.zeros_like(grad), []
    for hop, weight in enumerate(weights):
        grad = polynomial(backend, transpose, grad, ONE_HOP) if hop else grad
        grad_x.addcmul_(grad, weight)
        dots.append((grad.flatten() * flat).sum())
    return grad_x, torch.stack(dots)


class _Hop(torch.autograd.Function):
    """`S x` for an unscaled matrix. Its values are passed again so that autograd sees them."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, x: Tensor, matrix: Matrix, backend: Backend) -> Tensor:
        ctx.matrix, ctx.backend = matrix, backend
        ctx.save_for_backward(x)
        return backend.polynomial(matrix, x, ONE_HOP, None)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_values = _EdgeDots.apply(grad, *ctx.saved_tensors, ctx.matrix.pattern, ctx.backend)
        grad_x = polynomial(ctx.backend, ctx.matrix.T, grad, ONE_HOP) if ctx.needs_input_grad[1] else None
        return grad_values, grad_x, None, None


class _EdgeDots(torch.autograd.Function):
    """`left[row] . right[column]` at each entry."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, pattern: Pattern, backend: Backend) -> Tensor:
        ctx.pattern, ctx.backend = pattern, backend
        ctx.save_for_backward(left, right)
        return backend.edge_dots(pattern, left, right) if pattern.nnz else left.new_empty(0)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (left, right), matrix = ctx.saved_tensors, Matrix.unscaled(ctx.pattern, grad)
        grad_left = polynomial(ctx.backend, matrix, right, ONE_HOP)
        return grad_left, polynomial(ctx.backend, matrix.T, left, ONE_HOP), None, None
