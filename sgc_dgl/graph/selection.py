"""Choosing nodes, and the part of a graph that their rows of the result depend on."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import Matrix, Pattern

Nodes: TypeAlias = Tensor | np.ndarray | Sequence[int]
"""Node ids, or a bool or uint8 mask with one entry for each node."""


def node_ids(nodes: Nodes, num_nodes: int, name: str = "nodes") -> Tensor:
    """Return checked int64 ids. uint8 is a mask, because DGL saves bool masks as that."""
    try:
        chosen = nodes if isinstance(nodes, Tensor) else torch.from_numpy(np.array(nodes))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be integer node ids or a boolean mask, but is {nodes!r:.60}.") from error
    if chosen.ndim != 1:
        raise ValueError(f"{name} must be a vector of node ids or a mask, but has shape {tuple(chosen.shape)}.")
    if chosen.dtype in (torch.bool, torch.uint8):
        if len(chosen) != num_nodes:
            raise ValueError(
                f"{name} is a {chosen.dtype} mask of length {len(chosen)}, but the graph has {num_nodes} nodes. "
                "Give one entry for each node, or int64 ids."
            )
        return chosen.nonzero()[:, 0]
    if len(chosen) == 0:
        return chosen.new_empty(0, dtype=torch.int64)
    if chosen.is_floating_point() or chosen.is_complex():
        raise TypeError(f"{name} must be integer node ids or a boolean mask, but its dtype is {chosen.dtype}.")
    chosen = chosen.long()
    if chosen.is_cuda and torch.cuda.is_current_stream_capturing():
        return chosen  # A captured graph cannot read them. torch's indexing checks them on the card.
    lowest, highest = map(int, chosen.aminmax())
    for node in lowest, highest:
        if not 0 <= node < num_nodes:
            raise ValueError(f"{name} holds the id {node}, but the graph's ids go from 0 to {num_nodes - 1}.")
    if highest <= 1 and len(chosen) == num_nodes > 2:
        raise ValueError(
            f"{name} has a 0 or a 1 for each node, like a mask, but integers are node ids. Pass the mask {name} == 1."
        )
    return chosen


class Neighbourhood(NamedTuple):
    """Up to k hops of `matrix` on the features of `members` give the whole graph's result at `positions`."""

    matrix: Matrix
    members: Tensor
    positions: Tensor


def neighbourhood(matrix: Matrix, nodes: Tensor, k: int, max_entries: float) -> Neighbourhood | None:
    """Cut out the nodes within k hops upstream of `nodes`, or return None once that seems sure to pass `max_entries`.

    The scales stay those of the whole graph. The outermost nodes only send, so their rows are left empty.
    """
    pattern = matrix.pattern
    place = torch.full((pattern.size,), -1, dtype=torch.int32, device=nodes.device)
    rings, row_lengths, entries, columns = [nodes.unique()], [nodes.new_zeros(1)], [nodes[:0]], [pattern.indices[:0]]
    place[rings[0]] = 0
    for hop in range(k):
        starts = pattern.indptr[rings[-1]]
        lengths = pattern.indptr[rings[-1] + 1] - starts
        count = int(lengths.sum())
        if count * (1 if hop == k - 1 else 4) > max_entries:  # The next ring will be several times larger.
            return None
        max_entries -= count
        shifts = (starts + lengths - lengths.cumsum(0)).repeat_interleave(lengths, output_size=count)
        entries.append(shifts + torch.arange(count, device=nodes.device))
        columns.append(pattern.indices.index_select(0, entries[-1]))
        row_lengths.append(lengths)
        reached = torch.zeros_like(place, dtype=torch.bool).index_fill_(0, columns[-1].long(), True)
        rings.append((reached & (place < 0)).nonzero()[:, 0])
        if len(rings[-1]) == 0:
            break
        place[rings[-1]] = 0
    members = torch.cat(rings)
    place[members] = torch.arange(len(members), dtype=torch.int32, device=nodes.device)
    indptr = torch.cat([*row_lengths, torch.zeros_like(rings[-1])]).cumsum(0)
    values = None if matrix.values is None else matrix.values.index_select(0, torch.cat(entries))
    part = Pattern(indptr, place.index_select(0, torch.cat(columns)), single_use=True)
    return Neighbourhood(
        Matrix(part, values, matrix.row_scale[members], matrix.col_scale[members]), members, place[nodes]
    )
