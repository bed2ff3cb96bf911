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
    r"""A polynomial filter followed by a linear map. A subclass only defines `hop_weights`, the numbers c.

    $$Y = \sum_{i=0}^{k} c_i S^i X W + b \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    `layer(graph, feat)` maps features of shape (N, ..., in_feats) to (N, ..., out_feats).

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        out_feats: The width of the output.
        k: The number of hops, from 0 to 100,000.
        cached: Whether to keep the propagated features, where that is faster. They are never stale.
        bias: Whether to learn b.
        norm: A function that is applied to the propagated features of all nodes, before the linear map.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Attributes:
        fc: The `torch.nn.Linear` that holds W and b. If it has hooks, or was pruned or replaced, the layer propagates
            first and then calls it.
        columns: Where `in_feats` is a dict, each node type's slice of the columns of `fc.weight`.

    Examples:
        >>> import torch
        >>> from sgc_dgl import FilterLayer, filters
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> class APPNPLayer(FilterLayer):
        ...     @property
        ...     def hop_weights(self):
        ...         return filters.appnp(self.k)
        >>> APPNPLayer(8, 2, k=10)(edges, feat).shape
        torch.Size([3, 2])
    """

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
        """Apply the filter and the linear map, in the order that costs less.

        Args:
            graph: A `DGLGraph`, a (2, E) integer tensor or array, a pair `(u, v)`, a SciPy or torch sparse matrix whose
                `A[source, destination]` is the weight, the result of `prepare`, or a list of k DGL blocks.
            feat: Floating-point features of shape (N, ..., F), dense or sparse. Their device decides where the work
                runs. For blocks, those of the input nodes. For a heterograph, a dict by node type, in which a type that
                is left out sends zeros.
            edge_weight: Finite, non-negative weights of shape (E,) or (E, 1), in edge-id order. Parallel edges add up.
                For blocks, those of `parent`. For a heterograph, a dict by relation, in which a relation that is left
                out weighs 1.
            nodes: The rows to return: an id, ids, or a bool or uint8 mask. For a heterograph, a dict by node type. Only
                their neighbourhood is read, where that is faster.
            parent: The graph that the blocks were sampled from.
            excluded: The ids of the parent's edges that the sampler withheld, by relation for a heterograph. The result
                is that of the parent without them. If this is left out, the blocks must be a plain uniform sample.
            use_cache: False ignores `cached` in this call, for features that are seen once.
            dropout: The probability with which this call zeroes each input feature. Only the rows that are read pay for
                it.

        Returns:
            A tensor of shape (N, ..., out_feats), or its rows at `nodes` or at the blocks' output nodes. A dict of
            features gives a dict of such tensors.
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
        """Apply the filter alone, with this layer's settings.

        Args:
            graph: A graph or a list of blocks, in any form that `forward` takes.
            feat: Features of shape (N, ..., in_feats), or a dict of them by node type.
            edge_weight: Weights of shape (E,), in edge-id order.
            nodes: The rows to return: ids or a mask.
            parent: The graph that the blocks were sampled from.
            excluded: The ids of the parent's edges that the sampler withheld.

        Returns:
            What `norm` and then `fc` would be given, in shape (N, ..., in_feats). Where `in_feats` is a dict, each node
            type fills its own columns.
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
    r"""The layer of "Simplifying Graph Convolutional Networks" (Wu et al., ICML 2019). It replaces `dgl.nn.SGConv`.

    $$Y = S^k X W + b \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    `layer(graph, feat)` maps features of shape (N, ..., in_feats) to (N, ..., out_feats).

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        out_feats: The width of the output.
        k: The number of hops, from 0 to 100,000.
        cached: Whether to keep the propagated features, where that is faster. They are never stale.
        bias: Whether to learn b.
        norm: A function that is applied to the propagated features of all nodes, before the linear map.
        allow_zero_in_degree: If true, the same as `self_loops="none"`.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Attributes:
        fc: The `torch.nn.Linear` that holds W and b. If it has hooks, or was pruned or replaced, the layer propagates
            first and then calls it.
        columns: Where `in_feats` is a dict, each node type's slice of the columns of `fc.weight`.

    Examples:
        >>> import torch
        >>> from sgc_dgl import SGCLayer
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> SGCLayer(8, 2, k=2)(edges, feat).shape
        torch.Size([3, 2])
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
    r"""The layer of "Simple Spectral Graph Convolution" (Zhu and Koniusz, ICLR 2021).

    $$Y = \left( \alpha X + \frac{1 - \alpha}{k} \sum_{i=1}^{k} S^i X \right) W + b$$

    $$S = D^{-1/2} (A + I) D^{-1/2}$$

    `layer(graph, feat)` maps features of shape (N, ..., in_feats) to (N, ..., out_feats).

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        out_feats: The width of the output.
        k: The number of hops, from 0 to 100,000.
        alpha: The share of a node's own features, from 0 to 1.
        cached: Whether to keep the propagated features, where that is faster. They are never stale.
        bias: Whether to learn b.
        norm: A function that is applied to the propagated features of all nodes, before the linear map.
        learn_hop_weights: Whether to learn the k + 1 hop weights, starting from the formula's.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.
        backend: `"auto"` picks `"numba"` on the CPU and `"triton"` on a GPU. `"torch"` is torch's sparse product, and
            `"dgl"` is message passing. All agree to rounding.

    Attributes:
        fc: The `torch.nn.Linear` that holds W and b. If it has hooks, or was pruned or replaced, the layer propagates
            first and then calls it.
        columns: Where `in_feats` is a dict, each node type's slice of the columns of `fc.weight`.
        learnt_hop_weights: With `learn_hop_weights`, the parameter of shape (k + 1,).

    Examples:
        >>> import torch
        >>> from sgc_dgl import SSGCLayer
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> SSGCLayer(8, 2, k=16, alpha=0.05)(edges, feat, nodes=[0, 2]).shape
        torch.Size([2, 2])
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
