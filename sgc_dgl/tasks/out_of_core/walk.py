"""Taking one panel through the hops `X, S X, S^2 X, ...` once, and adding each to the results that weigh it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import choose_backend
from sgc_dgl.kernels.cpu import hops
from sgc_dgl.kernels.cpu.memory import empty
from sgc_dgl.kernels.cpu.panels import panel_lanes
from sgc_dgl.kernels.cpu.team import LEADER, Team, fork, share
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.threads import threads
from sgc_dgl.propagation.autograd import ONE_HOP
from sgc_dgl.tasks.out_of_core.operator import COLUMNS, StoredOperator
from sgc_dgl.tasks.out_of_core.panels import Parts
from sgc_dgl.tasks.out_of_core.sources import spans


class Walk:
    """`weights` has a row for each result, and a column for each hop. `rows` are those to keep, or None for all."""

    def __init__(self, weights: np.ndarray, nodes: int, rows: np.ndarray | None) -> None:
        self.weights, self.nodes, self.rows = weights, nodes, rows
        self.kept = nodes if rows is None else len(rows)
        used = [np.flatnonzero(row).tolist() or [0] for row in weights]
        self.last_hops = [hops_used[-1] for hops_used in used]
        self.num_hops = max(self.last_hops)
        # A result has a sum in memory from its first hop to its last. A single hop is written as it is.
        self.num_sums = sum(len(hops_used) > 1 for hops_used in used)

    @property
    def column_bytes(self) -> int:
        """The memory for each column of a panel: a hop, the next one, and the sums."""
        return 4 * (self.nodes * min(self.num_hops + 1, 2) + self.kept * self.num_sums)

    def results(self, operator: StoredOperator, panel: Parts, width: int) -> Iterator[tuple[int, Iterator[np.ndarray]]]:
        """Yield each result's number and its rows, a chunk at a time. Read all of one before asking for the next."""
        hop, spare = (_zeros(self.nodes, panel_lanes(width, 4), operator.device) for _ in range(2))
        for span, part in panel:
            hop[span, :width] = torch.from_numpy(part)
        sums: dict[int, Tensor] = {}
        for number, weights in enumerate(self.weights.T[: self.num_hops + 1]):
            if number:
                _multiply(operator, hop, out=spare)
                hop, spare = spare, hop
            for result, weight in enumerate(weights.tolist()):
                is_last = number == self.last_hops[result]
                if weight != 0 and (result in sums or not is_last):
                    if result not in sums:
                        sums[result] = _zeros(self.kept, hop.shape[1], hop.device)
                    for span, rows in self._kept_rows(hop):
                        _add(sums[result][span], rows, weight)
                if is_last and result in sums:
                    yield result, _as_arrays(_chunks(sums.pop(result)), width)
                elif is_last:
                    yield result, _as_arrays((rows * weight for _, rows in self._kept_rows(hop)), width)

    def _kept_rows(self, hop: Tensor) -> Iterator[tuple[slice, Tensor]]:
        for span in spans(self.kept, row_bytes=hop[0].nbytes):
            yield span, hop[span] if self.rows is None else hop[torch.tensor(self.rows[span]).to(hop.device)]


def _chunks(total: Tensor) -> Iterator[Tensor]:
    return (total[span] for span in spans(len(total), row_bytes=4 * total.shape[1]))


def _as_arrays(parts: Iterable[Tensor], width: int) -> Iterator[np.ndarray]:
    return (part[:, :width].contiguous().cpu().numpy() for part in parts)


def _add(total: Tensor, rows: Tensor, weight: float) -> None:
    """`total += weight * rows`. On the CPU, torch may round the last few numbers of a tensor unlike the others."""
    if not total.is_cpu:
        total.add_(rows, alpha=weight)
        return
    with threads(math.inf) as team:
        _add_on_cpu(team, total.numpy().ravel(), rows.numpy().ravel(), np.float32(weight))


@kernel
def _add_on_cpu(team: Team, total: np.ndarray, rows: np.ndarray, weight: float) -> None:
    if team.thread == LEADER:
        return fork(team, total, rows, weight)
    start, stop = share(team, len(total))
    for at in range(np.uint64(start), np.uint64(stop)):
        total[at] += weight * rows[at]


def _zeros(rows: int, width: int, device: torch.device) -> Tensor:
    if device.type != "cpu":
        return torch.zeros(rows, width, dtype=torch.float32, device=device)
    return torch.from_numpy(empty((rows, width), np.dtype(np.float32), np.zeros))


def _multiply(operator: StoredOperator, hop: Tensor, out: Tensor) -> None:
    """`out = S hop`. This uses up `hop`."""
    for span in spans(len(hop), row_bytes=4):
        hop[span] *= operator.scales(COLUMNS, span)[:, None]
    first = 0
    for block in operator.blocks():
        rows = out[first : first + block.pattern.size]
        if hop.is_cpu:
            hops.gather(block, hop, rows)
        else:
            rows.copy_(choose_backend("auto", hop.device).polynomial(block, hop, ONE_HOP, None))
        first += block.pattern.size
