"""`NodeRegressor`: a number, or a row of numbers, for each node."""

import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from torch import Tensor

from sgc_dgl.graph import Graph, Nodes
from sgc_dgl.learning.matrix import Features
from sgc_dgl.tasks.nodes.estimator import NodeEstimator
from sgc_dgl.tasks.nodes.targets import Numbers


class NodeRegressor(RegressorMixin, NodeEstimator):
    """`NodeClassifier`'s search, for numbers. It minimises the squared error, and its scores are R^2.

    The arguments are those of `NodeClassifier`. `metric` is `"auto"` or `"r2"`, which are the same.
    """

    _kind, _labels_name = "NodeRegressor", "targets"
    score = NodeEstimator.score  # The mixin's takes no graph.

    def __init__(
        self,
        *,
        head: str | None = None,
        metric: str = "auto",
        k: int | None = None,
        alpha: float | None = None,
        scaling: str | None = None,
        l2: float | None = None,
        normalize: bool | None = None,
        reduce: bool | None = None,
        directed: bool | None = None,
        device: str | torch.device | None = None,
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        self.head = head
        self.metric = metric
        self.k = k
        self.alpha = alpha
        self.scaling = scaling
        self.l2 = l2
        self.normalize = normalize
        self.reduce = reduce
        self.directed = directed
        self.device = device
        self.seed = seed
        self.progress = progress
        self._check_params()

    def fit(
        self,
        graph: Graph,
        feat: Features | None,
        targets: ArrayLike,
        train: Nodes,
        val: Nodes | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> "NodeRegressor":
        """Learn N `targets`, or an (N, T) table of them. The other arguments are those of `NodeClassifier.fit`."""
        self._fit(graph, feat, targets, train, val, edge_weight)
        return self

    def _check_params(self) -> None:
        super()._check_params()
        if self.metric not in ("auto", "r2"):
            raise ValueError(f"metric must be 'auto' or 'r2', but is {self.metric!r}.")

    def _read_task(self, train_labels: NDArray) -> tuple[Numbers, str]:
        return Numbers.fit(train_labels), "r2"
