"""The public functions of propagation."""

import math
from collections.abc import Sequence

from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import IN, MISSING, EdgeIds, EdgeWeight, Graph
from sgc_dgl.propagation.autograd import Weights, keeps_own
from sgc_dgl.propagation.binding import Arguments, Feat, GraphOrBlocks, Selection, bind
from sgc_dgl.propagation.call import Result, run_hops
from sgc_dgl.propagation.guards import guarded
from sgc_dgl.torch_internals import is_traced


def propagate(
    graph: GraphOrBlocks,
    feat: Feat,
    hop_weights: Sequence[float] | Tensor,
    edge_weight: EdgeWeight | None = None,
    *,
    nodes: Selection | None = None,
    parent: Graph | None = None,
    excluded: EdgeIds | None = None,
    self_loops: str = MISSING,
    degree: str = IN,
    backend: str = "auto",
) -> Result:
    r"""Apply a polynomial graph filter, with gradients for the features, the edge weights and the hop weights.

    $$Y = \sum_{i=0}^{k} c_i S^i X \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    Args:
        graph: A `DGLGraph`, a (2, E) integer tensor or array, a pair `(u, v)`, a SciPy or torch sparse matrix whose
            `A[source, destination]` is the weight, the result of `prepare`, or a list of k DGL blocks.
        feat: Floating-point features of shape (N, ..., F), dense or sparse. Their device decides where the work runs.
            For blocks, those of the input nodes. For a heterograph, a dict by node type, in which a type that is left
            out sends zeros.
        hop_weights: The k + 1 numbers c, such as `filters.ssgc(16)`. A tensor may need a gradient.
        edge_weight: Finite, non-negative weights of shape (E,) or (E, 1), in edge-id order. Parallel edges add up. For
            blocks, those of `parent`. For a heterograph, a dict by relation, in which a relation that is left out
            weighs 1.
        nodes: The rows to return: an id, ids, or a bool or uint8 mask. For a heterograph, a dict by node type. Only
            their neighbourhood is read, where that is faster.
        parent: The graph that the blocks were sampled from.
        excluded: The ids of the parent's edges that the sampler withheld, by relation for a heterograph. The result is
            that of the parent without them. If this is left out, the blocks must be a plain uniform sample.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Returns:
        A dense tensor with the shape, dtype and device of `feat`, or its rows at `nodes` or at the blocks' output
        nodes. A dict of features gives a dict of such tensors.

    Examples:
        >>> import torch
        >>> from sgc_dgl import filters, propagate
        >>> edges, feat = torch.tensor([[0, 1], [1, 0]]), torch.tensor([[2.0], [4.0]])
        >>> propagate(edges, feat, filters.sgc(1))
        tensor([[3.0000],
                [3.0000]])
    """
    given = Arguments(graph, feat, edge_weight, nodes, parent, excluded, self_loops, degree)
    return propagate_given(given, hop_weights, backend)


def hop_features(
    graph: GraphOrBlocks,
    feat: Feat,
    k: int,
    edge_weight: EdgeWeight | None = None,
    *,
    nodes: Selection | None = None,
    parent: Graph | None = None,
    excluded: EdgeIds | None = None,
    self_loops: str = MISSING,
    degree: str = IN,
    backend: str = "auto",
) -> Result:
    r"""Compute every hop of the features, for models such as SIGN (Frasca et al., 2020).

    $$Y_i = S^i X \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    Args:
        graph: A `DGLGraph`, a (2, E) integer tensor or array, a pair `(u, v)`, a SciPy or torch sparse matrix whose
            `A[source, destination]` is the weight, the result of `prepare`, or a list of k DGL blocks.
        feat: Floating-point features of shape (N, ..., F), dense or sparse. Their device decides where the work runs.
            For blocks, those of the input nodes. For a heterograph, a dict by node type, in which a type that is left
            out sends zeros.
        k: The number of hops, from 0 to 100,000.
        edge_weight: Finite, non-negative weights of shape (E,) or (E, 1), in edge-id order. Parallel edges add up. For
            blocks, those of `parent`. For a heterograph, a dict by relation, in which a relation that is left out
            weighs 1.
        nodes: The rows to return: an id, ids, or a bool or uint8 mask. For a heterograph, a dict by node type. Only
            their neighbourhood is read, where that is faster.
        parent: The graph that the blocks were sampled from.
        excluded: The ids of the parent's edges that the sampler withheld, by relation for a heterograph. The result is
            that of the parent without them. If this is left out, the blocks must be a plain uniform sample.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Returns:
        Hops 0 to k, stacked in shape (k + 1, N, ..., F), or some of those N rows. A dict of features gives a dict.

    Examples:
        >>> import torch
        >>> from sgc_dgl import hop_features
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> hop_features(edges, feat, k=2).shape
        torch.Size([3, 3, 8])
    """
    given = Arguments(graph, feat, edge_weight, nodes, parent, excluded, self_loops, degree)
    return guarded(_hop_features, given, k, backend)


def propagate_given(given: Arguments, hop_weights: Sequence[float] | Tensor, backend: str = "auto") -> Result:
    """`propagate`, for a caller that has gathered its arguments."""
    return guarded(_propagate, given, hop_weights, backend)


def _propagate(given: Arguments, hop_weights: Sequence[float] | Tensor, backend: str) -> Result:
    weights = check_hop_weights(hop_weights)
    call = bind(given, len(weights) - 1, keeps_own(weights))
    return call.split(call.propagate(weights, backend))


def _hop_features(given: Arguments, k: int, backend: str) -> Result:
    filters.check_hops(k)
    call = bind(given, k, keeps_own=True)
    route = call.route(k, call.feat.example.shape[-1])
    return call.split(run_hops(route, call.feat.read(route.inputs), k, backend), dim=1)


def check_hop_weights(hop_weights: Sequence[float] | Tensor) -> Weights:
    """Return plain numbers, unless that would lose a gradient or wait for the GPU."""
    if isinstance(hop_weights, Tensor) and (hop_weights.requires_grad or hop_weights.is_cuda or is_traced()):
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
