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
    """A self-tuning classifier for the nodes of a graph.

    It fits several small models, its heads, on propagated features and labels, and blends those that do best on
    validation nodes. Each setting from `k` to `directed` that is left as None is searched. `get_params`, `set_params`
    and `clone` work as in scikit-learn.

    Args:
        head: `"linear"` fits only the linear SSGC model, which is many times faster. None searches all heads.
        metric: `"accuracy"`, `"macro_f1"`, `"auc"` or `"average_precision"`, whose positive class is the rarer of two.
            `"auto"` is accuracy, but average precision where one of two classes has under a tenth of the labels, and
            micro-F1 for multi-label targets. `"macro_f1"` adjusts the logits in favour of rare classes.
        k: The linear model's hops, searched from 0 to 32. If it is fixed, no head looks further, so 0 never uses the
            graph.
        alpha: The linear model's share of a node's own features, searched from 0 to 0.85.
        scaling: The linear model's scaling, after which columns are centred: `"tfidf"`, `"unit"` (rows of length 1),
            `"standard"` (columns of standard deviation 1) or `"none"`.
        l2: The linear model's penalty, beside the mean loss over rows of about length 1, searched from 0.1 to 1e-7.
        normalize: Whether the linear model gives each propagated row length 1, as measured in the principal components.
        reduce: Whether the linear model uses only the features' first 128 principal components.
        self_training: From 0 to 3 rounds in which the linear model learns from its own smoothed predictions on up to
            4,000 nodes, weighted by confidence. It is tried when `train` has under 2,000 nodes and under half of all,
            and never for multi-label targets.
        directed: Whether the direction of an edge counts. If not, each edge works both ways.
        class_weight: `"balanced"`, or a dict from class to weight. It weighs the loss and the choice among models. For
            multi-label targets it weighs each label's positive examples.
        device: `"cpu"`, `"cuda"` or `"auto"`. None is the device of `feat`. Work is in float32, and trees run on the
            CPU.
        seed: Fixes every random choice: the same seed, machine and number of threads give the same model.
        progress: Whether long work shows a progress bar in a terminal.

    Attributes:
        classes_: The sorted classes of `train`, which are the columns of `predict_proba`.
        metric_: The metric of the validation scores and of `score`.
        validation_score_: The score of `predict` on `val`. Those nodes chose the model, so it is optimistic, and with a
            few dozen of them it can be far too high. Without `val`, each held-out node is scored by the model that the
            others would choose.
        validation_score_with_labels_: The same with `known=train`.
        validation_score_without_graph_: The same from each node's own features. The difference is what the graph added.
        blend_: Each head's share of the prediction when labels are known.
        blend_without_labels_: The same when none are.
        column_importances_: Each column's permutation importance, as a share, by name or position, largest first.
            Correlated columns can stand in for each other, and so score low. With over 64 columns, it is the share of
            the variance of the linear model's logits.
        label_copies_: The DataFrame's columns that alone give the label. They are still used, so drop any that leak.
        encoder_: The DataFrame's `ColumnEncoder`.
        settings_: The linear model's settings, as a dataclass.
        scores_by_k_: The linear model's best validation accuracy, micro-F1 or R^2 with each k.

    Examples:
        >>> from sgc_dgl import NodeClassifier, datasets
        >>> cora = datasets.load("cora")
        >>> model = NodeClassifier().fit(cora.graph, cora.feat, cora.labels, cora.train, cora.val)
        >>> model.score(cora.graph, cora.feat, cora.labels, cora.test) > 0.75
        True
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
            graph: A `DGLGraph`, a (2, E) tensor, a sparse matrix or the result of `prepare`, whose normalisation the
                linear model then uses. An undirected edge may be listed once or both ways.
            feat: (N, F) numbers in a tensor, an array or a SciPy matrix, where NaN is an error. Or a DataFrame with a
                row for each node, in order, and columns of any kind. None uses the graph alone.
            labels: N classes, as numbers or text, or an (N, L) table of 0 and 1 for multi-label targets. In `train` and
                `val`, None, NaN and `""` are errors, and -1 is a class. The limit is 2,000 classes.
            train: A boolean mask or the ids of the nodes to learn from.
            val: Other nodes, which choose the settings, stop training, and set the blend and the calibration. Without
                them, parts of `train` are held out in turn, and the winners then learn from all of it.
            edge_weight: Weights of shape (E,), in edge order. They are divided by their mean, so their unit does not
                matter.

        Returns:
            This estimator.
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
        """Predict every node's probability of each class.

        Args:
            graph: The fitted graph or any other.
            feat: Its features, with the columns of `fit`. A DataFrame's are found by name.
            labels: An entry for each node. Only those at `known` are read.
            known: A mask or the ids of the nodes whose labels may be used. Each of them is predicted without its own.
            edge_weight: Weights of shape (E,), in the unit of those of `fit`.

        Returns:
            Probabilities of shape (N, C), in the order of `classes_`.
        """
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
