"""Where a graph's operators are kept between calls: for as long as it stays the same, and no longer."""

import weakref
from collections.abc import Hashable
from typing import Any, NamedTuple

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.memo import lasting

RECENT_TENSORS = 8  # A program may hold thousands of graphs. Only those that it used last keep their operators.


class _Relation(NamedTuple):
    identity: Hashable
    ends: tuple[Tensor, Tensor]  # Held so that no other edges can take their addresses.
    operators: dict[Hashable, Any]


_relations = WeakIdKeyDictionary()
_recent: dict[Hashable, tuple[weakref.ref, dict[Hashable, Any]]] = {}  # The last used stands last.


def kept_for_contents(graph: Tensor, num_nodes: int | None, owner: Any) -> dict[Hashable, Any]:
    """The store of any tensor with the bytes of `graph`. It is freed with `owner`, the object that the user holds."""
    key = lasting(fingerprint, graph), num_nodes
    entry = _recent.pop(key, None)
    if entry is None or entry[0]() is None:
        first_array = owner[0] if isinstance(owner, (tuple, list)) else owner
        entry = weakref.ref(first_array, lambda _, recent=_recent: recent.pop(key, None)), {}  # type: ignore[misc]
    _recent[key] = entry
    for oldest in list(_recent)[:-RECENT_TENSORS]:
        _recent.pop(oldest, None)
    return entry[1]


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
