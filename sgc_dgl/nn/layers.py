"""`Y = (sum_i c[i] S^i X) W + b`, with the hop weights `c` of SGC or SSGC."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from sgc_dgl import filters
from sgc_dgl.graph import IN, MISSING, Graph, Nodes, Operator, check_normalization, node_ids
from sgc_dgl.kernels import check_backend
from sgc_dgl.nn.cache import Cache
from sgc_dgl.propagation.autograd import Weights
from sgc_dgl.propagation.functional import apply_filter, bind
from sgc_dgl.propagation.guards import entry_point
from sgc_dgl.propagation.projection import project

BACKWARD_START = 6e8  # A GPU moves this many numbers in the time it takes to start the hops from autograd's thread.


class FilterLayer(nn.Module):
    """A polynomial filter followed by a linear map. A subclass only says what its `hop_weights` are."""

    def __init__(
        self,
        in_feats: int,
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
        self.fc = nn.Linear(in_feats, out_feats, bias=bias)
        self._cache = Cache()
        FilterLayer.reset_parameters(self)

    @property
    def hop_weights(self) -> Weights:
        """The k + 1 weights `c`."""
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Draw the weights as `dgl.nn.SGConv` does: Xavier uniform, and a zero bias."""
        nn.init.xavier_uniform_(self.fc.weight)
        if self.fc.bias is not None:
            nn.init.zeros_(self.fc.bias)

    @entry_point
    def forward(
        self,
        graph: Graph,
        feat: Tensor,
        edge_weight: Tensor | None = None,
        *,
        nodes: Nodes | None = None,
        use_cache: bool = True,
    ) -> Tensor:
        """Map features of shape (N, ..., in_feats) to (N, ..., out_feats), or to the rows at `nodes`.

        The arguments are those of `propagate`. `use_cache=False` suspends `cached`, for features that are seen once.
        """
        operator, weights = bind(graph, feat, edge_weight, self.self_loops, self.degree), self.hop_weights
        flows_back = _needs_grad(operator, feat, weights)
        if self.cached and use_cache and not flows_back:
            settings = tuple(weights.tolist()) if isinstance(weights, Tensor) else weights, self.backend
            compute = partial(apply_filter, operator, feat, weights, None, self.backend)
            hidden = self._cache.get(operator, feat, settings, compute)
            hidden = hidden if self.norm is None else self.norm(hidden.clone())  # `norm` may work in place.
        elif self.norm is not None:
            hidden = self.norm(apply_filter(operator, feat, weights, None, self.backend))  # It may mix the rows.
        elif self._projects_first(operator, feat, flows_back):
            first = partial(project, weight=self.fc.weight)
            return apply_filter(operator, feat, weights, nodes, self.backend, first, self.fc.bias)
        else:
            return self.linear(apply_filter(operator, feat, weights, nodes, self.backend))
        if nodes is not None:
            hidden = hidden.index_select(0, node_ids(nodes, operator.num_nodes).to(hidden.device))
        return self.linear(hidden)

    def linear(self, hidden: Tensor) -> Tensor:
        """What `self.fc` gives, sooner."""
        return project(hidden, self.fc.weight, self.fc.bias) if _is_plain(self.fc) else self.fc(hidden)

    def _projects_first(self, operator: Operator, feat: Tensor, flows_back: bool) -> bool:
        """`S (X W) = (S X) W`, so take the side on which the hops move fewer numbers."""
        fc = self.fc
        if not _is_plain(fc):
            return False
        if flows_back or not (torch.is_grad_enabled() and fc.weight.requires_grad):
            return fc.out_features <= fc.in_features
        # Only W needs a gradient, so the hops run backwards too if they come after it, and not at all otherwise.
        saved = (fc.in_features - 2 * fc.out_features) * self.k * (operator.num_edges + operator.num_nodes)
        return saved >= (BACKWARD_START if feat.is_cuda and feat.layout == torch.strided else 0)

    def extra_repr(self) -> str:
        defaults = {"cached": False, "self_loops": MISSING, "degree": IN, "backend": "auto"}
        changed = [f"{name}={getattr(self, name)!r}" for name in defaults if getattr(self, name) != defaults[name]]
        return ", ".join([f"k={self.k}", *changed])


class SGCLayer(FilterLayer):
    """The layer of "Simplifying Graph Convolutional Networks" (Wu et al., ICML 2019). It replaces `dgl.nn.SGConv`.

        Y = S^k X W + b        S = D^-1/2 (A + I) D^-1/2

    Args:
        in_feats: The width of the input.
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
        in_feats: int,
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
        """Switch `allow_zero_in_degree`, as on `dgl.nn.SGConv`."""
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
        in_feats: int,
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
        return f"{super().extra_repr()}, alpha={self.alpha}" + ", learn_hop_weights=True" * (
            self.learnt_hop_weights is not None
        )


def _is_plain(fc: nn.Module) -> bool:
    """Hooks, pruning and adapters act when `fc` is called, so only a plain one may be taken apart."""
    return type(fc) is nn.Linear and not (fc._forward_pre_hooks or fc._forward_hooks or fc._backward_hooks)


def _needs_grad(operator: Operator, feat: Tensor, weights: Weights) -> bool:
    learnt = isinstance(weights, Tensor) and weights.requires_grad
    return torch.is_grad_enabled() and (feat.requires_grad or learnt or operator.needs_grad)
