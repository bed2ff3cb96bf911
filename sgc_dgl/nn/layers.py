"""`Y = (sum_i c[i] S^i X) W + b`, with the hop weights `c` of SGC or SSGC."""

from collections.abc import Callable, Mapping
from itertools import accumulate

import torch
from torch import Tensor, nn

from sgc_dgl import filters
from sgc_dgl.graph import IN, MISSING, EdgeIds, EdgeWeight, Graph, check_normalization
from sgc_dgl.kernels import check_backend
from sgc_dgl.nn.cache import Cache
from sgc_dgl.nn.forward import Parts, forward, propagate
from sgc_dgl.propagation.autograd import Weights
from sgc_dgl.propagation.binding import Arguments, Feat, GraphOrBlocks, Selection
from sgc_dgl.propagation.call import Result


class FilterLayer(nn.Module):
    """A polynomial filter followed by a linear map. A subclass only says what its `hop_weights` are."""

    columns: dict[str, slice] | None = None  # Where each node type has a W of its own, its columns of `fc.weight`.

    def __init__(
        self,
        in_feats: int | Mapping[str, int],
        out_feats: int,
        k: int,
        cached: bool = False,
        bias: bool = True,
        norm: Callable[[Tensor], Tensor] | None = None,
        self_loops: str = MISSING,
        degree: str = IN,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        filters.check_hops(k)
        check_normalization(self_loops, degree)
        check_backend(backend)
        self.k, self.cached, self.norm = k, cached, norm
        self.self_loops, self.degree, self.backend = self_loops, degree, backend
        if isinstance(in_feats, Mapping):
            ends = accumulate(in_feats.values())
            self.columns = {key: slice(end - in_feats[key], end) for key, end in zip(in_feats, ends, strict=True)}
            in_feats = sum(in_feats.values())
        self.fc = nn.Linear(in_feats, out_feats, bias=bias)
        self._cache = Cache()
        FilterLayer.reset_parameters(self)

    @property
    def hop_weights(self) -> Weights:
        """The k + 1 weights `c`."""
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Draw the weights as `dgl.nn.SGConv` does: Xavier uniform, and a zero bias."""
        for columns in (self.columns or {"": slice(None)}).values():
            nn.init.xavier_uniform_(self.fc.weight[:, columns])
        if self.fc.bias is not None:
            nn.init.zeros_(self.fc.bias)

    def forward(
        self,
        graph: GraphOrBlocks,
        feat: Feat = None,  # type: ignore[assignment]  # So that `layer(data)` is told what to pass.
        edge_weight: EdgeWeight | None = None,
        *,
        nodes: Selection | None = None,
        parent: Graph | None = None,
        excluded: EdgeIds | None = None,
        use_cache: bool = True,
        dropout: float = 0.0,
    ) -> Result:
        """Map features of shape (N, ..., in_feats) to (N, ..., out_feats), or to some rows of that.

        The arguments are those of `propagate`. `use_cache=False` suspends `cached`, for features that are seen once.
        `dropout` is the probability with which this call zeroes each input feature. Only rows that are read pay for it.
        """
        given = Arguments(graph, feat, edge_weight, nodes, parent, excluded, self.self_loops, self.degree)
        cache = self._cache if self.cached and use_cache and not dropout else None
        return forward(given, self._parts(cache, dropout))

    def propagate(
        self,
        graph: GraphOrBlocks,
        feat: Feat,
        edge_weight: EdgeWeight | None = None,
        *,
        nodes: Selection | None = None,
        parent: Graph | None = None,
        excluded: EdgeIds | None = None,
    ) -> Result:
        """Apply the filter alone, with this layer's settings. The result is what `norm` and then `fc` would be given.

        The arguments are those of `sgc_dgl.propagate`. Where `in_feats` is a dict, each type fills its own columns.
        """
        given = Arguments(graph, feat, edge_weight, nodes, parent, excluded, self.self_loops, self.degree)
        return propagate(given, self._parts())

    def _parts(self, cache: Cache | None = None, dropout: float = 0.0) -> Parts:
        return Parts(self.hop_weights, self.fc, cache, self.norm, self.columns, self.backend, dropout)

    def extra_repr(self) -> str:
        defaults = {"cached": False, "self_loops": MISSING, "degree": IN, "backend": "auto"}
        changed = [f"{name}={getattr(self, name)!r}" for name in defaults if getattr(self, name) != defaults[name]]
        return ", ".join([f"k={self.k}", *changed])


class SGCLayer(FilterLayer):
    """The layer of "Simplifying Graph Convolutional Networks" (Wu et al., ICML 2019). It replaces `dgl.nn.SGConv`.

        Y = S^k X W + b        S = D^-1/2 (A + I) D^-1/2

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        out_feats: The width of the output.
        k: The number of hops.
        cached: Keep the propagated features for as long as the graph, the features and the weights stay the same.
        bias: Whether to learn `b`.
        norm: Applied to the propagated features, before the linear map.
        allow_zero_in_degree: Take the graph as it is. The same as `self_loops="none"`.
        self_loops: `"missing"`, `"always"` or `"none"`. See `prepare`.
        degree: `"in"`, `"out"`, `"both"` or `"mean"`. See `prepare`.
        backend: `"auto"`, `"numba"`, `"triton"`, `"torch"` or `"dgl"`.
    """

    def __init__(
        self,
        in_feats: int | Mapping[str, int],
        out_feats: int,
        k: int = 1,
        cached: bool = False,
        bias: bool = True,
        norm: Callable[[Tensor], Tensor] | None = None,
        allow_zero_in_degree: bool = False,
        *,
        self_loops: str = MISSING,
        degree: str = IN,
        backend: str = "auto",
    ) -> None:
        if allow_zero_in_degree and self_loops == "always":
            raise ValueError("allow_zero_in_degree=True adds no self-loops, but self_loops is 'always'. Drop one.")
        self_loops = "none" if allow_zero_in_degree and self_loops == "missing" else self_loops
        super().__init__(in_feats, out_feats, k, cached, bias, norm, self_loops, degree, backend)

    @property
    def hop_weights(self) -> Weights:
        return filters.sgc(self.k)

    def set_allow_zero_in_degree(self, set_value: bool) -> None:
        """Do nothing. On `dgl.nn.SGConv` this silences an error that is never raised here, and changes no result."""


class SSGCLayer(FilterLayer):
    """The layer of "Simple Spectral Graph Convolution" (Zhu and Koniusz, ICLR 2021).

        Y = (alpha X + (1 - alpha)/k * sum_{i=1..k} S^i X) W + b

    Args:
        alpha: The share of a node's own features, from 0 to 1.
        learn_hop_weights: Learn the k + 1 hop weights, starting from the formula's.

    The other arguments are those of `SGCLayer`.
    """

    def __init__(
        self,
        in_feats: int | Mapping[str, int],
        out_feats: int,
        k: int = 16,
        alpha: float = 0.05,
        cached: bool = False,
        bias: bool = True,
        norm: Callable[[Tensor], Tensor] | None = None,
        *,
        learn_hop_weights: bool = False,
        self_loops: str = MISSING,
        degree: str = IN,
        backend: str = "auto",
    ) -> None:
        super().__init__(in_feats, out_feats, k, cached, bias, norm, self_loops, degree, backend)
        self.alpha = alpha
        initial = filters.ssgc(k, alpha)
        self.learnt_hop_weights = nn.Parameter(torch.tensor(initial)) if learn_hop_weights else None

    @property
    def hop_weights(self) -> Weights:
        return filters.ssgc(self.k, self.alpha) if self.learnt_hop_weights is None else self.learnt_hop_weights

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.learnt_hop_weights is not None:
            with torch.no_grad():
                self.learnt_hop_weights.copy_(self.learnt_hop_weights.new_tensor(filters.ssgc(self.k, self.alpha)))

    def extra_repr(self) -> str:
        shown = f"{super().extra_repr()}, alpha={self.alpha}"
        return shown if self.learnt_hop_weights is None else f"{shown}, learn_hop_weights=True"
