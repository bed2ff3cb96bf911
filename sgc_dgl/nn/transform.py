"""Propagation as a DGL transform."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from sgc_dgl.graph import IN, MISSING
from sgc_dgl.propagation import propagate

if TYPE_CHECKING:
    from dgl import DGLGraph


@dataclass(frozen=True)
class Propagate:
    """A DGL transform that writes propagated features into `ndata`, for a data set's `transform=`.

    Called on a `DGLGraph`, it returns a new one that shares the structure and the other data. A data set applies its
    transform on every access, so changing the stored graph would propagate again each time.

    Args:
        hop_weights: The weights of hops 0 to k, such as `filters.ssgc(16)`.
        in_name: The `ndata` field to read, of shape (N, ..., F).
        out_name: The `ndata` field to write, of the same shape. It may be `in_name`.
        eweight_name: The `edata` field of the edge weights, if any.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Examples:
        >>> from sgc_dgl import Propagate, filters
        >>> import dgl, torch
        >>> graph = dgl.rand_graph(10, 30)
        >>> graph.ndata["feat"] = torch.randn(10, 8)
        >>> Propagate(filters.sgc(2))(graph).ndata["propagated"].shape
        torch.Size([10, 8])
    """

    hop_weights: Sequence[float]
    in_name: str = "feat"
    out_name: str = "propagated"
    eweight_name: str | None = None
    _: KW_ONLY
    self_loops: str = MISSING
    degree: str = IN
    backend: str = "auto"

    def __call__(self, graph: "DGLGraph") -> "DGLGraph":
        feat = _field(graph.ndata, "in_name", self.in_name)
        weight = None if self.eweight_name is None else _field(graph.edata, "eweight_name", self.eweight_name)
        result = graph.local_var()
        result.ndata[self.out_name] = propagate(
            graph, feat, self.hop_weights, weight, self_loops=self.self_loops, degree=self.degree, backend=self.backend
        )
        return result


def _field(data: Any, argument: str, name: str) -> Any:
    """A tensor, or on a heterograph a dict of the types that have the field."""
    found = data.get(name)
    if found is None or (isinstance(found, dict) and not found):
        fields = "" if isinstance(found, dict) else f", only {list(data)}"
        raise ValueError(f"{argument} is {name!r}, but the graph has no such field{fields}.")
    return found
