"""Cutting some rows out of a pattern, with the nodes that they read."""

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.entries import look_up, mark, take_rows
from sgc_dgl.kernels.cpu.memory import as_array, quick
from sgc_dgl.kernels.matrix import Pattern


def count_entries(pattern: Pattern, rows: Tensor) -> int:
    """How many entries `rows` have."""
    offsets, chosen = quick(pattern.indptr), quick(rows)
    return int((offsets[chosen + 1] - offsets[chosen]).sum())


def cut_rows(pattern: Pattern, rows: Tensor, entries: int) -> tuple[Pattern, Tensor]:
    """Return `rows` of a square pattern, which have that many `entries`, and the nodes that its columns stand for.

    Those are `rows`, repeats included, and then the others in order, so that their features are read in one sweep.
    """
    if not rows.is_cpu:
        return cut_rows_by_tensors(pattern, rows)
    chosen, columns, is_new = as_array(rows), np.empty(entries, np.int32), np.zeros(pattern.size, bool)
    indptr = take_rows(as_array(pattern.indptr), as_array(pattern.indices), chosen, columns)
    mark(columns, is_new)
    is_new[chosen] = False
    nodes, places = np.concatenate([chosen, is_new.nonzero()[0]]), np.empty(pattern.size, np.int32)
    places[nodes] = np.arange(len(nodes), dtype=np.int32)
    look_up(columns, places)
    part = Pattern(torch.from_numpy(indptr), torch.from_numpy(columns), single_use=True, width=len(nodes))
    return part, torch.from_numpy(nodes)


def cut_rows_by_tensors(pattern: Pattern, rows: Tensor) -> tuple[Pattern, Tensor]:
    """`cut_rows` on a GPU."""
    entries, lengths = pattern.entries_of(rows)
    columns = pattern.indices[entries].long()
    is_new = torch.zeros(pattern.size, dtype=torch.bool, device=rows.device)
    is_new.index_fill_(0, columns, True).index_fill_(0, rows, False)
    nodes = torch.cat([rows, is_new.nonzero()[:, 0]])
    numbers = torch.arange(len(nodes), dtype=torch.int32, device=rows.device)
    places = numbers.new_zeros(pattern.size).scatter_reduce_(0, nodes, numbers, "amax")  # The last of any repeats.
    indptr = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    return Pattern(indptr, places[columns], single_use=True, width=len(nodes)), nodes
