"""Reading each accepted form of graph as a checked list of edges."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph.schema import Relation, read_schema
from sgc_dgl.kernels.cpu.memory import quick
from sgc_dgl.kernels.matrix import MAX_NODES
from sgc_dgl.sparse_checks import check_sparse, is_scipy_sparse

if TYPE_CHECKING:
    from dgl import DGLGraph
    from scipy.sparse import sparray, spmatrix

PlainGraph: TypeAlias = Union["DGLGraph", Tensor, np.ndarray, tuple[Tensor, Tensor], "sparray", "spmatrix"]
"""A `DGLGraph`, a (2, E) integer tensor or array, a pair `(u, v)`, or a SciPy or torch sparse matrix."""

_FORMS = (
    "a DGLGraph, a (2, E) integer tensor, a pair (u, v), a SciPy or torch sparse matrix, or the result of prepare()"
)
# What to pass in place of another library's graph, by the name of that library.
_ADVICE = {
    "torch_geometric": "Pass its parts: layer(data.edge_index, data.x), or use the layers of sgc_dgl.pyg.",
    "torch_sparse": "PyG's adj_t is our transpose, so pass adj_t.t().to_torch_sparse_coo_tensor().",
    "dgl": "For GraphBolt, pass the DGLGraph that it was made from, or dgl.graph(('csc', (csc_indptr, indices, []))).",
    "networkx": "Pass networkx.to_scipy_sparse_array(graph), whose rows follow list(graph).",
    "pandas": "Pass the two columns of node numbers: frame[['source', 'target']].to_numpy().T.",
}


class Edges(NamedTuple):
    """Edges in edge-id order. The tensors may share memory with the graph that they came from."""

    source: Tensor
    target: Tensor
    weight: Tensor | None
    num_nodes: int


def list_edges(graph: PlainGraph, num_nodes: int | None = None) -> Edges:
    """List the edges of `graph`. Only a (2, E) list or a pair takes `num_nodes`: the other forms know their size."""
    if is_dgl_graph(graph):
        edges = _of_dgl_graph(graph)
    elif isinstance(graph, Tensor) and graph.layout != torch.strided:
        check_sparse(graph, "graph")
        entries = graph.to_sparse_coo().coalesce()
        edges = _of_matrix(graph.shape, entries.indices(), entries.values())
    elif is_scipy_sparse(graph):
        edges = _of_scipy_matrix(graph)
    elif is_edge_list(graph):
        edges = _of_edge_list(as_edge_list(graph), num_nodes)
    else:
        refuse_other_libraries(graph)
        raise TypeError(f"graph must be {_FORMS}, but is a {type(graph).__name__}.")
    _check_ids(edges)
    return edges


def refuse_other_libraries(graph: object) -> None:
    """Say what to pass in place of a graph of PyG, networkx or the like."""
    is_ours = isinstance(graph, Tensor) or is_dgl_graph(graph)  # PyG's EdgeIndex is a tensor.
    for kind in () if is_ours else type(graph).__mro__:
        advice = _ADVICE.get(kind.__module__.partition(".")[0])
        if advice is not None:
            raise TypeError(f"graph must be {_FORMS}, but is a {type(graph).__name__}. {advice}")


def is_edge_list(graph: object) -> bool:
    """Tell whether `graph` is a dense array or a pair of them."""
    if isinstance(graph, (tuple, list)):
        return len(graph) == 2 and all(isinstance(ends, (Tensor, np.ndarray)) for ends in graph)
    return isinstance(graph, np.ndarray) or (isinstance(graph, Tensor) and graph.layout == torch.strided)


def as_edge_list(graph: Any) -> Tensor:
    """Return a dense array or a pair of them as a (2, E) tensor of int32 or int64. The ids are not looked at."""
    if isinstance(graph, (tuple, list)):
        source, target = (_as_tensor(ends) for ends in graph)
        if source.ndim != 1 or source.shape != target.shape:
            raise ValueError(
                f"A pair (u, v) must be two vectors of one length, but has shapes {tuple(source.shape)} and "
                f"{tuple(target.shape)}."
            )
        graph = torch.stack([source, target])
    pairs = _as_tensor(graph)
    if pairs.ndim != 2 or pairs.shape[0] != 2:
        raise ValueError(
            f"A dense graph must list its edges in shape (2, E), but has shape {tuple(pairs.shape)}. "
            "Transpose a list of shape (E, 2), and pass an adjacency matrix as a sparse one."
        )
    if pairs.is_floating_point() or pairs.is_complex() or pairs.dtype == torch.bool:
        raise TypeError(f"graph must hold integer node ids, but its dtype is {pairs.dtype}. Convert it with .long().")
    return pairs if pairs.dtype == torch.int32 else pairs.long()


def _relation_edges(graph: Any, relation: Relation | None) -> tuple[Tensor, Tensor]:
    """The sources and the targets of one relation of a DGL graph, in edge-id order."""
    source, target, ids = graph.edges("all", None, relation)  # The one order that works in every restricted format.
    order = quick(ids)
    if (order[1:] > order[:-1]).all():
        return source, target
    source, target = (torch.empty_like(ends).index_copy_(0, ids.long(), ends) for ends in (source, target))
    return source, target


def _as_tensor(array: Tensor | np.ndarray) -> Tensor:
    if isinstance(array, Tensor):
        return array
    return torch.from_numpy(array.astype(np.int64 if array.dtype.kind in "iu" else array.dtype))


def _of_dgl_graph(graph: Any) -> Edges:
    if graph.is_block:
        raise ValueError(
            "graph is a DGL block, which lacks the degrees that the filter needs. Only the layers, the models, "
            "propagate and hop_features take blocks, with parent=<the graph that was sampled>."
        )
    if graph.is_homogeneous:
        return Edges(*_relation_edges(graph, None), None, graph.num_nodes())
    schema, sources, targets = read_schema(graph), [], []
    for relation in schema.edges:
        source, target = _relation_edges(graph, relation)
        sources.append(source.long() + schema.first_node(relation[0]))
        targets.append(target.long() + schema.first_node(relation[2]))
    return Edges(torch.cat(sources), torch.cat(targets), None, sum(schema.nodes.values()))


def _of_scipy_matrix(matrix: Any) -> Edges:
    check_sparse(matrix, "graph")
    entries = matrix.tocoo()
    return _of_matrix(matrix.shape, torch.tensor(np.stack([entries.row, entries.col])), torch.tensor(entries.data))


def _of_matrix(shape: tuple[int, ...], ends: Tensor, weight: Tensor) -> Edges:
    if len(shape) != 2 or shape[0] != shape[1] or weight.ndim != 1:
        raise ValueError(f"A sparse graph must be a square matrix of numbers, but has shape {tuple(shape)}.")
    real = (ends[0] != ends[1]) | (weight != 0)  # A zero on the diagonal is no self-loop, whether stored or not.
    if not real.all():
        ends, weight = ends[:, real], weight[real]
    return Edges(ends[0], ends[1], weight, shape[0])


def _of_edge_list(pairs: Tensor, num_nodes: int | None) -> Edges:
    if num_nodes is None:
        num_nodes = int(pairs.max()) + 1 if pairs.numel() else 0
    return Edges(pairs[0], pairs[1], None, num_nodes)


def _check_ids(edges: Edges) -> None:
    if not 0 <= edges.num_nodes <= MAX_NODES:
        raise ValueError(f"graph has {edges.num_nodes:,} nodes, and the limit is {MAX_NODES:,}. Number them from 0.")
    checked_ends(edges.source, edges.num_nodes)
    checked_ends(edges.target, edges.num_nodes)


def checked_ends(ends: Tensor, num_nodes: int) -> Tensor:
    """Return `ends`, or refuse an edge at a node that does not exist."""
    ids = quick(ends)
    for node in (int(ids.min()), int(ids.max())) if ends.numel() else ():
        if not 0 <= node < num_nodes:
            raise ValueError(
                f"graph has an edge at node {node}, but there are {num_nodes} nodes, one for each row of the "
                "features. Number the nodes from 0, and give each a row."
            )
    return ends
