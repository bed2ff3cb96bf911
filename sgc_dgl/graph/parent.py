"""What blocks need to know of the graph that they were sampled from. A batch pays only for its own nodes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.graph.normalization import check_weight_values, ends_scales, scale_of, sum_at
from sgc_dgl.graph.operator import Operator
from sgc_dgl.graph.schema import EdgeWeight, Relation, Schema
from sgc_dgl.kernels import Pattern
from sgc_dgl.kernels.cpu.entries import row_sums
from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.torch_internals import is_traced

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Parent:
    """An operator, read on the CPU, with the weights of one call. Only those that a batch needs are read."""

    operator: Operator
    weights: dict[int, Tensor]  # Each relation's, under the id of its first edge. Any other edge weighs 1.
    is_prepared: bool  # Whether the operator's own scales hold.

    @staticmethod
    def of(operator: Operator, edge_weight: EdgeWeight | None) -> "Parent":
        if operator.transposed:
            raise ValueError("parent must be the graph that was sampled, but is the transpose of an operator.")
        if edge_weight is None:
            own = {} if operator._weight is None else {0: operator._weight}
            return Parent(operator, own, is_prepared=not operator.needs_grad)
        operator.check_unweighted()
        schema = schema_of(operator)
        weights = {schema.first_edge(key): weight for key, weight in schema.by_relation(edge_weight).items()}
        return Parent(operator, weights, is_prepared=False)

    @property
    def _pattern(self) -> Pattern:
        return self.operator._pattern.to(CPU)

    def in_degrees(self, relation: Relation) -> np.ndarray:
        """How many edges of `relation` arrive at each node of its destination type."""
        schema, node_type = schema_of(self.operator), relation[2]
        edges = schema.first_edge(relation), schema.edges[relation]
        return self._pattern.memo(_in_degrees, *edges, schema.first_node(node_type), schema.nodes[node_type])

    def added_loops(self) -> np.ndarray:
        """1 for each node that was given a self-loop."""
        nodes = self.operator.num_nodes
        return self._pattern.memo(_in_degrees, self.operator.num_edges, nodes, 0, nodes)

    def has_edges(self, edge_ids: np.ndarray, source: np.ndarray, target: np.ndarray) -> bool:
        """Tell whether these ids, of which there are some, stand for these edges."""
        if edge_ids.min() < 0 or edge_ids.max() >= self.operator.num_edges:
            return False
        indptr, indices = self._pattern.indptr.numpy(), self._pattern.indices.numpy()
        entries = self._pattern.memo(_places)[edge_ids]
        return bool(((indptr[target] <= entries) & (entries < indptr[target + 1]) & (indices[entries] == source)).all())

    def weights_at(self, edge_ids: Tensor, dtype: torch.dtype) -> Tensor:
        found = torch.ones(len(edge_ids), dtype=dtype)
        for first, weight in self.weights.items():
            inside = ((first <= edge_ids) & (edge_ids < first + len(weight))).nonzero()[:, 0]
            own_ids = edge_ids[inside] - first
            own = weight.index_select(0, own_ids.to(weight.device)).to(CPU, dtype)
            check_weight_values(own, own_ids)
            found = found.index_copy(0, inside, own)
        return found

    def scales(self, nodes: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The scale of each of `nodes` as a destination, and as a source."""
        if self.is_prepared:
            matrix = self.operator.matrix(CPU, dtype)
            return matrix.row_scale.index_select(0, nodes), matrix.col_scale.index_select(0, nodes)
        pattern, degree = self._pattern, self.operator.degree
        in_scale = None if degree == "out" else scale_of(self._degrees(pattern, nodes)).to(dtype)
        out_scale = None if degree == "in" else scale_of(self._degrees(pattern.memo(_by_source), nodes)).to(dtype)
        return ends_scales(in_scale, out_scale)

    def _degrees(self, pattern: Pattern, nodes: Tensor) -> Tensor:
        """The weights summed along the rows `nodes` of a pattern whose `origin` holds edge ids."""
        assert pattern.origin is not None
        weight = self.weights.get(0)
        if weight is not None and len(weight) == self.operator.num_edges and _is_plain(weight):
            degrees = torch.from_numpy(row_sums(*map(as_array, (pattern.indptr, pattern.origin, nodes, weight))))
            if degrees.isfinite().all():  # Otherwise the way below names the edge.
                return degrees
        entries, lengths = pattern.entries_of(nodes)
        weights = self.weights_at(pattern.origin[entries].long(), torch.float64)
        return sum_at(torch.repeat_interleave(lengths), weights, len(nodes))


def schema_of(operator: Operator) -> Schema:
    """A graph that is no `DGLGraph` has DGL's default types."""
    return operator.schema or Schema({"_N": operator.num_nodes}, {("_N", "_E", "_N"): operator.num_edges})


def _is_plain(weight: Tensor) -> bool:
    needs_grad = weight.requires_grad and torch.is_grad_enabled()
    return weight.is_cpu and weight.dtype in (torch.float32, torch.float64) and not (needs_grad or is_traced())


def _in_degrees(pattern: Pattern, first_edge: int, count: int, first_node: int, nodes: int) -> np.ndarray:
    assert pattern.origin is not None
    last_edge = min(first_edge + count, pattern.nnz) - 1
    targets = pattern.rows()[(first_edge <= pattern.origin) & (pattern.origin <= last_edge)]
    return torch.bincount(targets - first_node, minlength=nodes).numpy()


def _by_source(pattern: Pattern) -> Pattern:
    assert pattern.origin is not None
    return Pattern(pattern.T.indptr, pattern.T.indices, pattern.T.arrange(pattern.origin))


def _places(pattern: Pattern) -> np.ndarray:
    return pattern.places().numpy()
