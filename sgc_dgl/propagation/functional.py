"""The public functions of propagation."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import IN, MISSING, Graph, Nodes, Operator, neighbourhood, node_ids, operator_for
from sgc_dgl.kernels import Matrix, choose_backend
from sgc_dgl.propagation.autograd import ONE_HOP, Weights, polynomial
from sgc_dgl.propagation.guards import entry_point

DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# Cutting out a neighbourhood costs this much to begin a hop, and for each entry, in numbers read by a full pass.
CUT_START, CUT_ENTRY = {"cpu": 4e6, "cuda": 4e8}, 200


@entry_point
def propagate(
    graph: Graph,
    feat: Tensor,
    hop_weights: Sequence[float] | Tensor,
    edge_weight: Tensor | None = None,
    *,
    nodes: Nodes | None = None,
    self_loops: str = MISSING,
    degree: str = IN,
    backend: str = "auto",
) -> Tensor:
    """Return `sum_i hop_weights[i] S^i feat`, where `S = D^-1/2 (A + I) D^-1/2`.

    Args:
        graph: A `DGLGraph`, a (2, E) integer tensor, a sparse matrix, or the result of `prepare`.
        feat: Dense or sparse features of shape (N, ..., F). Their device decides where the work runs.
        hop_weights: k + 1 numbers, such as `filters.ssgc(16)`. A tensor may need a gradient.
        edge_weight: Finite, non-negative weights of shape (E,) or (E, 1), in edge-id order.
        nodes: Ids or a mask of the rows to return.
        self_loops: See `prepare`.
        degree: See `prepare`.
        backend: `"auto"`, `"numba"`, `"triton"`, `"torch"` or `"dgl"`.

    Returns:
        A dense tensor with the shape, dtype and device of `feat`, or its rows at `nodes`.
    """
    operator = bind(graph, feat, edge_weight, self_loops, degree)
    return apply_filter(operator, feat, check_hop_weights(hop_weights), nodes, backend)


@entry_point
def hop_features(
    graph: Graph,
    feat: Tensor,
    k: int,
    edge_weight: Tensor | None = None,
    *,
    nodes: Nodes | None = None,
    self_loops: str = MISSING,
    degree: str = IN,
    backend: str = "auto",
) -> Tensor:
    """Return `X, S X, ..., S^k X` stacked in shape (k + 1, N, ..., F), for SIGN-style models. See `propagate`."""
    filters.check_hops(k)
    operator, kernels = bind(graph, feat, edge_weight, self_loops, degree), choose_backend(backend, feat.device)
    matrix, x, rows = _restrict(operator, feat, k, nodes, Tensor.to_dense)
    hop = x.flatten(1).to(matrix.dtype)
    out = hop.new_empty((k + 1, len(x if rows is None else rows), hop.shape[1]), dtype=feat.dtype)
    for index in range(k + 1):
        hop = polynomial(kernels, matrix, hop, ONE_HOP) if index else hop
        out[index] = hop if rows is None else hop.index_select(0, rows)
    return out.unflatten(2, feat.shape[1:])


def bind(graph: Graph, feat: Tensor, edge_weight: Tensor | None, self_loops: str, degree: str) -> Operator:
    """Check `feat`, and return the operator of `graph` that will act on it."""
    if not isinstance(feat, Tensor) or feat.dtype not in DTYPES:
        kind = feat.dtype if isinstance(feat, Tensor) else f"a {type(feat).__name__}"
        raise TypeError(f"feat must be a floating-point tensor, but is {kind}. Convert it to torch.float32.")
    if feat.ndim < 2:
        raise ValueError(f"feat must have shape (N, ..., F), but has shape {tuple(feat.shape)}. Use feat[:, None].")
    operator = operator_for(graph, feat.shape[0], feat.device, self_loops, degree)
    if feat.shape[0] != operator.num_nodes:
        hint = " If its last nodes have no edges, give prepare() num_nodes." * isinstance(graph, Operator)
        raise ValueError(
            f"feat must have one row for each of the graph's {operator.num_nodes} nodes, "
            f"but has shape {tuple(feat.shape)}.{hint}"
        )
    return operator.weighted(edge_weight)


def check_hop_weights(hop_weights: Sequence[float] | Tensor) -> Weights:
    """Return plain numbers, unless that would lose a gradient or wait for the GPU."""
    if isinstance(hop_weights, Tensor) and (hop_weights.requires_grad or hop_weights.is_cuda):
        if hop_weights.ndim == 1 and len(hop_weights):
            return hop_weights
    else:
        try:
            weights = tuple(map(float, hop_weights))
        except (TypeError, ValueError) as error:
            raise TypeError(f"hop_weights must be numbers, such as filters.sgc(2), but is {hop_weights!r}.") from error
        if weights and all(map(math.isfinite, weights)):
            return weights
    raise ValueError(f"hop_weights must be one finite number for each hop from 0 to k, but is {hop_weights!r}.")


def apply_filter(
    operator: Operator,
    feat: Tensor,
    weights: Weights,
    nodes: Nodes | None,
    backend: str,
    first: Callable[[Tensor], Tensor] = Tensor.to_dense,
    bias: Tensor | None = None,
) -> Tensor:
    """`propagate` for checked arguments. `first` maps the needed rows of `feat` to what is propagated."""
    kernels = choose_backend(backend, feat.device)
    matrix, x, rows = _restrict(operator, feat, len(weights) - 1, nodes, first)
    if isinstance(weights, Tensor):
        weights = weights.to(x.device, matrix.dtype)
    if x.ndim == 2:
        out = polynomial(kernels, matrix, x, weights, bias)
    else:
        bias = None if bias is None else bias.expand(x.shape[1:]).flatten()
        out = polynomial(kernels, matrix, x.flatten(1), weights, bias).reshape(x.shape)
    return out if rows is None else out.index_select(0, rows)


def _restrict(
    operator: Operator, feat: Tensor, k: int, nodes: Nodes | None, first: Callable[[Tensor], Tensor]
) -> tuple[Matrix, Tensor, Tensor | None]:
    """Return the matrix and the features to propagate, and the rows to keep: a neighbourhood, where that is cheaper."""
    matrix = operator.matrix(feat.device, feat.dtype)
    if nodes is None:
        return matrix, first(feat), None
    rows = node_ids(nodes, operator.num_nodes).to(feat.device)
    budget = _entry_budget(matrix, feat, k)
    part = neighbourhood(matrix, rows, k, budget) if len(rows) <= budget else None
    if part is None:
        return matrix, first(feat), rows
    if 8 * len(part.members) > len(feat):  # Copying that many wide rows takes longer than projecting them all.
        return part.matrix, first(feat).index_select(0, part.members), part.positions
    source = feat if feat.layout == torch.strided else feat.to_sparse_coo()
    return part.matrix, first(source.index_select(0, part.members)), part.positions


def _entry_budget(matrix: Matrix, feat: Tensor, k: int) -> float:
    """The size of the largest neighbourhood that is worth cutting out."""
    if feat.is_cuda and torch.cuda.is_current_stream_capturing():
        return -1  # A neighbourhood's size would have to be read back.
    full_pass = feat.numel() + k * matrix.pattern.nnz * min(math.prod(feat.shape[1:]), 64)
    return min(matrix.pattern.nnz / 4, (full_pass - k * CUT_START.get(feat.device.type, 0)) / CUT_ENTRY)
