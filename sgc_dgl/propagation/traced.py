"""A call as `torch.compile`, `torch.export` and `torch.func` can follow it. Nothing here reads a tensor's contents.

The hops are the custom op. Where a tool must follow edge weights or blocks, they are torch's gather and scatter.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sgc_dgl import graph as eager
from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import EdgeWeight, Graph, Nodes, Operator
from sgc_dgl.graph.edges import as_edge_list, is_edge_list
from sgc_dgl.graph.normalization import (
    check_weight_shape,
    normalized_values,
    sum_at,
    with_loops,
    without_repeated_loops,
)
from sgc_dgl.graph.operator import PYG_REMAINING, check_prepared, plain_choices
from sgc_dgl.graph.schema import Schema
from sgc_dgl.graph.selection import as_vector
from sgc_dgl.kernels import Matrix
from sgc_dgl.kernels.horner import Hop, horner
from sgc_dgl.kernels.matrix import summed_dtype
from sgc_dgl.propagation import ops
from sgc_dgl.propagation.autograd import ONE_HOP, Weights
from sgc_dgl.torch_internals import is_transforming


@dataclass
class TracedGraph:
    """Stands for an `Operator`: a prepared one or a list of edges, with the weights that the tool follows."""

    source: Operator | Tensor
    num_nodes: int
    num_edges: int
    self_loops: str
    degree: str
    schema: Schema | None = None
    weight: Tensor | None = None

    @property
    def needs_grad(self) -> bool:
        return self.weight is not None and self.weight.requires_grad

    def weighted(self, edge_weight: EdgeWeight | None) -> "TracedGraph":
        if edge_weight is None:
            return self
        if isinstance(self.source, Operator):
            weight = self.source.join_weights(edge_weight)
        else:
            weight = check_weight_shape(edge_weight, self.num_edges)  # type: ignore[arg-type]
        if weight is not None:
            self.weight = _checked(weight, "edge_weight", self.num_nodes)
        return self


def operator_for(
    graph: Graph, num_nodes: int, device: torch.device, self_loops: str, degree: str, owner: Any = None
) -> TracedGraph:
    """`graph.operator_for` while tracing."""
    if is_edge_list(graph):
        edges, choices = as_edge_list(graph), plain_choices(self_loops, degree)
        return TracedGraph(edges, num_nodes, edges.shape[1], *choices)
    if isinstance(graph, Operator):
        operator = check_prepared(graph, self_loops, degree)
    elif torch.compiler.is_dynamo_compiling() and is_dgl_graph(graph):
        from sgc_dgl.propagation.compiler import kept_operator

        operator = kept_operator(graph, device, *plain_choices(self_loops, degree))
    else:
        operator = eager.operator_for(graph, num_nodes, device, self_loops, degree)
    weight = operator._weight if operator.needs_grad else None
    sizes = operator.num_nodes, operator.num_edges
    return TracedGraph(operator, *sizes, operator.self_loops, operator.degree, operator.schema, weight)


def node_ids(nodes: Nodes, num_nodes: int, name: str = "nodes") -> Tensor:
    """`graph.node_ids` while tracing."""
    chosen = as_vector(nodes, num_nodes, name)
    if chosen.dtype in (torch.bool, torch.uint8):
        return chosen.nonzero()[:, 0]
    return _checked(chosen.long(), name, num_nodes)


def checked_ends(ends: Tensor, num_nodes: int) -> Tensor:
    """`graph.checked_ends` while tracing."""
    return _checked(ends, "graph", num_nodes)


def polynomial(
    backend: str, graph: TracedGraph | Matrix, x: Tensor, weights: Weights, bias: Tensor | None = None
) -> Tensor:
    """`autograd.polynomial` while tracing."""
    summed = summed_dtype(x.dtype)
    hop: Hop
    if isinstance(graph, Matrix):
        hop = partial(_scatter, graph.pattern.rows(), graph.pattern.indices, graph.scaled_values(), graph.pattern.size)
    elif graph.weight is not None:
        hop = partial(_scatter, *_entries(graph, graph.weight.to(x.device, summed)), graph.num_nodes)
    elif isinstance(weights, Tensor):
        hop = partial(_call_op, graph, backend, ONE_HOP)
    else:
        out = _call_op(graph, backend, weights, x)
        return out if bias is None else (out + bias).to(x.dtype)
    return horner([hop] * (len(weights) - 1), x.to(summed), weights, bias).to(x.dtype)


def _call_op(graph: TracedGraph, backend: str, weights: tuple[float, ...], x: Tensor) -> Tensor:
    source = graph.source
    tensors, transposed = (source.tensors(), source.transposed) if isinstance(source, Operator) else ([source], False)
    options = list(weights), graph.self_loops, graph.degree, transposed, backend
    if torch.compiler.is_dynamo_compiling():
        from sgc_dgl.propagation import compiler

        if compiler.is_in_transform():
            return compiler.transformable(x, options, *tensors)
    elif is_transforming() or not torch.compiler.is_compiling():
        return ops.Polynomial.apply(x, options, *tensors)
    return ops.polynomial(x, tensors, *options)


def _entries(graph: TracedGraph, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, the columns and the values of S."""
    source, size = graph.source, graph.num_nodes
    if isinstance(source, Operator):
        pattern = source._pattern
        rows, columns = (ids.to(weight.device, torch.int64) for ids in (pattern.rows(), pattern.indices))
        values = with_loops(weight, pattern.nnz).index_select(0, pattern.origin.to(weight.device, torch.int64))  # type: ignore[union-attr]
    else:
        columns, rows = checked_ends(source, size).to(weight.device, torch.int64).unbind()
        values = without_repeated_loops(columns, rows, weight, size) if graph.self_loops == PYG_REMAINING else weight
        if graph.self_loops != "none":  # Every node gets a loop, which weighs 0 where the node has its own.
            nodes = torch.arange(size, dtype=rows.dtype, device=rows.device)
            lacking = nodes >= 0 if graph.self_loops == "always" else sum_at(rows, rows == columns, size) == 0
            rows, columns = torch.cat([rows, nodes]), torch.cat([columns, nodes])
            values = torch.cat([values, lacking.to(weight.dtype)])
    values = normalized_values(rows, columns, values, size, graph.degree)
    return (columns, rows, values) if isinstance(source, Operator) and source.transposed else (rows, columns, values)


def _scatter(rows: Tensor, columns: Tensor, values: Tensor, size: int, x: Tensor) -> Tensor:
    messages = x.index_select(0, columns.long()) * values[:, None]
    return messages.new_zeros(size, x.shape[1]).index_add(0, rows.long(), messages)


def _checked(tensor: Tensor, name: str, num_nodes: int) -> Tensor:
    return tensor + ops.check(tensor.detach(), name, num_nodes)
