"""Thin classifiers: a layer, for SSGC optionally an MLP after it, and a log-softmax."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from sgc_dgl.graph import EdgeIds, EdgeWeight, Graph
from sgc_dgl.nn.forward import linear
from sgc_dgl.nn.layers import FilterLayer, SGCLayer, SSGCLayer
from sgc_dgl.propagation.autograd import Weights
from sgc_dgl.propagation.binding import Feat, GraphOrBlocks, Selection, as_dict
from sgc_dgl.propagation.call import Result
from sgc_dgl.propagation.features import check_features, drop_out


class _Classifier(nn.Module):
    """`widths` are those of the linear maps' outputs. The first map is the layer's own."""

    def __init__(self, layer: FilterLayer, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        if widths[-1] < 2:
            raise ValueError(
                f"n_classes is {widths[-1]}, but the log-probability of a lone class is always 0. Use n_classes=2 for "
                f"yes or no, or {type(layer).__name__} for one score or a regression."
            )
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, but is {dropout}.")
        self.layer, self.mlp = layer, nn.Sequential()
        self.input_dropout = dropout if len(widths) == 1 else 0.0
        for width, next_width in pairwise(widths):
            self.mlp.extend([nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, next_width)])

    @property
    def hop_weights(self) -> Weights:
        """The weights of hops 0 to k, as `precompute` takes them."""
        return self.layer.hop_weights

    def forward(
        self,
        graph: GraphOrBlocks,
        feat: Feat = None,  # type: ignore[assignment]  # So that `model(data)` is told what to pass.
        edge_weight: EdgeWeight | None = None,
        *,
        nodes: Selection | None = None,
        parent: Graph | None = None,
        excluded: EdgeIds | None = None,
        eweight: EdgeWeight | None = None,
    ) -> Result:
        """Return log-probabilities. `eweight` is a mask from DGL's explainers, and multiplies `edge_weight`."""
        if eweight is not None:
            edge_weight = eweight if edge_weight is None else _product(as_dict(edge_weight), eweight)
        dropout = self.input_dropout if self.training else 0.0
        logits = self.layer(graph, feat, edge_weight, nodes=nodes, parent=parent, excluded=excluded, dropout=dropout)
        if isinstance(logits, Mapping):
            return {node_type: self._classify(part) for node_type, part in logits.items()}
        return self._classify(logits)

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
        """Apply the filter alone, with this model's settings. `head` makes the model's result from it."""
        return self.layer.propagate(graph, feat, edge_weight, nodes=nodes, parent=parent, excluded=excluded)

    def head(self, propagated: Tensor | Mapping[str, Tensor]) -> Result:
        """Return log-probabilities from the result of `propagate`, or from some of its rows."""
        if isinstance(propagated, Mapping):  # `norm` sees the rows of all types at once, as it does in `forward`.
            parts = self.head(torch.cat(list(propagated.values()))).split([len(part) for part in propagated.values()])
            return dict(zip(propagated, parts, strict=True))
        if propagated.layout != torch.strided:
            check_features(propagated)
        hidden = drop_out(propagated, self.input_dropout) if self.training and self.input_dropout else propagated
        if self.layer.norm is not None:
            hidden = self.layer.norm(hidden.clone())  # `norm` may work in place.
        return self._classify(linear(self.layer.fc, hidden))

    def reset_parameters(self) -> None:
        self.layer.reset_parameters()
        for module in self.mlp:
            if isinstance(module, nn.Linear):
                module.reset_parameters()

    def _classify(self, hidden: Tensor) -> Tensor:
        return self.mlp(hidden).log_softmax(-1)


class SGC(_Classifier):
    """`log_softmax(S^k X W + b)`.

    Args:
        in_feats: The width of the input, or of each node type's.
        n_classes: The number of classes.
        k: The number of hops.
        dropout: The share of input features that is zeroed in training.
        options: Passed on to `SGCLayer`.
    """

    def __init__(
        self, in_feats: int | Mapping[str, int], n_classes: int, *, k: int = 2, dropout: float = 0.0, **options: Any
    ) -> None:
        super().__init__(SGCLayer(in_feats, n_classes, k, **options), [n_classes], dropout)


class SSGC(_Classifier):
    """The SSGC filter, then a linear map or an MLP, then a log-softmax.

    Args:
        in_feats: The width of the input, or of each node type's.
        n_classes: The number of classes.
        k: The number of hops.
        alpha: The share of a node's own features.
        dropout: The share that is zeroed in training: of the hidden units, or of the input features if there are none.
        hidden: The widths of the hidden layers. `(256, 256)` is the paper's SSGC+MLP.
        options: Passed on to `SSGCLayer`.
    """

    def __init__(
        self,
        in_feats: int | Mapping[str, int],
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


def _product(edge_weight: Any, mask: Any) -> Any:
    """Multiply two sets of weights. DGL's heterograph masks use the full names of the relations."""
    if not isinstance(mask, Mapping):
        return edge_weight.flatten() * mask.flatten()
    weights = {key: edge_weight.get(key, edge_weight.get(key[1])) for key in mask}
    return {key: mask[key] if weights[key] is None else _product(weights[key], mask[key]) for key in mask}
