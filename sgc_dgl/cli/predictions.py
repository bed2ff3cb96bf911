"""A model's answer for each node, and how good it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, mean_absolute_error

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.graph import Graph
from sgc_dgl.learning.matrix import Features
from sgc_dgl.learning.metrics import positive_class, score
from sgc_dgl.tables import Layout

_DECIMALS = 6


@dataclass(frozen=True)
class Predictions:
    task: str  # "classes", "multilabel" or "numbers"
    classes: Sequence[str]
    outputs: NDArray  # (N, C) probabilities, or (N,) numbers

    @classmethod
    def of(
        cls, model: NodeClassifier | NodeRegressor, layout: Layout, graph: Graph, feat: Features | None, **known: Any
    ) -> "Predictions":
        if isinstance(model, NodeRegressor):
            return cls("numbers", [], np.asarray(model.predict(graph, feat, **known)))
        task = layout.options["task"]
        classes = layout.classes if task == "multilabel" else model.classes_.tolist()
        return cls(task, classes, np.asarray(model.predict_proba(graph, feat, **known)))

    def guess(self, taught: NDArray) -> "Predictions":
        """The answer that needs no model: the mean of the labels that were `taught`, and so the commonest class."""
        targets = taught[:, None] == np.array(self.classes) if self.task == "classes" else taught
        return replace(self, outputs=np.broadcast_to(targets.mean(0), self.outputs.shape))

    def at(self, nodes: NDArray[np.bool_]) -> "Predictions":
        return replace(self, outputs=self.outputs[nodes])

    @property
    def values(self) -> NDArray:
        if self.task == "multilabel":
            return np.array([";".join(compress(self.classes, row)) for row in self.outputs > 0.5], object)
        return self.outputs if self.task == "numbers" else np.array(self.classes)[self.outputs.argmax(1)]

    def columns(self, **more: NDArray) -> dict[str, NDArray]:
        if self.task == "numbers":
            return {"prediction": self.values, **more}
        table = self.outputs.astype(np.float64)
        confidence = table.max(1) if self.task == "classes" else np.maximum(table, 1 - table).prod(1)
        by_class = {
            f"chance_{name}": column for name, column in zip(self.classes, table.round(_DECIMALS).T, strict=True)
        }
        return {"prediction": self.values, "confidence": confidence.round(_DECIMALS), **more, **by_class}

    def positive(self, truth: NDArray) -> str | None:
        """Of two classes, the one that AUC and average precision rank. Of more, they are means over the classes."""
        is_binary = self.task == "classes" and len(self.classes) == 2
        return self.classes[positive_class(self._codes(truth))] if is_binary else None

    def scores(self, truth: NDArray) -> dict[str, Any]:
        """One that is not defined is None."""
        if self.task == "numbers":
            error = float(mean_absolute_error(truth, self.outputs)) if len(truth) else None
            return {"r2": _defined(score("r2", truth, self.outputs)), "mae": error}
        if self.task == "multilabel":
            names, codes, pair = list(self.classes), truth, (truth, self.outputs > 0.5)
        else:
            names, codes, pair = np.union1d(truth, self.values).tolist(), self._codes(truth), (truth, self.values)
        f1 = f1_score(*pair, average=None, zero_division=0).tolist() if len(truth) else []
        metrics = ["accuracy", "auc", "average_precision", *(["micro_f1"] if self.task == "multilabel" else [])]
        scores = {metric: _defined(score(metric, codes, self.outputs)) for metric in metrics}
        return scores | {
            "macro_f1": float(np.mean(f1)) if f1 else None,
            "f1_by_class": dict(zip(names, f1, strict=False)),
        }

    def _codes(self, truth: NDArray) -> NDArray[np.int64]:
        """Each label's place in `classes`, and -1 for a class that the model was never taught."""
        return np.where(np.isin(truth, self.classes), np.searchsorted(self.classes, truth), -1)


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else value
