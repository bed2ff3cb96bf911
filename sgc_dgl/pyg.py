"""`SGConv`, `SSGConv` and `LGConv` of PyTorch Geometric, on this package's kernels. Neither PyG nor DGL is imported.

The constructors, the order of `forward`'s arguments, the `state_dict` and the results are PyG's.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from sgc_dgl import filters
from sgc_dgl.graph.normalization import PYG_NORMALIZED, PYG_UNNORMALIZED
from sgc_dgl.graph.operator import PYG_REMAINING
from sgc_dgl.nn.cache import Cache
from sgc_dgl.nn.forward import Parts, forward
from sgc_dgl.propagation.autograd import ONE_HOP, Weights
from sgc_dgl.propagation.binding import Arguments
from sgc_dgl.propagation.functional import propagate_given

__all__ = ["LGConv", "SGConv", "SSGConv"]

# The options of PyG's `MessagePassing`, and the values of each that are supported.
_OPTIONS: dict[str, tuple[Any, ...]] = {
    "aggr": ("add", "sum"),
    "aggr_kwargs": (None, {}),
    "decomposed_layers": (1,),
    "flow": ("source_to_target", "target_to_source"),
    "node_dim": (-2,),
}


class _Conv(nn.Module):
    """Turns PyG's arguments into this package's."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        for name, value in options.items():
            if name not in _OPTIONS:
                raise TypeError(f"{type(self).__name__} has no option {name!r}.")
            if value not in _OPTIONS[name]:
                raise ValueError(f"{name}={value!r} is not supported. It must be one of {_OPTIONS[name]}.")
        self.flow = options.get("flow", "source_to_target")

    def reset_parameters(self) -> None:
        """Draw the parameters again, if there are any."""

    def _call(
        self,
        run: Callable[[Arguments], Tensor],
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None,
        add_self_loops: bool,
        degree: str = PYG_NORMALIZED,
    ) -> Tensor:
        if not isinstance(x, Tensor) or x.ndim < 2 or not x.is_floating_point():
            raise TypeError("x comes first, and must be a floating-point tensor of shape (..., N, F).")
        graph = self._sources_first(edge_index)
        self_loops = "none"
        if add_self_loops:  # PyG adds a loop to every node of an `adj_t`, and only the missing ones to an `edge_index`.
            self_loops = PYG_REMAINING if edge_index.layout == torch.strided else "always"
        feat = x if x.ndim == 2 else x.movedim(-2, 0)
        out = run(Arguments(graph, feat, edge_weight, None, None, None, self_loops, degree, edge_index))
        return out if x.ndim == 2 else out.movedim(0, -2).contiguous()

    def _sources_first(self, edge_index: Tensor) -> Tensor:
        if not isinstance(edge_index, Tensor):
            raise TypeError(
                f"edge_index must be a (2, E) tensor or a torch sparse adj_t, but is a {type(edge_index).__name__}. "
                "Convert a SparseTensor with to_torch_sparse_csr_tensor()."
            )
        is_reversed = self.flow == "target_to_source"
        if edge_index.layout == torch.strided:
            return edge_index.flip(0) if is_reversed else edge_index
        if is_reversed:
            raise ValueError("flow='target_to_source' cannot go with a sparse adj_t. Pass its transpose instead.")
        return (edge_index.to_sparse_coo() if edge_index.requires_grad else edge_index).t()


class _LinearConv(_Conv):
    """A filter and a linear map. A subclass says what its `hop_weights` are."""

    def __init__(
        self, in_channels: int, out_channels: int, K: int, cached: bool, add_self_loops: bool, bias: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        filters.check_hops(K)
        self.in_channels, self.out_channels, self.K = in_channels, out_channels, K
        self.cached, self.add_self_loops = cached, add_self_loops
        self.lin = nn.Linear(in_channels, out_channels, bias) if in_channels > 0 else nn.LazyLinear(out_channels, bias)
        self._cache = Cache()
        self.reset_parameters()  # PyG draws twice too, so one seed gives the same weights.

    @property
    def hop_weights(self) -> Weights:
        """The weights of hops 0 to K."""
        raise NotImplementedError

    def reset_parameters(self) -> None:
        self.lin.reset_parameters()

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Apply the filter and the linear map.

        Args:
            x: Features of shape (..., N, F).
            edge_index: A (2, E) tensor of sources and targets, or a torch sparse `adj_t` that holds `A[target,
                source]`.
            edge_weight: Finite, non-negative weights of shape (E,), for a (2, E) tensor.

        Returns:
            A tensor of shape (..., N, out_channels).
        """
        parts = Parts(self.hop_weights, self.lin, self._cache if self.cached else None)
        return self._call(lambda given: forward(given, parts), x, edge_index, edge_weight, self.add_self_loops)


class SGConv(_LinearConv):
    r"""PyG's `SGConv`, from "Simplifying Graph Convolutional Networks" (Wu et al., ICML 2019).

    $$Y = S^K X W + b \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    `conv(x, edge_index)` maps features of shape (..., N, in_channels) to (..., N, out_channels).

    Args:
        in_channels: The width of the input, or -1 to take it from the first call.
        out_channels: The width of the output.
        K: The number of hops.
        cached: Whether to keep the propagated features, where that is faster. Unlike PyG's, they are never stale.
        add_self_loops: Whether S includes self-loops.
        bias: Whether to learn b.
        **kwargs: `flow`, as in PyG. Its other options are taken only with their default values.

    Attributes:
        lin: The `torch.nn.Linear` that holds W and b.

    Examples:
        >>> import torch
        >>> from sgc_dgl.pyg import SGConv
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> SGConv(8, 2, K=2)(feat, edges).shape
        torch.Size([3, 2])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        K: int = 1,
        cached: bool = False,
        add_self_loops: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, K, cached, add_self_loops, bias, **kwargs)

    @property
    def hop_weights(self) -> Weights:
        return filters.sgc(self.K)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, K={self.K})"


class SSGConv(_LinearConv):
    r"""PyG's `SSGConv`, from "Simple Spectral Graph Convolution" (Zhu and Koniusz, ICLR 2021).

    $$Y = \left( \alpha X + \frac{1 - \alpha}{K} \sum_{i=1}^{K} S^i X \right) W + b$$

    `conv(x, edge_index)` maps features of shape (..., N, in_channels) to (..., N, out_channels).

    Args:
        in_channels: The width of the input, or -1 to take it from the first call.
        out_channels: The width of the output.
        alpha: The share of a node's own features, from 0 to 1.
        K: The number of hops.
        cached: Whether to keep the propagated features, where that is faster. Unlike PyG's, they are never stale.
        add_self_loops: Whether S includes self-loops.
        bias: Whether to learn b.
        **kwargs: `flow`, as in PyG. Its other options are taken only with their default values.

    Attributes:
        lin: The `torch.nn.Linear` that holds W and b.

    Examples:
        >>> import torch
        >>> from sgc_dgl.pyg import SSGConv
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> SSGConv(8, 2, alpha=0.05, K=16)(feat, edges).shape
        torch.Size([3, 2])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        alpha: float,
        K: int = 1,
        cached: bool = False,
        add_self_loops: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, K, cached, add_self_loops, bias, **kwargs)
        filters.check_alpha(alpha)
        self.alpha = alpha

    @property
    def hop_weights(self) -> Weights:
        return filters.ssgc(self.K, self.alpha) if self.K else (float(self.alpha),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, K={self.K}, alpha={self.alpha})"


class LGConv(_Conv):
    """PyG's `LGConv`, which is one hop of "LightGCN" (He et al., SIGIR 2020). It keeps the shape of the features.

    $$Y = D^{-1/2} A D^{-1/2} X$$

    Args:
        normalize: Whether to scale by the degrees. If not, the result is A X.
        **kwargs: `flow`, as in PyG. Its other options are taken only with their default values.

    Examples:
        >>> import torch
        >>> from sgc_dgl.pyg import LGConv
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> LGConv()(feat, edges).shape
        torch.Size([3, 8])
    """

    def __init__(self, normalize: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.normalize = normalize

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Propagate by one hop.

        Args:
            x: Features of shape (..., N, F).
            edge_index: A (2, E) tensor of sources and targets, or a torch sparse `adj_t` that holds `A[target,
                source]`.
            edge_weight: Finite, non-negative weights of shape (E,), for a (2, E) tensor.

        Returns:
            A tensor of shape (..., N, F).
        """
        degree = PYG_NORMALIZED if self.normalize else PYG_UNNORMALIZED
        return self._call(lambda given: propagate_given(given, ONE_HOP), x, edge_index, edge_weight, False, degree)
