"""Hops of the known labels, in which no node sees its own.

A label that leaves a node comes back after two hops. A model that met it there in training would learn to copy it, and
be lost on unlabelled nodes. So the known nodes are dealt into folds, and each fold's rows are computed with that fold
hidden. The deal depends only on which nodes are known, so changing a node's label leaves its own row exactly as it was.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes.links import Links

FOLDS, FOLDS_IF_LARGE = 10, 4
DISTANT_HOPS = 5
MAX_CODE_WIDTH = 64  # More classes share this many random columns.
PRIOR_MASS = 0.1  # Labels reaching a node count as none when they are far below this share of the usual amount.


def without_own_label(
    known: Labelled, nodes: Tensor, n_folds: int, rows_from: Callable[[Labelled, Tensor], Tensor]
) -> Tensor:
    """`rows_from(known, nodes)`, but with each known node's row computed while its fold is hidden."""
    rows = rows_from(known, nodes)
    folds = torch.as_tensor(np.random.RandomState(0).permutation(known.size) % n_folds, device=nodes.device)
    for fold in range(n_folds):
        is_hidden = folds == fold
        places = torch.isin(nodes, known.nodes[is_hidden]).nonzero()[:, 0]
        if len(places):
            rows[places] = rows_from(known.take(~is_hidden), nodes[places])
    return rows


class LabelHops(NamedTuple):
    """How labels are sent along the graph."""

    prior: Tensor  # (C, 1), the mean target
    code: Tensor  # (C, c)
    reach: int
    directed: bool
    n_folds: int

    @classmethod
    def plan(cls, train: Labelled, reach: int, directed: bool, is_large: bool, seed: int) -> "LabelHops":
        n_outputs = len(train.targets)
        if n_outputs <= MAX_CODE_WIDTH:
            code = torch.eye(n_outputs, dtype=torch.float32)
        else:
            generator = torch.Generator().manual_seed(seed)
            code = (
                torch.randn(n_outputs, MAX_CODE_WIDTH, dtype=torch.float32, generator=generator) / MAX_CODE_WIDTH**0.5
            )
        prior = train.targets.mean(1, keepdim=True)
        if is_large:
            return cls(prior, code, min(reach, 2), directed, FOLDS_IF_LARGE)
        return cls(prior, code, reach, directed, FOLDS)

    @property
    def width(self) -> int:
        return self.code.shape[1] + 1

    def signal(self, shown: Labelled, num_nodes: int) -> Tensor:
        """(N, width): each shown label's code beside a 1, and zeros for the other nodes."""
        device = shown.targets.device
        signal = shown.targets.new_zeros(num_nodes, self.width)
        signal[shown.nodes, :-1] = (shown.targets - self.prior.to(device)).T @ self.code.to(device)
        signal[shown.nodes, -1] = 1
        return signal

    def rows(self, known: Labelled, links: Links, nodes: Tensor) -> Tensor:
        """For each distance, the mean label that reaches `nodes` and how much does, in half precision."""
        return without_own_label(known, nodes, self.n_folds, lambda shown, asked: self._rows(shown, links, asked))

    def _rows(self, shown: Labelled, links: Links, nodes: Tensor) -> Tensor:
        # Amounts are relative to the share of nodes that is shown, which differs between folds and between calls.
        signal = self.signal(shown, links.num_nodes).mul_(links.num_nodes / max(shown.size, 1))
        blocks = [_block(direction.mean(signal)[nodes]) for direction in (links.directions if self.directed else ())]
        steps = [filters.sgc(1), filters.sgc(1), filters.ssgc(DISTANT_HOPS - 2, alpha=0)]
        for hop_weights in steps[: 3 if self.reach >= DISTANT_HOPS else min(self.reach, 2)]:
            signal = links.neighbours.mean(signal, hop_weights)
            blocks.append(_block(signal[nodes]))
        return torch.cat(blocks, 1)


def _block(arrived: Tensor) -> Tensor:
    mass = arrived[:, -1:]
    arrived[:, :-1] /= mass + PRIOR_MASS
    mass.log1p_()
    return arrived.half()
