"""Dealing a matrix's rows out to the GPU as runs of entries.

A thread sums one run in order, so the bits never vary. A long row is cut into several runs, each of which writes a
partial sum. Those are summed by a further round of runs, which may be cut again: a million entries take three rounds.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl.kernels.matrix import Pattern

RUN = 128  # The entries in a run, once some row is over twice as long.


class Round(NamedTuple):
    """The runs of one launch, longest first, so that those that share a warp end together."""

    starts: Tensor
    lengths: Tensor
    targets: Tensor  # The row that a run finishes, or `-1 - i` if it writes partial sum i.
    indices: Tensor  # What an entry reads: a node in the first round, and a partial sum after it.


class Schedule(NamedTuple):
    rounds: list[Round]
    partial_sums: int


def plan(pattern: Pattern) -> Schedule:
    """Cut the rows of `pattern` into rounds of runs."""
    rounds, used, indices = [], 0, pattern.indices
    starts, lengths = pattern.indptr[:-1], pattern.indptr.diff()
    rows = torch.arange(pattern.size, device=pattern.device)
    while int(lengths.max()) > 2 * RUN:
        counts = (lengths + RUN - 1).div(RUN, rounding_mode="floor").clamp(min=1)
        owner, cut = torch.repeat_interleave(counts), counts > 1
        offsets = (torch.arange(len(owner), device=rows.device) - (counts.cumsum(0) - counts)[owner]) * RUN
        targets = torch.where(cut[owner], -used - cut[owner].cumsum(0), rows[owner])
        rounds.append(_round(starts[owner] + offsets, (lengths[owner] - offsets).clamp(max=RUN), targets, indices))
        rows, lengths = rows[cut], counts[cut]
        starts = used + lengths.cumsum(0) - lengths
        used += int(lengths.sum())
        indices = torch.arange(used, dtype=torch.int32, device=rows.device)
    return Schedule([*rounds, _round(starts, lengths, rows, indices)], used)


def regroup(pattern: Pattern, schedule: Schedule, groups: Tensor) -> Schedule:
    """Run the rows of each group one after another, still longest first within it."""
    first, *later = schedule.rounds
    rows = torch.searchsorted(pattern.indptr[:-1], first.starts, right=True) - 1
    return schedule._replace(rounds=[_sorted(first, groups[rows]), *later])


def _round(starts: Tensor, lengths: Tensor, targets: Tensor, indices: Tensor) -> Round:
    return _sorted(Round(starts, lengths.int(), targets.int(), indices), -lengths)


def _sorted(runs: Round, keys: Tensor) -> Round:
    order = keys.argsort(stable=True)
    return Round(runs.starts[order], runs.lengths[order], runs.targets[order], runs.indices)
