"""`NodeClassifier`: arguments in, predictions out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Operator, prepare
from sgc_dgl.learning import storage
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.linear import probabilities
from sgc_dgl.learning.matrix import Matrix, read_matrix
from sgc_dgl.learning.scaling import Scaled
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.node_classifier.labels import ClassWeight, read_labels
from sgc_dgl.tasks.node_classifier.model import Model, Settings
from sgc_dgl.tasks.node_classifier.search import Search

FORMAT = 1


class NodeClassifier:
    """SSGC and logistic regression, with the settings that do best on validation nodes.

    Each setting that is left as None is searched.

    Args:
        k: Hops. 0 ignores the graph, which makes this logistic regression on the features alone.
        alpha: The share of a node's own features in the filter.
        scaling: `"tfidf"`, `"unit"` (rows of length 1), `"standard"` (columns of deviation 1) or `"none"`.
        l2: The penalty on the weights, beside the mean loss over rows of about length 1.
        normalize: Whether each propagated row is given length 1.
        reduce: Whether only the features' 128 leading principal directions are used.
        self_training: Rounds of learning from the model's own confident predictions.
        class_weight: `"balanced"`, or a dict from class to weight. It weighs the loss and the validation score.
        seed: Fixes every random choice.
        progress: Whether `fit` shows a progress bar when it runs long in a terminal.

    Attributes:
        classes_: The classes of `train`, sorted: the columns of `predict_proba`.
        settings_: The chosen `Settings`.
        validation_score_: Their validation accuracy, or micro-F1 for multi-label targets.
        scores_by_k_: The validation score of the best trial with each k.
    """

    classes_: NDArray
    validation_score_: float
    scores_by_k_: dict[int, float]

    def __init__(
        self,
        *,
        k: int | None = None,
        alpha: float | None = None,
        scaling: str | None = None,
        l2: float | None = None,
        normalize: bool | None = None,
        reduce: bool | None = None,
        self_training: int | None = None,
        class_weight: ClassWeight = None,
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        given: dict[str, Any] = {"k": k, "alpha": alpha, "scaling": scaling, "l2": l2}
        given |= {"normalize": normalize, "reduce": reduce, "self_training": self_training}
        self.fixed = {name: _plain(value) for name, value in given.items() if value is not None}
        Settings(**self.fixed)  # Refuses a bad value now, not after the data has loaded.
        check_integer("seed", seed)
        self.class_weight: ClassWeight = class_weight
        self.seed: int = int(seed)
        self.progress: bool = progress
        self._model: Model | None = None
        self._multilabel: bool = False
        self._gives_tensors: bool = False

    def fit(
        self, graph: Any, feat: Any, labels: Any, train: Any, val: Any = None, *, edge_weight: Tensor | None = None
    ) -> "NodeClassifier":
        """Learn from the labels of `train`, and choose settings by those of `val`.

        Args:
            graph: Any form of graph that `propagate` takes.
            feat: (N, F) features: a tensor or array, dense or sparse. A tensor's device is where the work runs.
            labels: N classes, as numbers or text, or an (N, L) table of 0 and 1 for multi-label targets.
            train: A mask or node ids.
            val: The same. If there are none, parts of `train` are held out in turn, and the winner learns from all.
            edge_weight: (E,) weights in edge order.
        """
        operator, matrix, device = _read(graph, feat, edge_weight)
        known = read_labels(labels, train, val, self.class_weight, operator.num_nodes, device)
        if known.multilabel and self.fixed.get("self_training"):
            raise ValueError("self_training needs one class a node, but labels is multi-label. Leave it as None.")
        with _float32(device), progress_bar("Searching", unit=" trials", show=self.progress) as bar:
            search = Search(operator, matrix, known, self.fixed, self.seed, bar.update)
            self._model, best = search.run()
        ranked = sorted(search.scores.items(), key=lambda trial: (trial[0].k, -trial[1].error))
        self.scores_by_k_ = {settings.k: score.accuracy for settings, score in ranked}  # The last of each k stays.
        self.scores_by_k_[self.settings_.k] = self.validation_score_ = best.accuracy
        self.classes_ = known.classes
        self._multilabel, self._gives_tensors = known.multilabel, isinstance(labels, Tensor)
        return self

    @property
    def settings_(self) -> Settings:
        return self._fitted().settings

    def predict_proba(self, graph: Any, feat: Any, *, edge_weight: Tensor | None = None) -> Any:
        """Each node's (N, C) chances, on any graph: a tensor if `fit` was given labels in one, or else an array."""
        chances = self._chances(graph, feat, edge_weight)
        return chances if self._gives_tensors else chances.cpu().numpy()

    def predict(self, graph: Any, feat: Any, *, edge_weight: Tensor | None = None) -> Any:
        """Each node's class or, for multi-label targets, an (N, L) table of 0 and 1. The type is `predict_proba`'s."""
        chances = self._chances(graph, feat, edge_weight)
        host = chances.cpu().numpy()
        predicted = (host > 0.5).astype(np.int64) if self._multilabel else self.classes_[host.argmax(1)]
        return torch.as_tensor(predicted, device=chances.device) if self._gives_tensors else predicted

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one safetensors file. It holds no graph, no node's features and no pickle."""
        model = self._fitted()
        weights = self.class_weight
        metadata = {
            "settings": asdict(model.settings),
            "fixed": self.fixed,
            "seed": self.seed,
            "class_weight": weights
            if weights is None or isinstance(weights, str)
            else [[_plain(label), float(weight)] for label, weight in weights.items()],
            "classes": self.classes_.tolist(),
            "class_dtype": self.classes_.dtype.str,
            "multilabel": self._multilabel,
            "gives_tensors": self._gives_tensors,
            "validation_score": self.validation_score_,
            "scores_by_k": list(self.scores_by_k_.items()),
        }
        storage.save(path, "NodeClassifier", FORMAT, model.to_arrays(), metadata)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "NodeClassifier":
        """Read what `save` wrote, in this release or any earlier one."""
        arrays, metadata, _ = storage.load(path, "NodeClassifier", FORMAT)
        weights = metadata["class_weight"]
        class_weight = dict(weights) if isinstance(weights, list) else weights
        self = cls(**metadata["fixed"], class_weight=class_weight, seed=metadata["seed"])
        self._model = Model.from_arrays(Settings(**metadata["settings"]), arrays)
        self.classes_ = np.array(metadata["classes"], metadata["class_dtype"])
        self._multilabel, self._gives_tensors = metadata["multilabel"], metadata["gives_tensors"]
        self.validation_score_, self.scores_by_k_ = metadata["validation_score"], dict(metadata["scores_by_k"])
        return self

    def __repr__(self) -> str:
        shown = self.fixed if self._model is None else asdict(self.settings_)
        return f"NodeClassifier({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def _fitted(self) -> Model:
        if self._model is None:
            raise ValueError("This NodeClassifier is not fitted. Call fit, or read one with NodeClassifier.load.")
        return self._model

    def _chances(self, graph: Any, feat: Any, edge_weight: Tensor | None) -> Tensor:
        model = self._fitted()
        operator, matrix, device = _read(graph, feat, edge_weight)
        if matrix.shape[1] != (width := len(model.scaling.columns)):
            raise ValueError(f"feat must have the {width:,} columns that fit was given, but has {matrix.shape[1]:,}.")
        with _float32(device):
            logits = model.logits(operator, Scaled(matrix, model.scaling, device))
            return probabilities(logits, self._multilabel).T.contiguous()


def _read(graph: Any, feat: Any, edge_weight: Tensor | None) -> tuple[Operator, Matrix, torch.device]:
    matrix = read_matrix(feat)
    device = feat.device if isinstance(feat, Tensor) else torch.device("cpu")
    return prepare(graph, edge_weight, num_nodes=matrix.shape[0]), matrix, device


@contextmanager
def _float32(device: torch.device) -> Iterator[None]:
    """Work in plain float32, whatever mode the caller is in."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
