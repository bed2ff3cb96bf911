"""`X W^T + b` by the fastest route: the thin CPU kernels, a sparse product, or torch's own."""

from typing import Any

import torch
from torch import Tensor

from sgc_dgl.kernels.cpu import dense


def project(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """What `torch.nn.functional.linear` gives, for dense or sparse `x`."""
    cast = _autocast_dtype(x)
    if x.shape[-1] != weight.shape[1]:
        raise ValueError(f"feat is {x.shape[-1]} wide, but the layer was made with in_feats={weight.shape[1]}.")
    if x.device != weight.device:
        raise ValueError(f"feat is on {x.device}, but the layer is on {weight.device}. Move one with .to().")
    if x.dtype != weight.dtype and cast is None:
        raise TypeError(f"feat is {x.dtype}, but the layer is {weight.dtype}. Convert one with .to().")
    if x.layout != torch.strided and not x.ndim == x.sparse_dim() == 2:
        x = x.to_dense()  # torch multiplies only sparse matrices.
    if x.layout != torch.strided:
        wide = torch.promote_types(weight.dtype, torch.float32)
        with torch.autocast(x.device.type, enabled=False):
            out = torch.sparse.mm(x.to(wide), weight.T.to(wide))
    elif dense.suits(x, weight):
        rows = x.reshape(-1, x.shape[-1])
        out = _Thin.apply(rows, weight.T) if torch.is_grad_enabled() else dense.product(rows, weight.T)
        out = out if x.ndim == 2 else out.view(*x.shape[:-1], -1)
    else:
        return torch.nn.functional.linear(x, weight, bias)
    return (out if bias is None else out.add_(bias)).to(cast or x.dtype)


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
    """`tall @ small` on the thin kernels."""

    @staticmethod
    def forward(ctx: Any, tall: Tensor, small: Tensor) -> Tensor:
        ctx.save_for_backward(tall, small)
        return dense.product(tall, small)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (tall, small), (wants_tall, wants_small) = ctx.saved_tensors, ctx.needs_input_grad
        if torch.is_grad_enabled():  # A second-order gradient: torch's products can be differentiated again.
            return grad @ small.T if wants_tall else None, tall.T @ grad if wants_small else None
        return (
            dense.product(grad, small.T) if wants_tall else None,
            dense.inner_product(tall, grad) if wants_small else None,
        )
