"""The types of a heterograph. Nodes and edges are numbered type after type, as `dgl.to_homogeneous` numbers them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor

from sgc_dgl.graph.normalization import NO_LOOP_WEIGHTS, check_weight_shape

Relation: TypeAlias = tuple[str, str, str]
"""The type of the sources, the type of the edges, and the type of the destinations."""
EdgeWeight: TypeAlias = Tensor | Mapping[str, Tensor] | Mapping[Relation, Tensor]
"""A weight for each edge. A heterograph has them by relation, and one that is left out weighs 1."""


@dataclass(frozen=True)
class Schema:
    """How many nodes there are of each type, and how many edges of each relation."""

    nodes: dict[str, int]
    edges: dict[Relation, int]

    def first_node(self, node_type: str) -> int:
        return _offset(self.nodes, node_type)

    def first_edge(self, relation: Relation) -> int:
        return _offset(self.edges, relation)

    def check_types(self, given: Mapping[str, object], name: str) -> None:
        """Refuse a dict that is empty, or has a key that is no node type."""
        unknown = [key for key in given if key not in self.nodes]
        if unknown or not given:
            found = f"has the key {unknown[0]!r}" if unknown else "is empty"
            raise ValueError(f"{name} {found}, but the graph's node types are {list(self.nodes)}.")

    def by_relation(self, given: Any, name: str) -> dict[Relation, Any]:
        """Return the argument `name` under the full names of its relations. With one relation it need be no dict."""
        if not isinstance(given, Mapping):
            if len(self.edges) > 1:
                raise TypeError(f"{name} must be a dict with some of the relations {list(self.edges)} as its keys.")
            return dict.fromkeys(self.edges, given)
        found = {}
        for key, value in given.items():
            matches = [relation for relation in self.edges if key in (relation, relation[1], ":".join(relation))]
            if len(matches) != 1:
                raise ValueError(f"{name} has the key {key!r}, which must name one of {list(self.edges)}.")
            found[matches[0]] = value
        return found

    def weights_by_relation(self, edge_weight: EdgeWeight, advice: str = NO_LOOP_WEIGHTS) -> dict[Relation, Tensor]:
        """Return the weights as vectors. `advice` ends the error for a wrong length."""
        given = self.by_relation(edge_weight, "edge_weight")
        return {key: check_weight_shape(weight, self.edges[key], advice) for key, weight in given.items()}

    def join_weights(self, edge_weight: EdgeWeight) -> Tensor | None:
        """Return one weight for each edge of the whole graph."""
        given = self.weights_by_relation(edge_weight)
        if not given:
            return None
        example = next(iter(given.values()))
        if len(self.edges) == 1:
            return example
        parts = [given[key] if key in given else example.new_ones(count) for key, count in self.edges.items()]
        return torch.cat([part.to(example.device) for part in parts])


def read_schema(graph: Any) -> Schema:
    """The types of a `DGLGraph`."""
    nodes = {node_type: graph.num_nodes(node_type) for node_type in graph.ntypes}
    return Schema(nodes, {relation: graph.num_edges(relation) for relation in graph.canonical_etypes})


def _offset(counts: dict, key: object) -> int:
    return sum(list(counts.values())[: list(counts).index(key)])
