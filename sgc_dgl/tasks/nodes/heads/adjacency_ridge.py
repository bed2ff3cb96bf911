"""Ridge regression on the rows of the adjacency matrix, as in LINK (Zheleva and Getoor, WWW 2009).

The other heads see only means over a node's neighbours, and this one sees who they are. It is solved in each call, from
that call's graph and known labels, so it keeps no weight for any node and serves any graph.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.losses import SquaredError
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.solver import Design, fit_linear
from sgc_dgl.tasks.nodes.data import NodeData, Problem
from sgc_dgl.tasks.nodes.heads.base import LabelSpreadingHead

PENALTIES = (0.1, 0.5, 2.5)  # Relative to the mean squared length of a row.
MAX_OUTPUTS = 64


@dataclass(eq=False)
class AdjacencyRidge(LabelSpreadingHead):
    key: ClassVar[str] = "ridge on adjacency rows"
    penalty: float = 1.0
    steps: int = 20

    def applies(self, problem: Problem) -> bool:
        """The solution joins all known labels, however far apart, so a fixed k rules it out."""
        budget = problem.budget
        return budget.spreads_labels and not budget.has_fixed_hops and len(problem.train.targets) <= MAX_OUTPUTS

    def variants(self, problem: Problem) -> list["AdjacencyRidge"]:
        return [replace(self, penalty=penalty) for penalty in PENALTIES]

    def spread(self, data: NodeData, shown: Labels, nodes: Tensor) -> Tensor:
        hop, size = data.graph.neighbours.hop, data.graph.num_nodes  # The graph is undirected, so `hop` is symmetric.
        row_energy = 1 / float(data.graph.neighbours.degrees.mean().clamp_min(1))

        def backward(gradient: Tensor) -> Tensor:
            return hop(gradient.new_zeros(size, len(gradient)).index_copy_(0, shown.nodes, gradient.T)).T

        energy = torch.full((size,), row_energy / size, dtype=torch.float32, device=nodes.device)
        design = Design(lambda weight: hop(weight.T)[shown.nodes].T, backward, lambda: energy)
        l2 = self.penalty * row_energy / max(shown.size, 1)
        weight, bias = fit_linear(design, SquaredError(shown.targets), l2, tolerance=0, max_steps=self.steps)
        fitted = hop(weight.T)[nodes] + bias.T
        return fitted - 0.5 if shown.objective is Objective.MULTILABEL else fitted
