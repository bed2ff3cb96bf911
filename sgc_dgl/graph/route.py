"""The matrices that k hops go through, when only some rows of the result are wanted."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix
from sgc_dgl.kernels.frontier import count_entries, cut_rows
from sgc_dgl.kernels.sizes import round_up

# Costs, in the time that one thread, or the GPU, takes to gather a number.
CUT_START = {"cpu": 1.5e6, "cuda": 4e8}  # to cut out one hop
CUT_ENTRY = {"cpu": 64, "cuda": 200}  # and for each of its entries


@dataclass
class Route:
    """The first hops go over the whole graph. Then `members` are picked out, and the last hops go down `chain`.

    Each matrix of the chain computes the rows that the next one reads, and those are the first of the rows that it read
    itself. DGL's blocks are such a chain, and so is the neighbourhood of some nodes.
    """

    whole: Matrix | None  # None where the chain makes all the hops
    members: Tensor | None = None  # None for all rows, in their order
    chain: tuple[Matrix, ...] = ()

    @property
    def inputs(self) -> Tensor | None:
        """The rows of the features that are read, or None for all."""
        return self.members if self.whole is None else None


def hop_cost(width: int) -> int:
    """The cost of one entry. A row narrower than a cache line takes nearly as long as one."""
    return 12 if width <= 8 else round_up(width, 16)


def route_to(matrix: Matrix, nodes: Tensor, k: int, width: int, reading: float, ceiling: float = math.inf) -> Route:
    """Walk back from `nodes`, and cut out each hop for as long as that is cheaper than making it on the whole graph.

    `width` is that of the hops. `reading` is the cost of reading all the features, which a complete chain saves too.
    `ceiling` is the cost of another way to the result, past which no cut is of use.
    """
    members = nodes
    chain: tuple[Matrix, ...] = ()
    if nodes.is_cuda and torch.cuda.is_current_stream_capturing():
        return Route(matrix, members)  # A neighbourhood's size would have to be read back.
    size, nnz = max(matrix.pattern.size, 1), matrix.pattern.nnz
    for hops_left in range(k, 0, -1):
        # A cut is credited with its share of the reading. Each later one has about the mean degree times its entries.
        credit = reading * min(1, size / max(nnz, 1)) ** (hops_left - 1)
        saved = nnz * hop_cost(width)
        if len(members) > entry_budget(min(saved + credit, ceiling / hops_left), width, nodes.device):
            return Route(matrix, members, chain)
        entries = count_entries(matrix.pattern, members)
        unread = size / (size + entries)  # About the share of the nodes that these entries miss.
        if entries > entry_budget(min(saved + credit * unread, ceiling / hops_left), width, nodes.device):
            return Route(matrix, members, chain)
        cut, members = _cut(matrix, members, entries)
        chain = cut, *chain
    return Route(None, members, chain)


def entry_budget(saved: float, width: int, device: torch.device) -> float:
    """The most entries that a hop can have for cutting it out, on one thread, to cost less than it saves."""
    kind = "cpu" if device.type == "cpu" else "cuda"
    threads = torch.get_num_threads() if kind == "cpu" else 1
    return (saved / threads - CUT_START[kind]) / (CUT_ENTRY[kind] + 2 * hop_cost(width))


def _cut(matrix: Matrix, rows: Tensor, entries: int) -> tuple[Matrix, Tensor]:
    """`rows` of the matrix, with the whole graph's scales, and the nodes that they read."""
    pattern, columns = cut_rows(matrix.pattern, rows, entries)
    values = None if matrix.values is None else matrix.values.index_select(0, matrix.pattern.entries_of(rows)[0])
    row_scale, col_scale = matrix.row_scale.index_select(0, rows), matrix.col_scale.index_select(0, columns)
    return Matrix(pattern, values, row_scale, col_scale), columns
