"""Concatenated hops (SIGN). One smoothed sum cannot tell a node from its neighbours, but a block for each can.

own      the node's projected features        spread   their deviation among the neighbours
near     their mean among the neighbours      sum      their sum there
far      the mean of that, two hops away      in, out  their mean over each direction of the edges
distant  the mean over hops 3 to `hops`

After the blocks come some columns on the graph's structure around the node. The table is kept in half precision. That
halves its memory, and rounds away differences that come only from the order of a sum, which a tree could split on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.features.projection import Projection
from sgc_dgl.tasks.nodes.graph import GraphViews, columns_at_once

NARROW = 64  # The columns up to which sums and spreads are added.
DISTANT = 8  # The hops from which the distant block is added.


@dataclass(frozen=True)
class HopFeatures:
    """Which blocks the table has."""

    projection: Projection
    width: int  # of a block
    blocks: list[str]
    hops: int

    @classmethod
    def plan(cls, projection: Projection, budget: SearchBudget, directed: bool) -> "HopFeatures":
        hops, is_narrow = budget.feature_hops, projection.width <= NARROW
        wanted = {
            "own": True,
            "near": hops >= 1,
            "far": hops >= 2,
            "distant": hops >= DISTANT,
            "spread": hops >= 1 and is_narrow,
            "sum": hops >= 1 and is_narrow,
            "in": hops >= 1 and directed,
            "out": hops >= 1 and directed,
        }
        width = min(projection.width, len(projection.kept) + 1 + budget.hopped_components)
        return cls(projection, width, [name for name, is_wanted in wanted.items() if is_wanted], hops)

    @property
    def directed(self) -> bool:
        return "in" in self.blocks

    def rows(self, graph: GraphViews, projected: Tensor, nodes: Tensor | slice) -> Tensor:
        """The table's rows for `nodes`, from the projected features of all."""
        if not self.hops:
            return projected[nodes, : self.width].half()
        structure = graph.memo(structure_columns, self.directed)[nodes]
        n_hop_columns = len(self.blocks) * self.width
        table = structure.new_empty(len(structure), n_hop_columns + structure.shape[1] + 2, dtype=torch.float16)
        hops = table[:, :n_hop_columns].unflatten(1, (len(self.blocks), self.width))

        step = columns_at_once(len(projected))
        for start in range(0, self.width, step):
            columns = slice(start, min(start + step, self.width))
            self._fill(hops[:, :, columns], projected[:, columns].contiguous(), graph, nodes)
        table[:, n_hop_columns:-2] = structure
        for part_of_table, part_of_hops in zip(table.split(2**16), hops.split(2**16), strict=True):
            part_of_table[:, -2:] = _likeness(part_of_hops[:, 0].float(), part_of_hops[:, 1].float())
        return table

    def structure_part(self, rows: Tensor) -> Tensor:
        """The columns on the graph's structure, with each block's number of entries where there is one.

        Where these few decide, a model of them alone finds what the many other columns would drown.
        """
        n_hop_columns = len(self.blocks) * self.width
        if self.projection.reduction is None:
            return rows[:, n_hop_columns:]
        entries = rows[:, len(self.projection.kept) : n_hop_columns : self.width]
        return torch.cat([entries, rows[:, n_hop_columns:]], 1)

    def _fill(self, out: Tensor, own: Tensor, graph: GraphViews, nodes: Tensor | slice) -> None:
        """Write each block of the (N, c) columns `own` to the (n, blocks, c) `out`."""
        neighbours = graph.neighbours
        near = neighbours.mean(own)
        far = cache(lambda: neighbours.mean(near))
        formulas: dict[str, Callable[[], Tensor]] = {
            "own": lambda: own,
            "near": lambda: near,
            "far": far,
            "distant": lambda: neighbours.mean(far(), filters.ssgc(self.hops - 2, alpha=0)),
            "spread": lambda: neighbours.deviation(own, near),
            "sum": lambda: (near * neighbours.degrees).asinh_(),
            "in": lambda: graph.directions[0].mean(own),
            "out": lambda: graph.directions[1].mean(own),
        }
        for place, name in enumerate(self.blocks):
            out[:, place] = formulas[name]()[nodes]


def structure_columns(graph: GraphViews, directed: bool) -> Tensor:
    """(N, c) logarithms of how well linked each node is, and its neighbours, and theirs."""
    neighbours = graph.neighbours
    degree = neighbours.degrees.log1p()
    near = neighbours.mean(degree)
    # Means of powers of the degree lean towards the least and the best linked neighbour.
    powers = degree.new_tensor([-4.0, -1.0, 1.0, 4.0])
    power_means = neighbours.mean((degree.clamp(max=20) * powers).exp()).clamp_min(1e-36).log() / powers
    power_means *= neighbours.degrees > 0
    columns = [degree, near, power_means, neighbours.deviation(degree, near)]
    columns.append(neighbours.mean(torch.cat([near, power_means[:, 1:3]], 1)))
    if directed:
        degrees = torch.cat([direction.degrees for direction in graph.directions], 1).log1p()
        columns += [degrees, *(direction.mean(degrees) for direction in graph.directions)]
    return torch.cat(columns, 1)


def _likeness(own: Tensor, near: Tensor) -> Tensor:
    """How like its neighbours a node is, and how much they agree among themselves."""
    return torch.stack([torch.cosine_similarity(own, near), near.square().mean(1).sqrt()], 1)
