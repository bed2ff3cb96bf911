"""One graph in the forms that the heads need: with its edges one way or both ways, and with or without self-loops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.graph import Edges, Graph, Operator, prepare, read_edges
from sgc_dgl.kernels.memo import Memoizing
from sgc_dgl.learning.adjacency import adjacency
from sgc_dgl.learning.symmetry import symmetrize
from sgc_dgl.propagation import propagate
from sgc_dgl.propagation.autograd import ONE_HOP

CELLS_AT_ONCE = 2**26


def columns_at_once(num_nodes: int) -> int:
    """How many columns to propagate together, so that a large graph's temporary results stay small."""
    return max(32, CELLS_AT_ONCE // num_nodes)


class Neighbours:
    """The nodes that send to each node. There are no self-loops, so a node is not its own neighbour."""

    def __init__(self, edges: Edges, device: torch.device) -> None:
        source, target, weight, num_nodes = edges
        is_link = source != target
        if not is_link.all():
            source, target = source[is_link], target[is_link]
            weight = None if weight is None else weight[is_link]
        pairs = source.new_empty(2, len(source), dtype=torch.int32)
        pairs[0], pairs[1] = source, target
        self.operator = prepare(pairs, weight, num_nodes=num_nodes, self_loops="none")
        self.degrees = self.operator.degrees("in").to(device, torch.float32)[:, None]
        self._averaging = replace(self.operator, degree="mean")

    def hop(self, values: Tensor) -> Tensor:
        """`D^-1/2 A D^-1/2 values`, in which a hub's message counts for less."""
        return propagate(self.operator, values, ONE_HOP)

    def mean(self, values: Tensor, hop_weights: Sequence[float] = ONE_HOP) -> Tensor:
        """`sum_i hop_weights[i] (D^-1 A)^i values`."""
        return propagate(self._averaging, values, hop_weights)

    def deviation(self, values: Tensor, mean: Tensor) -> Tensor:
        """The standard deviation among the neighbours, and 0 where it is only rounding error."""
        mean_square = self.mean(values.square())
        return (mean_square * (1 - 1e-5) - mean.square()).clamp_min_(0).sqrt_()


class GraphViews(Memoizing):
    """Each form is built on first use. Weights are divided by `weight_unit`, which by default is their mean."""

    def __init__(
        self,
        graph: Graph,
        edge_weight: Tensor | None,
        num_nodes: int | None,
        device: torch.device,
        weight_unit: float | None = None,
    ) -> None:
        given = prepare(graph, edge_weight, num_nodes=num_nodes)
        weight = given._weight
        if weight_unit is None:
            weight_unit = (float(weight.double().mean()) or 1.0) if weight is not None and len(weight) else 1.0
        self.given = given if weight is None else replace(given, _weight=(weight.double() / weight_unit).float())
        self.num_nodes, self.device, self.weight_unit = given.num_nodes, device, weight_unit
        self._graph = graph

    @classmethod
    def without_edges(cls, num_nodes: int, device: torch.device) -> "GraphViews":
        return cls(np.empty((2, 0), np.int64), None, num_nodes, device)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether `S = S^T`, told from `P^T S P` for a random P. Unlike a test of the entries, it adds up repeats."""
        generator = torch.Generator().manual_seed(0)
        probes = torch.randn(self.num_nodes, 8, dtype=torch.float32, generator=generator).to(self.device)
        hopped = propagate(replace(self.given, degree="in"), probes, ONE_HOP).double()
        products = probes.double().T @ hopped
        return bool((products - products.T).abs().max() <= 1e-5 * hopped[:, 0].norm())

    def operator(self, directed: bool) -> Operator:
        """`S` with the caller's normalisation: as given, or with every edge working both ways."""
        return self.given if directed or self.is_symmetric else self._undirected

    @cached_property
    def neighbours(self) -> Neighbours:
        """Those linked in either direction."""
        return Neighbours(self.undirected_edges(), self.device)

    @cached_property
    def directions(self) -> tuple[Neighbours, Neighbours]:
        """The sources of each node's edges, and their destinations."""
        edges = self.edges()
        reverse = edges._replace(source=edges.target, target=edges.source)
        return Neighbours(edges, self.device), Neighbours(reverse, self.device)

    def edges(self) -> Edges:
        """From the caller's own form of the graph, which for a tensor takes no copy."""
        edges, weight = read_edges(self._graph, self.num_nodes), self.given._weight
        return edges._replace(weight=None if weight is None else weight.to(edges.source.device))

    def undirected_edges(self) -> Edges:
        return self.edges() if self.is_symmetric else read_edges(symmetrize(adjacency(self.given)))

    @cached_property
    def _undirected(self) -> Operator:
        both_ways = symmetrize(adjacency(self.given, loops=True))
        return prepare(both_ways, self_loops="none", degree=self.given.degree)
