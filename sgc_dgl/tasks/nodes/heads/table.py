"""Hops side by side. One smoothed sum cannot tell a node from its neighbours, and a table with a block for each can.

own      the node's projected features        spread   their deviation among the neighbours
near     their mean among the neighbours      sum      their sum there
far      the mean of that, two hops away      in, out  their mean over each direction of the edges
distant  the mean over hops 3 to 8

After the blocks come some columns on the shape of the graph around the node. The table is kept in half precision.
That halves its memory, and rounds away differences that come only from the order of a sum, which a tree could split on.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.projection import Projection
from sgc_dgl.tasks.nodes.links import Links, columns_at_once

HOPPED_DIRECTIONS = 32  # Of a reduction, only the leading directions are in the table.
HOPPED_DIRECTIONS_IF_LARGE = 128  # There the table is all that the non-linear heads see.
NARROW = 64  # columns, up to which sums and spreads are added
DISTANT_HOPS = 8


class HopTable(NamedTuple):
    projection: Projection
    width: int  # of a block
    blocks: list[str]

    @classmethod
    def plan(cls, projection: Projection, reach: int, directed: bool, is_large: bool) -> "HopTable":
        """Choose the blocks that look no further than `reach` hops."""
        directions = HOPPED_DIRECTIONS_IF_LARGE if is_large else HOPPED_DIRECTIONS
        width = min(projection.width, len(projection.kept) + 1 + directions)
        is_narrow = projection.width <= NARROW
        wanted = {
            "own": True,
            "near": reach >= 1,
            "far": reach >= 2,
            "distant": reach >= DISTANT_HOPS and not is_large,
            "spread": reach >= 1 and is_narrow,
            "sum": reach >= 1 and is_narrow,
            "in": reach >= 1 and directed,
            "out": reach >= 1 and directed,
        }
        return cls(projection, width, [name for name, is_wanted in wanted.items() if is_wanted])

    @property
    def uses_graph(self) -> bool:
        return "near" in self.blocks

    @property
    def directed(self) -> bool:
        return "in" in self.blocks

    def rows(self, inputs: Inputs, nodes: Tensor | slice) -> Tensor:
        """The table's rows for `nodes`, in half precision."""
        projected = self.projection.apply(inputs)
        if not self.uses_graph:
            return projected[nodes, : self.width].half()
        shape = shape_columns(inputs.links, self.directed)[nodes]
        n_hop_columns = len(self.blocks) * self.width
        table = shape.new_empty(len(shape), n_hop_columns + shape.shape[1] + 2, dtype=torch.float16)
        hops = table[:, :n_hop_columns].unflatten(1, (len(self.blocks), self.width))

        step = columns_at_once(len(projected))
        for start in range(0, self.width, step):
            columns = slice(start, min(start + step, self.width))
            self._fill(hops[:, :, columns], projected[:, columns].contiguous(), inputs.links, nodes)
        table[:, n_hop_columns:-2] = shape
        for part_of_table, part_of_hops in zip(table.split(2**16), hops.split(2**16), strict=True):
            part_of_table[:, -2:] = _likeness(part_of_hops[:, 0].float(), part_of_hops[:, 1].float())
        return table

    def shape_part(self, rows: Tensor) -> Tensor:
        """The columns on the graph's shape, with each block's number of entries where there is one.

        Where these few decide, a model of them alone finds what the many other columns would drown.
        """
        n_hop_columns = len(self.blocks) * self.width
        if self.projection.reduction is None:
            return rows[:, n_hop_columns:]
        entries = rows[:, len(self.projection.kept) : n_hop_columns : self.width]
        return torch.cat([entries, rows[:, n_hop_columns:]], 1)

    def trace_back(self, importances: Tensor) -> Tensor:
        """From the importances of the table's first columns to the (F,) features'."""
        n_blocks = min(len(self.blocks), len(importances) // self.width)
        return self.projection.trace_back(importances[: n_blocks * self.width].view(n_blocks, -1).sum(0))

    def _fill(self, out: Tensor, own: Tensor, links: Links, nodes: Tensor | slice) -> None:
        """Write each block of the (N, c) columns `own` to the (n, blocks, c) `out`."""
        neighbours = links.neighbours
        near = neighbours.mean(own)
        far = cache(lambda: neighbours.mean(near))
        formulas: dict[str, Callable[[], Tensor]] = {
            "own": lambda: own,
            "near": lambda: near,
            "far": far,
            "distant": lambda: neighbours.mean(far(), filters.ssgc(DISTANT_HOPS - 2, alpha=0)),
            "spread": lambda: neighbours.spread(own, near),
            "sum": lambda: (near * neighbours.degrees).asinh_(),
            "in": lambda: links.directions[0].mean(own),
            "out": lambda: links.directions[1].mean(own),
        }
        for place, name in enumerate(self.blocks):
            out[:, place] = formulas[name]()[nodes]


def shape_columns(links: Links, directed: bool) -> Tensor:
    """(N, c) logarithms of how well linked each node is, and its neighbours, and theirs."""
    neighbours = links.neighbours
    degree = neighbours.degrees.log1p()
    near = neighbours.mean(degree)
    # Means of powers of the degree lean towards the least and the best linked neighbour.
    powers = degree.new_tensor([-4.0, -1.0, 1.0, 4.0])
    power_means = neighbours.mean((degree.clamp(max=20) * powers).exp()).clamp_min(1e-36).log() / powers
    power_means *= neighbours.degrees > 0
    columns = [degree, near, power_means, neighbours.spread(degree, near)]
    columns.append(neighbours.mean(torch.cat([near, power_means[:, 1:3]], 1)))
    if directed:
        degrees = torch.cat([direction.degrees for direction in links.directions], 1).log1p()
        columns += [degrees, *(direction.mean(degrees) for direction in links.directions)]
    return torch.cat(columns, 1)


def _likeness(own: Tensor, near: Tensor) -> Tensor:
    """How like its neighbours a node is, and how much they agree among themselves."""
    return torch.stack([torch.cosine_similarity(own, near), near.square().mean(1).sqrt()], 1)
