"""`Y = (sum_i c[i] S^i X) W + b`, with the hop weights `c` of SGC or SSGC."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor, nn

from sgc_dgl import filters
from sgc_dgl.graph import IN, MISSING, EdgeWeight, Graph, check_normalization
from sgc_dgl.kernels import check_backend
from sgc_dgl.nn.cache import Cache
from sgc_dgl.nn.order import is_plain, projects_first
from sgc_dgl.propagation.autograd import Weights, is_learnt, keeps_own
from sgc_dgl.propagation.binding import Arguments, Feat, GraphOrBlocks, Selection, bind
from sgc_dgl.propagation.call import Call, Result, run_filter
from sgc_dgl.propagation.features import dense_rows
from sgc_dgl.propagation.guards import guarded
from sgc_dgl.propagation.projection import project, select_rows
from sgc_dgl.torch_internals import is_traced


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
        use_cache: bool = True,
    ) -> Result:
        """Map features of shape (N, ..., in_feats) to (N, ..., out_feats), or to some rows of that.

        The arguments are those of `propagate`. `use_cache=False` suspends `cached`, for features that are seen once.
        """
        given = Arguments(graph, feat, edge_weight, nodes, parent, self.self_loops, self.degree)
        caches = self.cached and use_cache
        return guarded(self._forward, given, caches, caches=caches)

    def linear(self, hidden: Tensor) -> Tensor:
        """What `self.fc` gives, sooner."""
        fc = self.fc
        return project(hidden, fc.weight, fc.bias) if is_plain(fc) else fc(hidden)

    def _forward(self, given: Arguments, caches: bool) -> Result:
        fc, weights = self.fc, self.hop_weights
        k = len(weights) - 1
        call = bind(given, k, keeps_own(weights))
        flows_back = _needs_grad(call, weights)
        caches = caches and not flows_back and call.blocks is None and not is_traced()
        if caches or self.norm is not None:
            return call.split(self.linear(self._normed(call, weights, caches)))
        route = call.route(k, min(call.feat.example.shape[-1], fc.out_features))
        if is_plain(fc) and (self.columns or projects_first(fc, call, route, k, flows_back)):
            projected = call.feat.read(route.inputs, self._project)
            return call.split(run_filter(route, projected, weights, fc.bias, self.backend))
        hidden = run_filter(route, call.feat.read(route.inputs, self._widen), weights, None, self.backend)
        return call.split(self.linear(hidden))

    def _normed(self, call: Call, weights: Weights, caches: bool) -> Tensor:
        """Propagate for all nodes, which the cache keeps and `norm` may mix, and only then pick the wanted rows."""
        compute = partial(call._replace(nodes=None).propagate, weights, self.backend, self._widen)
        if caches:
            settings = weights.tolist() if isinstance(weights, Tensor) else weights, self.backend
            hidden = self._cache.get(call.operator, call.feat, settings, compute)
        else:
            hidden = compute()
        if self.norm is not None:
            hidden = self.norm(hidden.clone() if caches else hidden)  # `norm` may work in place.
        return select_rows(hidden, call.nodes)

    def _project(self, feat: Tensor, rows: Tensor | None, node_type: str | None) -> Tensor:
        columns = self._columns_of(feat, node_type)
        return project(feat, self.fc.weight if columns is None else self.fc.weight[:, columns], None, rows)

    def _widen(self, feat: Tensor, rows: Tensor | None, node_type: str | None) -> Tensor:
        """Put a type's features in its own columns, with zeros in the others'."""
        columns, hidden = self._columns_of(feat, node_type), dense_rows(feat, rows, node_type)
        if columns is None:
            return hidden
        return nn.functional.pad(hidden, (columns.start, self.fc.in_features - columns.stop))

    def _columns_of(self, feat: Tensor, node_type: str | None) -> slice | None:
        if self.columns is None:
            return None
        if node_type not in self.columns:
            found = "a tensor" if node_type is None else f"given for {node_type!r}"
            raise ValueError(f"feat must be a dict with keys from in_feats, {list(self.columns)}, but is {found}.")
        columns = self.columns[node_type]
        if feat.shape[-1] != columns.stop - columns.start:
            expected = columns.stop - columns.start
            raise ValueError(f"feat[{node_type!r}] is {feat.shape[-1]} wide, but in_feats gives it {expected}.")
        return columns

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
        degree: `"in"`, `"out"` or `"both"`. See `prepare`.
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
        super().__init__(in_feats, out_feats, k, cached, bias, norm, self_loops, degree, backend)
        if allow_zero_in_degree:
            self.set_allow_zero_in_degree(True)

    @property
    def hop_weights(self) -> Weights:
        return filters.sgc(self.k)

    def set_allow_zero_in_degree(self, set_value: bool) -> None:
        """Switch `allow_zero_in_degree`, as on `dgl.nn.SGConv`.

        `HeteroGraphConv` calls this on all its modules, only to keep them from raising. That must not change the model.
        """
        if sys._getframe(1).f_globals.get("__name__", "").startswith("dgl."):
            return
        if set_value and self.self_loops == "always":
            raise ValueError("allow_zero_in_degree=True adds no self-loops, but self_loops is 'always'. Drop one.")
        if set_value or self.self_loops == "none":
            self.self_loops = "none" if set_value else MISSING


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


def _needs_grad(call: Call, weights: Weights) -> bool:
    """Whether a gradient must flow back through the hops, on whichever side of W they are."""
    if not torch.is_grad_enabled():
        return False
    return is_learnt(weights) or call.operator.needs_grad or any(map(is_learnt, call.feat.parts.values()))
