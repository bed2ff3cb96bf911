"""Hops of the known labels, in which no node sees its own.

A label that leaves a node comes back after two hops. A model that met it there in training would learn to copy it, and
be lost on unlabelled nodes. So the known nodes are dealt into folds, and each fold's rows are computed with that fold
hidden. The deal depends only on which nodes are known, so changing a node's label leaves its own row exactly as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.folds import Labels
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.graph import GraphViews

MAX_CODE_WIDTH = 64  # More classes share this many random columns.
DISTANT = 5  # The hops from which a third block is added.


@dataclass(frozen=True)
class LabelFeatures:
    """How labels are sent along the graph."""

    prior: Tensor  # (C, 1), the mean target
    code: Tensor  # (C, c)
    hops: int
    directed: bool
    n_folds: int
    prior_mass: float = 0.1  # Labels that reach a node count as none when they are far below this share of the usual.

    @classmethod
    def plan(cls, train: Labels, budget: SearchBudget, directed: bool, seed: int) -> "LabelFeatures":
        n_outputs = len(train.targets)
        code = torch.eye(n_outputs, dtype=torch.float32)
        if n_outputs > MAX_CODE_WIDTH:
            generator = torch.Generator().manual_seed(seed)
            code = torch.randn(n_outputs, MAX_CODE_WIDTH, dtype=torch.float32, generator=generator)
            code /= MAX_CODE_WIDTH**0.5
        hops = budget.label_hops if budget.label_hops >= DISTANT else min(budget.label_hops, 2)
        return cls(train.targets.mean(1, keepdim=True), code, hops, directed, budget.label_folds)

    @property
    def width(self) -> int:
        return self.code.shape[1] + 1

    def signal(self, shown: Labels, num_nodes: int) -> Tensor:
        """(N, width): each shown label's code beside a 1, and zeros for the other nodes."""
        device = shown.targets.device
        signal = shown.targets.new_zeros(num_nodes, self.width)
        signal[shown.nodes, :-1] = (shown.targets - self.prior.to(device)).T @ self.code.to(device)
        signal[shown.nodes, -1] = 1
        return signal

    def without_own_label(self, known: Labels, nodes: Tensor, rows_from: Callable[[Labels, Tensor], Tensor]) -> Tensor:
        """`rows_from(known, nodes)`, but with each known node's row computed while its fold is hidden."""
        rows = rows_from(known, nodes)
        folds = torch.as_tensor(np.random.RandomState(0).permutation(known.size) % self.n_folds, device=nodes.device)
        for fold in range(self.n_folds):
            is_hidden = folds == fold
            places = torch.isin(nodes, known.nodes[is_hidden]).nonzero()[:, 0]
            if len(places):
                rows[places] = rows_from(known.take(~is_hidden), nodes[places])
        return rows

    def rows(self, graph: GraphViews, known: Labels, nodes: Tensor) -> Tensor:
        """For each distance, the mean label that reaches `nodes` and how much does, in half precision."""
        return self.without_own_label(known, nodes, lambda shown, asked: self._rows(graph, shown, asked))

    def _rows(self, graph: GraphViews, shown: Labels, nodes: Tensor) -> Tensor:
        # Amounts are relative to the share of nodes that is shown, which differs between folds and between calls.
        signal = self.signal(shown, graph.num_nodes).mul_(graph.num_nodes / max(shown.size, 1))
        blocks = [
            self._block(direction.mean(signal)[nodes]) for direction in (graph.directions if self.directed else ())
        ]
        for hops in [1, 1, self.hops - 2][: self.hops]:
            signal = graph.neighbours.mean(signal, filters.ssgc(hops, alpha=0))
            blocks.append(self._block(signal[nodes]))
        return torch.cat(blocks, 1)

    def _block(self, arrived: Tensor) -> Tensor:
        mass = arrived[:, -1:]
        arrived[:, :-1] /= mass + self.prior_mass
        mass.log1p_()
        return arrived.half()
