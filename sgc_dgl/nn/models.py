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
        """Classify all nodes, or some.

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
            eweight: A mask from DGL's explainers, which multiplies `edge_weight`.

        Returns:
            Log-probabilities of shape (N, ..., n_classes), or some of those rows. A dict of features gives a dict.
        """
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
        """Apply the filter alone, with this model's settings.

        Args:
            graph: A graph or a list of blocks, in any form that `forward` takes.
            feat: Features of shape (N, ..., in_feats), or a dict of them by node type.
            edge_weight: Weights of shape (E,), in edge-id order.
            nodes: The rows to return: ids or a mask.
            parent: The graph that the blocks were sampled from.
            excluded: The ids of the parent's edges that the sampler withheld.

        Returns:
            The propagated features, of shape (N, ..., in_feats), from which `head` makes the model's result.
        """
        return self.layer.propagate(graph, feat, edge_weight, nodes=nodes, parent=parent, excluded=excluded)

    def head(self, propagated: Tensor | Mapping[str, Tensor]) -> Result:
        """Apply dropout, `norm`, the linear maps and the log-softmax.

        Args:
            propagated: The result of `propagate`, or some of its rows. `norm` sees only these.

        Returns:
            The log-probabilities of those rows.
        """
        if isinstance(propagated, Mapping):  # `norm` sees the rows of all types at once, as it does in `forward`.
            parts = self.head(torch.cat(list(propagated.values()))).split([len(part) for part in propagated.values()])
            return dict(zip(propagated, parts, strict=True))
        if propagated.layout != torch.strided:
            check_features(propagated)
        drops = self.training and self.input_dropout and propagated.is_floating_point()  # `linear` refuses others.
        hidden = drop_out(propagated, self.input_dropout) if drops else propagated
        if self.layer.norm is not None:
            hidden = self.layer.norm(hidden.clone())  # `norm` may work in place.
        return self._classify(linear(self.layer.fc, hidden))

    def reset_parameters(self) -> None:
        """Draw all parameters again."""
        self.layer.reset_parameters()
        for module in self.mlp:
            if isinstance(module, nn.Linear):
                module.reset_parameters()

    def _classify(self, hidden: Tensor) -> Tensor:
        return self.mlp(hidden).log_softmax(-1)


class SGC(_Classifier):
    r"""The classifier of "Simplifying Graph Convolutional Networks" (Wu et al., ICML 2019).

    $$Y = \log \operatorname{softmax}(S^k X W + b) \qquad S = D^{-1/2} (A + I) D^{-1/2}$$

    `model(graph, feat)` maps features of shape (N, ..., in_feats) to log-probabilities of shape (N, ..., n_classes). It
    equals `model.head(model.propagate(graph, feat))`.

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        n_classes: The number of classes, at least 2.
        k: The number of hops, from 0 to 100,000.
        dropout: The probability with which each input feature is zeroed in training.
        **options: `cached`, `bias`, `norm`, `allow_zero_in_degree`, `self_loops`, `degree` and `backend`, for the
            layer.

    Attributes:
        layer: The `SGCLayer`.

    Examples:
        >>> import torch
        >>> from sgc_dgl import SGC
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> SGC(8, n_classes=4)(edges, feat).shape
        torch.Size([3, 4])
    """

    def __init__(
        self, in_feats: int | Mapping[str, int], n_classes: int, *, k: int = 2, dropout: float = 0.0, **options: Any
    ) -> None:
        super().__init__(SGCLayer(in_feats, n_classes, k, **options), [n_classes], dropout)


class SSGC(_Classifier):
    r"""The classifier of "Simple Spectral Graph Convolution" (Zhu and Koniusz, ICLR 2021), where f is linear or an MLP.

    $$Y = \log \operatorname{softmax} f \left( \alpha X + \frac{1 - \alpha}{k} \sum_{i=1}^{k} S^i X \right)$$

    `model(graph, feat)` maps features of shape (N, ..., in_feats) to log-probabilities of shape (N, ..., n_classes). It
    equals `model.head(model.propagate(graph, feat))`.

    Args:
        in_feats: The width of the input. For a heterograph, a dict of widths gives each node type its own W.
        n_classes: The number of classes, at least 2.
        k: The number of hops, from 0 to 100,000.
        alpha: The share of a node's own features, from 0 to 1.
        dropout: The probability with which each hidden unit is zeroed in training, or each input feature if there are
            none.
        hidden: The widths of the hidden layers. `(256, 256)` is the paper's SSGC+MLP.
        **options: `cached`, `bias`, `norm`, `learn_hop_weights`, `self_loops`, `degree` and `backend`, for the layer.

    Attributes:
        layer: The `SSGCLayer`, which holds the first linear map.
        mlp: The modules after it.

    Examples:
        >>> import torch
        >>> from sgc_dgl import SSGC
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> model = SSGC(8, n_classes=4, hidden=(16,))
        >>> rows = model.propagate(edges, feat)  # once, as the filter has nothing to learn
        >>> model.head(rows).shape
        torch.Size([3, 4])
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
