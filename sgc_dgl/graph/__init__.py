"""From any form of graph to the normalised operator `S`, or to the part of it that some rows of the result need."""

from sgc_dgl.graph.edges import Edges, checked_ends
from sgc_dgl.graph.operator import IN, MISSING, Graph, Operator, check_normalization, operator_for, prepare, read_edges
from sgc_dgl.graph.route import Route, route_to
from sgc_dgl.graph.sampling.excluded import EdgeIds
from sgc_dgl.graph.schema import EdgeWeight
from sgc_dgl.graph.selection import Nodes, node_ids

__all__ = [
    "IN",
    "MISSING",
    "EdgeIds",
    "EdgeWeight",
    "Edges",
    "Graph",
    "Nodes",
    "Operator",
    "Route",
    "check_normalization",
    "checked_ends",
    "node_ids",
    "operator_for",
    "prepare",
    "read_edges",
    "route_to",
]
