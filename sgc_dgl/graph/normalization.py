"""Degrees and their scaling. Sums are taken in float64 and in a fixed order, so every run has the same bits."""

import math

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.cpu.memory import quick


def check_weight_shape(edge_weight: Tensor, num_edges: int) -> Tensor:
    """Return the weights as a vector, without reading them."""
    if not isinstance(edge_weight, Tensor) or edge_weight.is_complex():
        kind = getattr(edge_weight, "dtype", "")
        raise TypeError(f"edge_weight must be a tensor of real numbers, but is a {type(edge_weight).__name__} {kind}.")
    if edge_weight.shape not in ((num_edges,), (num_edges, 1)):
        raise ValueError(
            f"edge_weight must have one weight for each edge, in shape ({num_edges},) or ({num_edges}, 1), "
            f"but has shape {tuple(edge_weight.shape)}. Give none for the self-loops that the layer adds."
        )
    return edge_weight.reshape(-1)


def check_weight_values(weight: Tensor, edge_ids: Tensor | None = None) -> None:
    """Refuse a weight that is negative or not finite. `edge_ids` says whose they are, if they are not all."""
    if len(weight) and not all(0 <= bound.item() < math.inf for bound in weight.detach().aminmax()):
        at = int(((weight < 0) | ~weight.isfinite()).nonzero()[0])
        edge = at if edge_ids is None else int(edge_ids[at])
        raise ValueError(f"edge_weight must be finite and not negative, but edge {edge} weighs {weight[at].item()}.")


def normalize(pattern: Pattern, weight: Tensor | None, degree: str, dtype: torch.dtype) -> Matrix:
    """Scale a graph by its degrees. `weight` is in edge-id order, and the added self-loops after it weigh 1."""
    differentiable = weight is not None and weight.requires_grad and torch.is_grad_enabled()
    if weight is not None and not weight.detach().sum(dtype=torch.float64).isfinite():
        raise ValueError(f"edge_weight is too large for features of {dtype}. Scale the weights down.")
    values = None
    if weight is not None and (differentiable or not bool((weight == 1).all())):
        values = pattern.arrange(with_loops(weight, pattern.nnz))
    if values is not None and differentiable:
        # With the scales folded into the values, one gradient for each entry carries everything back to the weights.
        rows = pattern.memo(Pattern.rows)
        return Matrix.unscaled(pattern, normalized_values(rows, pattern.indices, values, pattern.size, degree))
    in_scale = None if degree == "out" else _in_scale(pattern, values).to(dtype)
    out_scale = None if degree == "in" else _out_scale(pattern, values).to(dtype)
    return Matrix(pattern, values, *ends_scales(in_scale, out_scale))


def normalized_values(rows: Tensor, columns: Tensor, values: Tensor, size: int, degree: str) -> Tensor:
    """The entries of S from those of A, in operations that autograd and every tracer can follow."""
    in_scale = None if degree == "out" else scale_of(sum_at(rows, values, size))
    out_scale = None if degree == "in" else scale_of(sum_at(columns, values, size))
    row_scale, col_scale = ends_scales(in_scale, out_scale)
    return (take(row_scale, rows) * values * take(col_scale, columns)).to(values.dtype)


def ends_scales(in_scale: Tensor | None, out_scale: Tensor | None) -> tuple[Tensor, Tensor]:
    """The scales of an edge's destination and of its source. Where only one kind is given, it serves both."""
    given = [scale for scale in (in_scale, out_scale) if scale is not None]
    return given[0], given[-1]


def scale_of(degrees: Tensor) -> Tensor:
    """`degree^-1/2`. A zero degree counts as 1, which also keeps its gradient finite."""
    return torch.where(degrees > 0, degrees, 1).rsqrt()


def with_loops(weight: Tensor, entries: int) -> Tensor:
    """The weights of the edges, then 1 for each added self-loop."""
    return torch.cat([weight, weight.new_ones(entries - weight.shape[0])])


def sum_at(nodes: Tensor, values: Tensor, size: int) -> Tensor:
    """Add up the values of each node. On each device, this and `take` use the call that has a fixed order there."""
    zeros = torch.zeros(size, dtype=torch.float64, device=values.device)
    if values.is_cpu:
        return zeros.index_add(0, nodes, values.double())
    return zeros.index_put((nodes.long(),), values.double(), accumulate=True)


def take(numbers: Tensor, nodes: Tensor) -> Tensor:
    """`numbers[nodes]`, whose gradient is `sum_at`."""
    return numbers.index_select(0, nodes) if numbers.is_cpu else numbers[nodes]


def _in_scale(pattern: Pattern, values: Tensor | None) -> Tensor:
    if values is None or pattern.nnz == 0:
        offsets = quick(pattern.indptr)
        return _scale_of_counts(offsets[1:] - offsets[:-1])
    return scale_of(torch.segment_reduce(values.double(), "sum", offsets=pattern.indptr, unsafe=True))


def _out_scale(pattern: Pattern, values: Tensor | None) -> Tensor:
    if values is None:
        return _scale_of_counts(torch.bincount(pattern.indices, minlength=pattern.size))
    return scale_of(sum_at(pattern.indices, values, pattern.size))


def _scale_of_counts(counts: Tensor | np.ndarray) -> Tensor:
    """`scale_of`, in less memory and fewer steps."""
    return torch.as_tensor(counts.clip(min=1), dtype=torch.float64).rsqrt_()
