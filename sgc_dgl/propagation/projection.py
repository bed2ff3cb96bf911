"""`X W^T + b` by the fastest route: the thin CPU kernels, a sparse product, or torch's own."""

from typing import Any

import torch
from torch import Tensor

from sgc_dgl.kernels.cpu import dense
from sgc_dgl.kernels.cpu.dense_gradient import weight_gradients
from sgc_dgl.torch_internals import is_traced


def project(x: Tensor, weight: Tensor, bias: Tensor | None = None, rows: Tensor | None = None) -> Tensor:
    """What `torch.nn.functional.linear` gives, for dense or sparse `x`, or for its `rows`."""
    if torch.jit.is_tracing():
        return torch.nn.functional.linear(x, weight, bias)
    cast = _autocast_dtype(x)
    if x.shape[-1] != weight.shape[1]:
        raise ValueError(f"feat is {x.shape[-1]} wide, but the layer was made with in_feats={weight.shape[1]}.")
    if x.device != weight.device:
        raise ValueError(f"feat is on {x.device}, but the layer is on {weight.device}. Move one with .to().")
    if x.dtype != weight.dtype and cast is None:
        raise TypeError(f"feat is {x.dtype}, but the layer is {weight.dtype}. Convert one with .to().")
    is_sparse = x.layout != torch.strided
    if is_sparse and x.ndim == x.sparse_dim() == 2:  # torch multiplies only sparse matrices.
        return _sparse_product(select_rows(x, rows), weight, bias).to(cast or x.dtype)
    if is_sparse or is_traced() or not dense.suits(x, weight):
        chosen = select_rows(x, rows)
        return torch.nn.functional.linear(chosen.to_dense() if is_sparse else chosen, weight, bias)
    if rows is not None and not (x.ndim == 2 and x.is_contiguous() and len(rows) and not x.requires_grad):
        return project(select_rows(x, rows), weight, bias)
    tall = x if x.ndim == 2 else x.reshape(-1, x.shape[-1])
    out = _Thin.apply(tall, weight, bias, rows) if torch.is_grad_enabled() else dense.product(tall, weight, bias, rows)
    out = out if x.ndim == 2 else out.view(*x.shape[:-1], -1)
    return out if cast is None else out.to(cast)


def select_rows(x: Tensor, rows: Tensor | None) -> Tensor:
    """`x[rows]`, dense or sparse as `x` is."""
    if rows is None:
        return x
    return (x if x.layout == torch.strided else x.to_sparse_coo()).index_select(0, rows)


def _sparse_product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    wide = torch.promote_types(weight.dtype, torch.float32)
    with torch.autocast(x.device.type, enabled=False):
        out = torch.sparse.mm(x.to(wide), weight.T.to(wide))
    return out if bias is None else out.add_(bias)


def _autocast_dtype(x: Tensor) -> torch.dtype | None:
    """The dtype that autocast gives a product with `x`, or None where it leaves that alone."""
    if x.dtype == torch.float64:
        return None
    if hasattr(torch, "get_autocast_dtype"):  # torch 2.4 and later
        return torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else None
    if x.is_cuda:
        return torch.get_autocast_gpu_dtype() if torch.is_autocast_enabled() else None
    return torch.get_autocast_cpu_dtype() if torch.is_autocast_cpu_enabled() else None


class _Thin(torch.autograd.Function):
    """`x[rows] @ weight.T + bias` on the thin kernels. With `rows`, `x` needs no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, rows: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight, rows)
        return dense.product(x, weight, bias, rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, rows), (wants_x, wants_weight, wants_bias, _) = ctx.saved_tensors, ctx.needs_input_grad
        grad_x = grad_weight = grad_bias = None
        if torch.is_grad_enabled() or is_traced():  # torch's products can be differentiated again.
            grad_x = grad @ weight if wants_x else None
            return grad_x, grad.T @ select_rows(x, rows), grad.sum(0) if wants_bias else None, None
        grad = grad.contiguous()
        if wants_x:
            grad_x = dense.product(grad, weight.T)
        if wants_weight or wants_bias:
            grad_weight, grad_bias = weight_gradients(x, grad, rows)
        return grad_x, grad_weight, grad_bias if wants_bias else None, None
