"""Thin classifiers: a layer, for SSGC optionally an MLP after it, and a log-softmax."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from sgc_dgl.graph import Graph, Nodes
from sgc_dgl.nn.layers import FilterLayer, SGCLayer, SSGCLayer
from sgc_dgl.propagation.autograd import Weights


class _Classifier(nn.Module):
    """`widths` are those of the linear maps' outputs. The first map is the layer's own."""

    def __init__(self, layer: FilterLayer, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, but is {dropout}.")
        self.layer, self.mlp = layer, nn.Sequential()
        self.input_dropout = dropout if len(widths) == 1 else 0.0
        for width, next_width in pairwise(widths):
            self.mlp.extend([nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, next_width)])

    @property
    def hop_weights(self) -> Weights:
        """The filter, to pass to `propagate` or `precompute`."""
        return self.layer.hop_weights

    def forward(
        self,
        graph: Graph,
        feat: Tensor,
        edge_weight: Tensor | None = None,
        *,
        nodes: Nodes | None = None,
        eweight: Tensor | None = None,
    ) -> Tensor:
        """Return log-probabilities. `eweight` is a mask from DGL's explainers, and multiplies `edge_weight`."""
        if eweight is not None:
            edge_weight = eweight if edge_weight is None else edge_weight.flatten() * eweight.flatten()
        dropped = self._drop(feat)
        return self.mlp(self.layer(graph, dropped, edge_weight, nodes=nodes, use_cache=dropped is feat)).log_softmax(-1)

    def head(self, propagated: Tensor) -> Tensor:
        """Return log-probabilities from rows that were already propagated with `hop_weights`."""
        hidden = self._drop(propagated)
        return self.mlp(self.layer.linear(hidden if self.layer.norm is None else self.layer.norm(hidden))).log_softmax(
            -1
        )

    def reset_parameters(self) -> None:
        self.layer.reset_parameters()
        for module in self.mlp:
            if isinstance(module, nn.Linear):
                module.reset_parameters()

    def _drop(self, feat: Tensor) -> Tensor:
        if not (self.training and self.input_dropout):
            return feat
        if feat.layout == torch.strided:
            return nn.functional.dropout(feat, self.input_dropout)
        entries = feat.to_sparse_coo().coalesce()
        kept = nn.functional.dropout(entries.values(), self.input_dropout)
        return torch.sparse_coo_tensor(entries.indices(), kept, feat.shape, check_invariants=False, is_coalesced=True)


class SGC(_Classifier):
    """`log_softmax(S^k X W + b)`.

    Args:
        in_feats: The width of the input.
        n_classes: The number of classes.
        k: The number of hops.
        dropout: The share of input features that is zeroed in training.
        options: Passed on to `SGCLayer`.
    """

    def __init__(self, in_feats: int, n_classes: int, *, k: int = 2, dropout: float = 0.0, **options: Any) -> None:
        super().__init__(SGCLayer(in_feats, n_classes, k, **options), [n_classes], dropout)


class SSGC(_Classifier):
    """The SSGC filter, then a linear map or an MLP, then a log-softmax.

    Args:
        in_feats: The width of the input.
        n_classes: The number of classes.
        k: The number of hops.
        alpha: The share of a node's own features.
        dropout: The share that is zeroed in training: of the hidden units, or of the input features if there are none.
        hidden: The widths of the hidden layers. `(256, 256)` is the paper's SSGC+MLP.
        options: Passed on to `SSGCLayer`.
    """

    def __init__(
        self,
        in_feats: int,
        n_classes: int,
        *,
        k: int = 16,
        alpha: float = 0.05,
        dropout: float = 0.0,
        hidden: Sequence[int] = (),
        **options: Any,
    ) -> None:
        widths = [*hidden, n_classes]
        super().__init__(SSGCLayer(in_feats, widths[0], k, alpha, **options), widths, dropout)
