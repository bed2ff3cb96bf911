"""What blocks need to know of the graph that they were sampled from. A batch pays only for its own nodes."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.graph.normalization import check_weight_values, scales_for, sum_at
from sgc_dgl.graph.operator import Operator
from sgc_dgl.graph.sampling.excluded import NOTHING, EdgeIds, Excluded, occurrences, places, read_excluded
from sgc_dgl.graph.schema import EdgeWeight, Relation
from sgc_dgl.kernels import Pattern
from sgc_dgl.kernels.cpu.entries import row_sums
from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.kernels.memo import lasting
from sgc_dgl.torch_internals import is_traced

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Parent:
    """An operator with the weights of one call, and without its excluded edges.

    Its edges are read on the CPU, and its weights on their own device.
    """

    operator: Operator
    weights: dict[int, Tensor]  # Each relation's, under the id of its first edge. Any other edge weighs 1.
    is_prepared: bool  # Whether the operator's own degrees hold, and can be kept.
    excluded: Excluded
    must_be_uniform: bool  # Whether the caller left `excluded` out, and so vouches for nothing.

    @staticmethod
    def of(operator: Operator, edge_weight: EdgeWeight | None, excluded: EdgeIds | None) -> "Parent":
        if operator.transposed:
            raise ValueError("parent must be the graph that was sampled, but is the transpose of an operator.")
        if edge_weight is None:
            weights = {} if operator._weight is None else {0: operator._weight}
        else:
            operator.check_unweighted()
            by_relation = operator.types.weights_by_relation(edge_weight, "With blocks, pass the parent's weights.")
            weights = {operator.types.first_edge(relation): weight for relation, weight in by_relation.items()}
        withheld = (
            NOTHING if excluded is None else lasting(read_excluded, excluded, operator, operator._pattern.to(CPU))
        )
        return Parent(operator, weights, edge_weight is None and not operator.needs_grad, withheld, excluded is None)

    @property
    def _pattern(self) -> Pattern:
        return self.operator._pattern.to(CPU)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next((weight.device for weight in self.weights.values()), CPU)

    def in_degrees(self, relation: Relation, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many edges of `relation` arrive at some nodes of its destination type, and how many are excluded."""
        schema, node_type = self.operator.types, relation[2]
        first_edge, count, first_node = (
            schema.first_edge(relation),
            schema.edges[relation],
            schema.first_node(node_type),
        )
        degrees = self._pattern.memo(_in_degrees, first_edge, count, first_node, schema.nodes[node_type])
        start, stop = self.excluded.ids.searchsorted([first_edge, first_edge + count])
        return degrees[nodes], occurrences(nodes + first_node, among=self.excluded.target[start:stop])

    def has_added_loop(self, nodes: np.ndarray) -> np.ndarray:
        """1 for each of `nodes` that is given a self-loop."""
        size = self.operator.num_nodes
        added = self._pattern.memo(_in_degrees, self.operator.num_edges, size, 0, size)
        return added[nodes] + occurrences(nodes, among=self.excluded.new_loops)

    def has_edges(self, edge_ids: np.ndarray, source: np.ndarray, target: np.ndarray) -> bool:
        """Tell whether these ids, of which there are some, stand for these edges."""
        if edge_ids.min() < 0 or edge_ids.max() >= self.operator.num_edges:
            return False
        indptr, indices = self._pattern.indptr.numpy(), self._pattern.indices.numpy()
        entries = self._pattern.memo(places)[edge_ids]
        return bool(((indptr[target] <= entries) & (entries < indptr[target + 1]) & (indices[entries] == source)).all())

    def weights_at(self, edge_ids: Tensor, dtype: torch.dtype) -> Tensor:
        """The checked weights of some edges, on `device`."""
        edge_ids = edge_ids.to(self.device)
        found = torch.ones(len(edge_ids), dtype=dtype, device=self.device)
        for first, weight in self.weights.items():
            inside = ((first <= edge_ids) & (edge_ids < first + len(weight))).nonzero()[:, 0]
            own_ids = edge_ids[inside] - first
            own = weight.index_select(0, own_ids.to(weight.device)).to(self.device, dtype)
            check_weight_values(own, own_ids)
            found = found.index_copy(0, inside, own)
        return found

    def scales(self, nodes: np.ndarray, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The scale of each of `nodes` as a destination, and as a source."""
        return scales_for(self.operator.degree, partial(self._degrees, nodes), dtype)

    def _degrees(self, nodes: np.ndarray, side: str) -> Tensor:
        """The in-degrees or the out-degrees of `nodes`, without the excluded edges."""
        if self.is_prepared:
            degrees = self.operator.degrees(side).index_select(0, torch.from_numpy(nodes))
        else:
            degrees = self._summed_weights(nodes, side, without=NOTHING)
        if len(self.excluded.ids) == 0:
            return degrees
        lost = occurrences(nodes, among=self.excluded.target if side == "in" else self.excluded.source)
        if self.weights:  # Subtracting weights would leave rounding errors where the degree must be 0.
            changed = np.flatnonzero(lost)
            again = self._summed_weights(nodes[changed], side, without=self.excluded)
            degrees = degrees.to(again).index_copy(0, torch.from_numpy(changed).to(self.device), again)
        else:
            degrees = degrees - torch.from_numpy(lost)
        return degrees + torch.from_numpy(occurrences(nodes, among=self.excluded.new_loops)).to(degrees.device)

    def _summed_weights(self, nodes: np.ndarray, side: str, without: Excluded) -> Tensor:
        by_target = self.operator._pattern.to(self.device)
        pattern = by_target if side == "in" else by_target.memo(_by_source)
        assert pattern.origin is not None
        weight = self.weights.get(0)
        if without is NOTHING and weight is not None and len(weight) == self.operator.num_edges and _is_plain(weight):
            sums = row_sums(as_array(pattern.indptr), as_array(pattern.origin), nodes, as_array(weight))
            if np.isfinite(sums).all():  # Otherwise the way below names the edge.
                return torch.from_numpy(sums)
        entries, lengths = pattern.entries_of(torch.from_numpy(nodes).to(self.device))
        edge_ids = pattern.origin[entries].long()
        weights = self.weights_at(edge_ids, torch.float64)
        if without is not NOTHING:
            weights = weights * ~torch.isin(edge_ids, torch.from_numpy(without.ids).to(self.device))
        return sum_at(torch.repeat_interleave(lengths, output_size=len(entries)), weights, len(nodes))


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
