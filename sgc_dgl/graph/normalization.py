"""Degrees and their scaling. Sums are taken in float64 and in a fixed order, so every run has the same bits."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.cpu.memory import quick

DEGREES = ("in", "out", "both", "mean")
# For `sgc_dgl.pyg`. The first is "in", but a node of degree zero sends nothing. The second scales nothing.
PYG_NORMALIZED, PYG_UNNORMALIZED = "pyg-normalized", "pyg-unnormalized"
NO_LOOP_WEIGHTS = "Give none for the self-loops that the layer adds."


def check_weight_shape(edge_weight: Tensor, num_edges: int, advice: str = NO_LOOP_WEIGHTS) -> Tensor:
    """Return the weights as a vector, without reading them."""
    if not isinstance(edge_weight, Tensor) or edge_weight.is_complex():
        kind = getattr(edge_weight, "dtype", "")
        raise TypeError(f"edge_weight must be a tensor of real numbers, but is a {type(edge_weight).__name__} {kind}.")
    if edge_weight.shape not in ((num_edges,), (num_edges, 1)):
        raise ValueError(
            f"edge_weight must have one weight for each edge, in shape ({num_edges},) or ({num_edges}, 1), "
            f"but has shape {tuple(edge_weight.shape)}. {advice}"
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
    return Matrix(pattern, values, *scales_for(degree, partial(degrees_of, pattern, values), dtype))


def normalized_values(rows: Tensor, columns: Tensor, values: Tensor, size: int, degree: str) -> Tensor:
    """The entries of S from those of A, in operations that autograd and every tracer can follow."""
    ends = {"in": rows, "out": columns}
    row_scale, col_scale = scales_for(degree, lambda side: sum_at(ends[side], values, size), torch.float64)
    return (take(row_scale, rows) * values * take(col_scale, columns)).to(values.dtype)


def scales_for(degree: str, degrees: Callable[[str], Tensor], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The scales of each node as a destination and as a source. `degrees` gives the `"in"` or the `"out"` degrees."""
    first = degrees("out" if degree == "out" else "in")
    if degree in ("mean", PYG_UNNORMALIZED):
        ones = torch.ones_like(first, dtype=dtype)
        return _nonzero(first).reciprocal_().to(dtype) if degree == "mean" else ones, ones
    scale = _nonzero(first).rsqrt_().to(dtype)
    if degree == PYG_NORMALIZED:
        scale = scale * (first > 0)
    return scale, _nonzero(degrees("out")).rsqrt_().to(dtype) if degree == "both" else scale


def degrees_of(pattern: Pattern, values: Tensor | None, side: str) -> Tensor:
    """The sums of the rows for `"in"`, or of the columns for `"out"`. Without values they are integers."""
    if side == "out":
        if values is None:
            return torch.bincount(pattern.indices, minlength=pattern.size)
        return sum_at(pattern.indices, values, pattern.size)
    if values is None or pattern.nnz == 0:
        offsets = quick(pattern.indptr)
        return torch.as_tensor(offsets[1:] - offsets[:-1])
    return torch.segment_reduce(values.double(), "sum", offsets=pattern.indptr, unsafe=True)


def without_repeated_loops(source: Tensor, target: Tensor, weight: Tensor, size: int) -> Tensor:
    """Return `weight` with zeros for all but the last of each node's self-loops, which is the one that PyG keeps."""
    loop_ids = torch.where(source == target, torch.arange(source.shape[0], device=source.device), -1)
    last = loop_ids.new_full((size,), -1).scatter_reduce(0, target.long(), loop_ids, "amax")
    return weight * ((loop_ids < 0) | (loop_ids == take(last, target.long())))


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


def _nonzero(degrees: Tensor) -> Tensor:
    """A float64 copy in which a zero degree counts as 1. That also keeps its gradient finite."""
    return torch.where(degrees > 0, degrees, 1) if degrees.is_floating_point() else degrees.double().clamp_(min=1)
