"""A model's answer for each node, and how good it is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, mean_absolute_error

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.graph import Graph
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.metrics import positive_class, score

_CHANCE_DECIMALS = 6


class ClassPredictions(NamedTuple):
    classes: NDArray  # (C,)
    chances: NDArray  # (N, C)

    @property
    def values(self) -> NDArray:
        return self.classes[self.chances.argmax(axis=1)]

    def at(self, nodes: NDArray[np.bool_]) -> "ClassPredictions":
        return ClassPredictions(self.classes, self.chances[nodes])

    def columns(self, **more: NDArray) -> dict[str, NDArray]:
        chances = self.chances.astype(np.float64).round(_CHANCE_DECIMALS)
        by_class = {f"chance_{name}": column for name, column in zip(self.classes, chances.T, strict=True)}
        return {"prediction": self.values, "confidence": chances.max(axis=1), **more, **by_class}

    def positive(self, truth: NDArray) -> int | None:
        """Of two classes, the one that AUC and average precision rank. Of more, they are means over the classes."""
        return positive_class(self._codes(truth)) if len(self.classes) == 2 else None

    def scores(self, truth: NDArray) -> dict[str, Any]:
        codes, values = self._codes(truth), self.values
        names = np.union1d(truth, values)
        f1 = f1_score(names.searchsorted(truth), names.searchsorted(values), average=None) if len(truth) else []
        return {
            "accuracy": _defined(score("accuracy", codes, self.chances)),
            "macro_f1": float(np.mean(f1)) if len(truth) else None,
            "auc": _defined(score("auc", codes, self.chances)),
            "average_precision": _defined(score("average_precision", codes, self.chances)),
            "f1_by_class": dict(zip(names.tolist(), map(float, f1), strict=True)),
        }

    def _codes(self, truth: NDArray) -> NDArray[np.int64]:
        """Each label's place in `classes`, and -1 for a class that the model was never taught."""
        return np.where(np.isin(truth, self.classes), self.classes.searchsorted(truth), -1)


class NumberPredictions(NamedTuple):
    values: NDArray  # (N,)

    def at(self, nodes: NDArray[np.bool_]) -> "NumberPredictions":
        return NumberPredictions(self.values[nodes])

    def columns(self, **more: NDArray) -> dict[str, NDArray]:
        return {"prediction": self.values, **more}

    def scores(self, truth: NDArray) -> dict[str, Any]:
        return {
            "r2": _defined(score("r2", truth, self.values)),
            "mae": float(mean_absolute_error(truth, self.values)) if len(truth) else None,
        }


Predictions = ClassPredictions | NumberPredictions


def predict(
    model: NodeClassifier | NodeRegressor,
    graph: Graph,
    feat: Features | None,
    labels: NDArray | None = None,
    known: NDArray[np.bool_] | None = None,
) -> Predictions:
    if isinstance(model, NodeRegressor):
        return NumberPredictions(np.asarray(model.predict(graph, feat, labels=labels, known=known)))
    return ClassPredictions(model.classes_, np.asarray(model.predict_proba(graph, feat, labels=labels, known=known)))


def guess(taught: NDArray, n_nodes: int) -> Predictions:
    """The answer that needs no model: the commonest class of those `taught`, or their mean."""
    if taught.dtype.kind == "f":
        return NumberPredictions(np.full(n_nodes, taught.mean()))
    classes, counts = np.unique(taught, return_counts=True)
    return ClassPredictions(classes, np.broadcast_to(counts / counts.sum(), (n_nodes, len(classes))))


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else value
