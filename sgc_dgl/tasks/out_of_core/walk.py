"""Taking one panel through the hops `X, S X, S^2 X, ...` once, and adding each to the results that weigh it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels import choose_backend
from sgc_dgl.kernels.cpu import hops
from sgc_dgl.kernels.cpu.memory import empty
from sgc_dgl.kernels.cpu.panels import panel_lanes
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
                terms = self._terms(hop[:, :width], weight)
                if number == self.last_hops[result]:
                    yield result, _totals(terms, sums.pop(result, None))
                elif weight != 0:
                    if result not in sums:
                        sums[result] = _zeros(self.kept, width, hop.device)
                    for span, term in terms:
                        sums[result][span] += term

    def _terms(self, hop: Tensor, weight: float) -> Iterator[tuple[slice, Tensor]]:
        """The product is rounded apart from the sum. Fused, its bits could depend on the width of the panel."""
        for span in spans(self.kept, row_bytes=4 * hop.shape[1]):
            rows = hop[span] if self.rows is None else hop.index_select(0, torch.tensor(self.rows[span]).to(hop.device))
            yield span, rows * weight


def _totals(terms: Iterator[tuple[slice, Tensor]], earlier: Tensor | None) -> Iterator[np.ndarray]:
    for span, term in terms:
        yield (term if earlier is None else term.add_(earlier[span])).cpu().numpy()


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
