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
    """A self-tuning regressor for the nodes of a graph. It minimises the squared error.

    It fits several small models, its heads, on propagated features and labels, and blends those that do best on
    validation nodes. Each setting from `k` to `directed` that is left as None is searched. `get_params`, `set_params`
    and `clone` work as in scikit-learn.

    Args:
        head: `"linear"` fits only the linear SSGC model, which is many times faster. None searches all heads.
        metric: `"auto"` or `"r2"`, which are the same.
        k: The linear model's hops, searched from 0 to 32. If it is fixed, no head looks further, so 0 never uses the
            graph.
        alpha: The linear model's share of a node's own features, searched from 0 to 0.85.
        scaling: The linear model's scaling, after which columns are centred: `"tfidf"`, `"unit"` (rows of length 1),
            `"standard"` (columns of standard deviation 1) or `"none"`.
        l2: The linear model's penalty, beside the mean loss over rows of about length 1, searched from 0.1 to 1e-7.
        normalize: Whether the linear model gives each propagated row length 1, as measured in the principal components.
        reduce: Whether the linear model uses only the features' first 128 principal components.
        directed: Whether the direction of an edge counts. If not, each edge works both ways.
        device: `"cpu"`, `"cuda"` or `"auto"`. None is the device of `feat`. Work is in float32, and trees run on the
            CPU.
        seed: Fixes every random choice: the same seed, machine and number of threads give the same model.
        progress: Whether long work shows a progress bar in a terminal.

    Attributes:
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
        >>> import numpy as np
        >>> from sgc_dgl import NodeRegressor
        >>> random = np.random.RandomState(0)
        >>> edges, feat = random.randint(200, size=(2, 600)), random.randn(200, 3)
        >>> targets = 10 + 2 * feat[:, 0]
        >>> model = NodeRegressor(head="linear").fit(edges, feat, targets, train=range(150))
        >>> model.score(edges, feat, targets, nodes=range(150, 200)) > 0.9
        True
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
        """Learn from the targets of `train`, and choose among models by those of `val`. No other target is read.

        Args:
            graph: A `DGLGraph`, a (2, E) tensor, a sparse matrix or the result of `prepare`, whose normalisation the
                linear model then uses. An undirected edge may be listed once or both ways.
            feat: (N, F) numbers in a tensor, an array or a SciPy matrix, where NaN is an error. Or a DataFrame with a
                row for each node, in order, and columns of any kind. None uses the graph alone.
            targets: N numbers, or an (N, T) table of them.
            train: A boolean mask or the ids of the nodes to learn from.
            val: Other nodes, which choose the settings, stop training, and set the blend and the calibration. Without
                them, parts of `train` are held out in turn, and the winners then learn from all of it.
            edge_weight: Weights of shape (E,), in edge order. They are divided by their mean, so their unit does not
                matter.

        Returns:
            This estimator.
        """
        self._fit(graph, feat, targets, train, val, edge_weight)
        return self

    def _check_params(self) -> None:
        super()._check_params()
        if self.metric not in ("auto", "r2"):
            raise ValueError(f"metric must be 'auto' or 'r2', but is {self.metric!r}.")

    def _read_task(self, train_labels: NDArray) -> tuple[Numbers, str]:
        return Numbers.fit(train_labels), "r2"
