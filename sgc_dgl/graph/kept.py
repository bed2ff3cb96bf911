"""Where the operators of a `DGLGraph` are kept: for as long as its structure stays the same, and no longer."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary


class _Relation(NamedTuple):
    identity: Hashable
    ends: tuple[Tensor, Tensor]  # Held so that no other edges can take their addresses.
    operators: dict[Hashable, Any]


_relations = WeakIdKeyDictionary()


def kept_with(graph: Any) -> dict[Hashable, Any]:
    """The graph's store. `_graph` is replaced by every change of structure and left out of copies; the graph is not."""
    attributes = vars(graph._graph)
    if "_sgc_operators" not in attributes:
        is_slice = len(graph.etypes) == 1 and graph.etypes != ["_E"]
        attributes["_sgc_operators"] = _kept_with_relation(graph) if is_slice else {}
    return attributes["_sgc_operators"]


def _kept_with_relation(graph: Any) -> dict[Hashable, Any]:
    """`HeteroGraphConv` slices each relation anew on every call. The slices share their edges and their data."""
    source, target, _ = graph.edges("all", order=None)
    sizes = len(source), *map(graph.num_nodes, graph.ntypes)
    identity, frame = (graph.canonical_etypes[0], source.data_ptr(), target.data_ptr(), sizes), graph._edge_frames[0]
    known = _relations.get(frame)
    if known is None or known.identity != identity:
        known = _relations[frame] = _Relation(identity, (source, target), {})
    return known.operators
