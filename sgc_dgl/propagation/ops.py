"""The operation as `torch.ops.sgc_dgl.polynomial`, with its shape, its gradient and its batching rule.

A graph is a list of tensors here, so that an exported program holds it: either one (2, E) list of edges, or the
`indptr`, `indices` and `origin` of a prepared operator, and its weights if it has any.
"""

from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sgc_dgl.graph import Operator, checked_ends, node_ids, operator_for
from sgc_dgl.graph.normalization import check_weight_values
from sgc_dgl.kernels import Pattern, choose_backend
from sgc_dgl.propagation import autograd

# Up to torch 2.6, this cannot be inferred from the annotations.
_SCHEMA = (
    "(Tensor x, Tensor[] graph, float[] weights, str self_loops, str degree, bool transposed, str backend) -> Tensor"
)
# The ops wait for the host and keep memory between calls, so a CUDA graph must leave them out. The tag is torch 2.8's.
_TAGS: dict[str, Any] = {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}

_prepared = WeakIdKeyDictionary()


@torch.library.custom_op("sgc_dgl::polynomial", mutates_args=(), schema=_SCHEMA, **_TAGS)
def polynomial(
    x: Tensor, graph: list[Tensor], weights: list[float], self_loops: str, degree: str, transposed: bool, backend: str
) -> Tensor:
    """`sum_i weights[i] S^i x`, or the same with the transpose of S, for a two-dimensional `x`."""
    if len(graph) == 1:
        operator = operator_for(graph[0], len(x), x.device, self_loops, degree, graph[0])
    else:
        operator = _operator_of(graph, self_loops, degree)
    with torch.no_grad():
        matrix = operator.matrix(x.device, x.dtype)
        kernels = choose_backend(backend, x.device)
        return autograd.polynomial(kernels, matrix.T if transposed else matrix, x, tuple(weights)).contiguous()


@torch.library.custom_op("sgc_dgl::check", mutates_args=(), **_TAGS)
def check(tensor: Tensor, name: str, num_nodes: int) -> Tensor:
    """Run the eager check of the argument `name`. The result is a zero to add to it, so that no compiler drops this."""
    if name == "graph":
        checked_ends(tensor, num_nodes)
    elif name == "edge_weight":
        check_weight_values(tensor)
    else:
        node_ids(tensor, num_nodes, name)
    return tensor.new_zeros(())


def _operator_of(graph: list[Tensor], self_loops: str, degree: str) -> Operator:
    """The operator is kept with the tensors. It holds aliases of them, or they could never be freed."""
    kept = _prepared.setdefault(graph[-1], {})
    if (self_loops, degree) not in kept:
        with torch.inference_mode(False):
            indptr, indices, origin, *weight = (tensor.detach() for tensor in graph)
        pattern, own = Pattern(indptr, indices, origin), weight[0] if weight else None
        kept[self_loops, degree] = Operator(pattern, own, pattern.nnz if own is None else len(own), self_loops, degree)
    return kept[self_loops, degree]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, graph, *ctx.options = inputs
    ctx.save_for_backward(*graph)


def _backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    graph = list(ctx.saved_tensors)
    return polynomial(grad, graph, *_transposed(ctx.options)), [None] * len(graph), None, None, None, None, None


def _transposed(options: Any) -> tuple[Any, ...]:
    weights, self_loops, degree, transposed, backend = options
    return weights, self_loops, degree, not transposed, backend


def _as_more_columns(call: Any, x: Tensor, x_dim: int | None, graph_dims: Any) -> tuple[Tensor, int]:
    """The batching rule. Columns do not mix, so a batch of features is one wider matrix."""
    if x_dim is None or any(dim is not None for dim in graph_dims):
        raise ValueError("vmap cannot map over graphs. Join them with dgl.batch, and call the layer once.")
    batched = x.movedim(x_dim, 1)
    return call(batched.flatten(1)).reshape(batched.shape), 1


def _vmap(_: Any, dims: Any, x: Tensor, graph: list[Tensor], *options: Any) -> tuple[Tensor, int]:
    return _as_more_columns(lambda wide: polynomial(wide, graph, *options), x, dims[0], dims[1])


def _vmap_check(_: Any, dims: Any, tensor: Tensor, name: str, num_nodes: int) -> tuple[Tensor, None]:
    return torch.stack([check(one, name, num_nodes) for one in tensor.unbind(dims[0])])[0], None


polynomial.register_fake(lambda x, *_: x.new_empty(x.shape))
polynomial.register_autograd(_backward, setup_context=_remember)
check.register_fake(lambda tensor, *_: tensor.new_empty(()))
if hasattr(torch.library, "register_vmap"):  # torch 2.5 and later
    polynomial.register_vmap(_vmap)
    check.register_vmap(_vmap_check)


class Polynomial(torch.autograd.Function):
    """The same rules for `torch.func` and forward-mode AD, which do not use a custom op's registered gradient."""

    @staticmethod
    def forward(x: Tensor, options: Any, *graph: Tensor) -> Tensor:
        return polynomial(x, list(graph), *options)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, ctx.options, *graph = inputs
        ctx.save_for_backward(*graph)
        ctx.save_for_forward(*graph)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        graph = ctx.saved_tensors
        return Polynomial.apply(grad, _transposed(ctx.options), *graph), None, *[None] * len(graph)

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Tensor:
        return Polynomial.apply(tangent, ctx.options, *ctx.saved_tensors)

    @staticmethod
    def vmap(_: Any, dims: Any, x: Tensor, options: Any, *graph: Tensor) -> tuple[Tensor, int]:
        return _as_more_columns(lambda wide: Polynomial.apply(wide, options, *graph), x, dims[0], dims[2:])
