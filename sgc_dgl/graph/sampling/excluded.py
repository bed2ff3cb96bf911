"""The edges of the parent that a sampler withheld."""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from sgc_dgl.graph.operator import Operator
from sgc_dgl.graph.schema import Relation
from sgc_dgl.graph.selection import Nodes
from sgc_dgl.kernels import Pattern

EdgeIds: TypeAlias = Nodes | Mapping[str, Nodes] | Mapping[Relation, Nodes]
"""Ids of edges. A heterograph has them by relation."""


class Excluded(NamedTuple):
    """Distinct edges in the order of their ids, numbered as the parent's operator numbers its edges and nodes."""

    ids: np.ndarray
    source: np.ndarray
    target: np.ndarray
    new_loops: np.ndarray  # The nodes that lose their last self-loop, and so are given one.

    def among(self, source: np.ndarray, target: np.ndarray) -> bool:
        """Whether any of these pairs of nodes is joined by an excluded edge."""
        return bool(np.isin(source << 32 | target, self.source << 32 | self.target).any())


NOTHING = Excluded(*np.empty((4, 0), np.int64))


def read_excluded(given: EdgeIds, operator: Operator, pattern: Pattern) -> Excluded:
    """Check the argument `excluded`. `pattern` is the operator's, on the CPU."""
    if isinstance(given, Sized) and getattr(given, "shape", None) != () and len(given) == 0:
        return NOTHING
    schema = operator.types
    by_relation = schema.by_relation(given, "excluded").items()
    ids = np.unique(
        np.concatenate([_ids(part, schema.edges[key]) + schema.first_edge(key) for key, part in by_relation])
    )
    source, target = ends_of(pattern, ids)
    new_loops = NOTHING.new_loops
    if operator.self_loops == "missing" and (source == target).any():
        looped, lost = np.unique(source[source == target], return_counts=True)
        entries, lengths = pattern.entries_of(torch.from_numpy(looped))
        rows = np.repeat(looped, lengths.numpy())
        loops = rows[pattern.indices[entries].numpy() == rows]
        new_loops = looped[occurrences(looped, among=loops) == lost]
    return Excluded(ids, source, target, new_loops)


def ends_of(pattern: Pattern, edge_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sources and the targets of some edges."""
    entries = pattern.memo(places)[edge_ids]
    return pattern.indices.numpy()[entries].astype(np.int64), pattern.indptr.numpy().searchsorted(entries, "right") - 1


def places(pattern: Pattern) -> np.ndarray:
    """Each edge's entry."""
    return pattern.places().numpy()


def occurrences(nodes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """How often each of `nodes` stands in `among`, in time that does not grow with the graph."""
    if len(among) == 0:
        return np.zeros(len(nodes), np.int64)
    distinct, counts = np.unique(among, return_counts=True)
    nearest = distinct.searchsorted(nodes).clip(max=len(distinct) - 1)
    return np.where(distinct[nearest] == nodes, counts[nearest], 0)


def _ids(given: Any, num_edges: int) -> np.ndarray:
    ids = np.atleast_1d(given.cpu().numpy() if isinstance(given, torch.Tensor) else given)
    if ids.ndim != 1 or (len(ids) and (ids.dtype.kind not in "iu" or ids.dtype == np.uint8)):
        raise TypeError(
            f"excluded must be a vector of the parent's edge ids, but is {ids.dtype} of shape {ids.shape}. "
            "For a mask, pass mask.nonzero()[:, 0], and for pairs of nodes, parent.edge_ids(u, v)."
        )
    outside = ids[(ids < 0) | (ids >= num_edges)]
    if len(outside):
        raise ValueError(f"excluded holds the id {outside[0]}, but the parent's edge ids go from 0 to {num_edges - 1}.")
    return ids.astype(np.int64)
