"""`NodeClassifier`: a class, or several labels, for each node."""

import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from torch import Tensor

from sgc_dgl.graph import Graph, Nodes
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.metrics import CLASSIFIER_METRICS, automatic_metric
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.estimator import NodeEstimator, Output
from sgc_dgl.tasks.nodes.targets import Classes, ClassWeight, check_class_weight


class NodeClassifier(ClassifierMixin, NodeEstimator):
    """Fits several small models on propagated features and labels, and blends those that do best on validation nodes.

    The settings from `k` to `directed` are those of the linear SSGC model. Each that is left as None is searched.

    Args:
        head: `"linear"` fits only that model. None also tries concatenated hops, trees, a network and known labels.
        metric: `"accuracy"`, `"macro_f1"`, `"auc"` or `"average_precision"`. `"auto"` is accuracy, but average
            precision where one of two classes has under a tenth of the labels, and micro-F1 for multi-label targets.
        k: Hops. No other head looks further, so 0 never uses the graph.
        alpha: The share of a node's own features in the filter.
        scaling: `"tfidf"`, `"unit"` (rows of length 1), `"standard"` (columns of deviation 1) or `"none"`.
        l2: The penalty on the weights, beside the mean loss over rows of about length 1.
        normalize: Whether each propagated row is given length 1.
        reduce: Whether only the features' 128 principal components are used.
        self_training: Rounds of learning from the model's own confident predictions.
        directed: Whether the direction of an edge counts, for every head. If not, each edge works both ways.
        class_weight: `"balanced"`, or a dict from class to weight. It weighs the loss and the validation score.
        device: Where the work runs: `"cpu"`, `"cuda"` or `"auto"`. None is the device of `feat`.
        seed: Fixes every random choice.
        progress: Whether `fit` shows a progress bar when it runs long in a terminal.
    """

    _kind, _labels_name = "NodeClassifier", "labels"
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
        self_training: int | None = None,
        directed: bool | None = None,
        class_weight: ClassWeight = None,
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
        self.self_training = self_training
        self.directed = directed
        self.class_weight = class_weight
        self.device = device
        self.seed = seed
        self.progress = progress
        self._check_params()

    def fit(
        self,
        graph: Graph,
        feat: Features | None,
        labels: ArrayLike,
        train: Nodes,
        val: Nodes | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> "NodeClassifier":
        """Learn from the labels of `train`, and choose among models by those of `val`. No other label is read.

        Args:
            graph: Any form of graph that `propagate` takes.
            feat: (N, F) numbers, dense or sparse, or a DataFrame with a row for each node. None uses the graph alone.
            labels: N classes, as numbers or text, or an (N, L) table of 0 and 1 for multi-label targets.
            train: A mask or node ids.
            val: The same. If there are none, parts of `train` are held out in turn, and the winners learn from all.
            edge_weight: (E,) weights in edge order.
        """
        self._fit(graph, feat, labels, train, val, edge_weight)
        return self

    def predict_proba(
        self,
        graph: Graph,
        feat: Features | None = None,
        *,
        labels: ArrayLike | None = None,
        known: Nodes | None = None,
        edge_weight: Tensor | None = None,
    ) -> Output:
        """Each node's (N, C) probabilities. The arguments are those of `predict`."""
        probabilities = self._predictions(graph, feat, labels, known, edge_weight)[1]
        return self._as_output(probabilities, probabilities.device)

    @property
    def classes_(self) -> NDArray:
        """The classes of `train`, sorted: the columns of `predict_proba`."""
        encoding = self._fitted().encoding
        assert isinstance(encoding, Classes)
        return encoding.classes

    def _check_params(self) -> None:
        super()._check_params()
        check_class_weight(self.class_weight)
        if self.metric not in CLASSIFIER_METRICS:
            raise ValueError(f"metric must be one of {', '.join(CLASSIFIER_METRICS)}, but is {self.metric!r}.")

    def _read_task(self, train_labels: NDArray) -> tuple[Classes, str]:
        encoding = Classes.fit(train_labels)
        if encoding.objective is Objective.MULTILABEL and self.self_training:
            raise ValueError("self_training needs one class a node, but labels is multi-label. Leave it as None.")
        return encoding, automatic_metric(encoding.truth(train_labels)) if self.metric == "auto" else self.metric
