"""Propagation as a DGL transform."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sgc_dgl.graph import IN, MISSING
from sgc_dgl.propagation import propagate


@dataclass(frozen=True)
class Propagate:
    """A data set's `transform=` that writes propagated features into `ndata`.

    It returns a new graph that shares the structure and the other data. A data set applies its transform on every
    access, so changing the stored graph would propagate again each time.

    Args:
        hop_weights: Such as `filters.ssgc(16)`.
        in_name: The `ndata` field to read.
        out_name: The `ndata` field to write. It may be `in_name`.
        eweight_name: The `edata` field of the edge weights, if any.

    The other arguments are those of `propagate`.
    """

    hop_weights: Sequence[float]
    in_name: str = "feat"
    out_name: str = "propagated"
    eweight_name: str | None = None
    _: KW_ONLY
    self_loops: str = MISSING
    degree: str = IN
    backend: str = "auto"

    def __call__(self, graph: Any) -> Any:
        feat = _field(graph.ndata, "in_name", self.in_name)
        weight = None if self.eweight_name is None else _field(graph.edata, "eweight_name", self.eweight_name)
        result = graph.local_var()
        result.ndata[self.out_name] = propagate(
            graph, feat, self.hop_weights, weight, self_loops=self.self_loops, degree=self.degree, backend=self.backend
        )
        return result


def _field(data: Any, argument: str, name: str) -> Any:
    if name not in data:
        raise ValueError(f"{argument} is {name!r}, but the graph has only the fields {list(data)}.")
    return data[name]
