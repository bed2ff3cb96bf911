"""From any form of graph to the normalised operator `S`."""

from sgc_dgl.graph.edges import Edges, Graph, read_edges
from sgc_dgl.graph.operator import IN, MISSING, Operator, check_normalization, operator_for, prepare
from sgc_dgl.graph.selection import Nodes, neighbourhood, node_ids

__all__ = [
    "IN",
    "MISSING",
    "Edges",
    "Graph",
    "Nodes",
    "Operator",
    "check_normalization",
    "neighbourhood",
    "node_ids",
    "operator_for",
    "prepare",
    "read_edges",
]
