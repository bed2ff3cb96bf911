"""Reading each accepted form of graph as a checked list of edges."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.kernels.matrix import MAX_NODES
from sgc_dgl.sparse_checks import check_sparse, is_scipy_sparse

Graph: TypeAlias = Any
"""A `DGLGraph`, a (2, E) integer tensor or array, a SciPy or torch sparse matrix, or an `Operator`."""


class Edges(NamedTuple):
    """Edges in edge-id order. The tensors may share memory with the graph that they came from."""

    source: Tensor
    target: Tensor
    weight: Tensor | None
    num_nodes: int


def read_edges(graph: Graph, num_nodes: int | None = None) -> Edges:
    """List the edges of `graph`. Only a (2, E) list takes `num_nodes`: the other forms know their size."""
    if is_dgl_graph(graph):
        edges = _of_dgl_graph(graph)
    elif isinstance(graph, Tensor) and graph.layout != torch.strided:
        check_sparse(graph, "graph")
        entries = graph.to_sparse_coo().coalesce()
        edges = _of_matrix(graph.shape, entries.indices(), entries.values())
    elif is_scipy_sparse(graph):
        check_sparse(graph, "graph")
        entries = graph.tocoo()
        edges = _of_matrix(graph.shape, torch.tensor(np.stack([entries.row, entries.col])), torch.tensor(entries.data))
    elif isinstance(graph, Tensor | np.ndarray):
        edges = _of_edge_list(graph, num_nodes)
    else:
        raise TypeError(
            "graph must be a DGLGraph, a (2, E) integer tensor, a SciPy or torch sparse matrix, or the result of "
            f"prepare(), but is a {type(graph).__name__}."
        )
    _check_ids(edges)
    return edges


def _of_dgl_graph(graph: Any) -> Edges:
    if graph.is_block:
        raise ValueError(
            "graph is a DGL block, which lacks the degrees and the further hops that the filter needs. "
            "To mini-batch, pass the whole graph and its features with nodes=<the batch's node ids>."
        )
    if not graph.is_homogeneous:
        raise ValueError(
            f"graph must have one node type and one edge type, but has {graph.ntypes} and {graph.etypes}. "
            "Pick one relation with graph[etype], or merge them with dgl.to_homogeneous."
        )
    source, target, ids = graph.edges("all", order=None)  # The one call that works in every restricted format.
    if not torch.equal(ids, torch.arange(len(ids), dtype=ids.dtype, device=ids.device)):
        source, target = (torch.empty_like(end).index_copy_(0, ids.long(), end) for end in (source, target))
    return Edges(source, target, None, graph.num_nodes())


def _of_matrix(shape: tuple[int, ...], ends: Tensor, weight: Tensor) -> Edges:
    if len(shape) != 2 or shape[0] != shape[1] or weight.ndim != 1:
        raise ValueError(f"A sparse graph must be a square matrix of numbers, but has shape {tuple(shape)}.")
    real = (ends[0] != ends[1]) | (weight != 0)  # A zero on the diagonal is no self-loop, whether stored or not.
    if not real.all():
        ends, weight = ends[:, real], weight[real]
    return Edges(ends[0], ends[1], weight, shape[0])


def _of_edge_list(pairs: Tensor | np.ndarray, num_nodes: int | None) -> Edges:
    if pairs.ndim != 2 or len(pairs) != 2:
        raise ValueError(
            f"A dense graph must list its edges in shape (2, E), but has shape {tuple(pairs.shape)}. "
            "Transpose a list of shape (E, 2), and pass an adjacency matrix as a sparse one."
        )
    if isinstance(pairs, np.ndarray):
        pairs = torch.from_numpy(pairs.astype(np.int64 if pairs.dtype.kind in "iu" else pairs.dtype))
    if pairs.is_floating_point() or pairs.is_complex() or pairs.dtype == torch.bool:
        raise TypeError(f"graph must hold integer node ids, but its dtype is {pairs.dtype}. Convert it with .long().")
    pairs = pairs if pairs.dtype == torch.int32 else pairs.long()
    if num_nodes is None:
        num_nodes = int(pairs.max()) + 1 if pairs.numel() else 0
    return Edges(pairs[0], pairs[1], None, num_nodes)


def _check_ids(edges: Edges) -> None:
    if not 0 <= edges.num_nodes <= MAX_NODES:
        raise ValueError(f"graph has {edges.num_nodes:,} nodes, and the limit is {MAX_NODES:,}. Number them from 0.")
    for ids in (edges.source, edges.target) if len(edges.source) else ():
        for node in map(int, ids.aminmax()):
            if not 0 <= node < edges.num_nodes:
                raise ValueError(
                    f"graph has an edge at node {node}, but there are {edges.num_nodes} nodes, one for each row of "
                    "the features. Number the nodes from 0, and give each a row."
                )
