"""Between the labels that users bring and the (C, n) targets that the heads learn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.labels import find_classes
from sgc_dgl.learning.objective import Objective

ClassWeight: TypeAlias = str | Mapping[str, float] | Mapping[int, float] | None


@dataclass(frozen=True)
class Classes:
    """One class a node or, for multi-label targets, a table of 0 and 1."""

    key: ClassVar[str] = "classes"
    objective: Objective
    classes: NDArray

    @classmethod
    def fit(cls, labels: NDArray) -> "Classes":
        if labels.ndim == 2:
            return cls(Objective.MULTILABEL, find_classes(np.arange(labels.shape[1]))[0])
        return cls(Objective.MULTICLASS, find_classes(labels)[0])

    def truth(self, labels: NDArray) -> NDArray:
        """Each label's place in `classes`, or -1 if it has none. A table stays a table."""
        _check_shape(labels, (len(self.classes),) if self.objective is Objective.MULTILABEL else ())
        if labels.ndim == 2:
            if not np.isin(labels, (0, 1)).all():
                raise ValueError(
                    "labels must be one class a node or, for multi-label targets, an (N, L) table of 0 and 1."
                )
            return labels != 0
        if len(labels) and (labels.dtype.kind == "U") != (self.classes.dtype.kind == "U"):
            raise TypeError(f"labels holds {labels[0].item()!r}, but the classes are {self.classes.tolist()!r:.80}.")
        places = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        return np.where(self.classes[places] == labels, places, -1)

    def targets(self, truth: NDArray) -> Tensor:
        """A class that train lacks matches no row, so it counts as a mistake of every model."""
        table = truth.T if truth.ndim == 2 else truth == np.arange(len(self.classes))[:, None]
        return torch.as_tensor(table).float().contiguous()

    def decode(self, probabilities: NDArray) -> NDArray:
        """From (N, C) predictions to labels."""
        is_multilabel = self.objective is Objective.MULTILABEL
        return (probabilities > 0.5).astype(np.int64) if is_multilabel else self.classes[probabilities.argmax(1)]

    def weighted(self, labels: Labels, class_weight: ClassWeight, n_train: int) -> Labels:
        """`labels` with their classes' weights. The first `n_train` are those of train."""
        extra = (self._class_weights(class_weight, labels.targets[:, :n_train])[:, None] - 1) * labels.targets
        is_multilabel = self.objective is Objective.MULTILABEL
        return replace(labels, weights=1 + (extra if is_multilabel else extra.sum(0, keepdim=True)))

    def _class_weights(self, class_weight: ClassWeight, targets: Tensor) -> Tensor:
        """The weight of each class or, for multi-label targets, of each label's positive examples."""
        classes = self.classes.tolist()
        if isinstance(class_weight, str):
            counts, total = targets.sum(1), targets.shape[1]
            is_multilabel = self.objective is Objective.MULTILABEL
            return ((total - counts).clamp_min(1) if is_multilabel else total / len(classes)) / counts.clamp_min(1)
        given: Mapping = class_weight or {}
        for label in given:
            if label not in classes:
                raise ValueError(f"class_weight names {label!r}, but the classes in train are {self.classes}.")
        return targets.new_tensor([given.get(label, 1.0) for label in classes])


@dataclass(frozen=True)
class Numbers:
    """One number a node, or a row of them."""

    key: ClassVar[str] = "numbers"
    objective: ClassVar[Objective] = Objective.REGRESSION
    mean: NDArray
    deviation: NDArray
    low: NDArray  # The limits of what the heads learn from. They are infinite unless validation chose to clip outliers.
    high: NDArray

    @classmethod
    def fit(cls, labels: NDArray, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> "Numbers":
        clipped = _as_numbers(labels).clip(low, high)
        return cls(*(np.asarray(part, np.float64) for part in (clipped.mean(0), clipped.std(0), low, high)))

    def truth(self, labels: NDArray) -> NDArray:
        _check_shape(labels, self.mean.shape)
        return _as_numbers(labels)

    def targets(self, truth: NDArray) -> Tensor:
        standard = (truth.clip(self.low, self.high) - self.mean) / np.where(self.deviation > 0, self.deviation, 1)
        return torch.as_tensor(standard.reshape(len(truth), self.mean.size).T).float().contiguous()

    def decode(self, predictions: NDArray) -> NDArray:
        """From (N, C) predictions to numbers in the user's units."""
        standard = predictions.astype(np.float64)  # NumPy 1 would stay in float32 beside a single mean.
        return standard.reshape(len(predictions), *self.mean.shape) * self.deviation + self.mean


Encoding: TypeAlias = Classes | Numbers


def encode(encoding: Encoding, nodes: NDArray, truth: NDArray, device: torch.device) -> Labels:
    """The labels of `nodes`, each of weight 1."""
    targets = encoding.targets(truth).to(device)
    return Labels(encoding.objective, torch.tensor(nodes, device=device), targets, targets.new_ones(1, len(nodes)))


def check_class_weight(class_weight: ClassWeight) -> None:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be 'balanced' or a dict from class to weight, but is {class_weight!r}.")
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 < weight < math.inf):
            raise ValueError(f"class_weight must hold positive numbers, but gives {label!r} the weight {weight!r}.")


def _as_numbers(labels: NDArray) -> NDArray:
    if labels.dtype.kind == "U":
        raise TypeError(
            f"targets must be numbers, but holds {labels.flat[0].item()!r}. For classes, use NodeClassifier."
        )
    return labels.astype(np.float64)


def _check_shape(labels: NDArray, shape: tuple[int, ...]) -> None:
    if labels.shape[1:] != shape:
        wanted = f"{shape[0]} columns" if shape else "one entry a node"
        raise ValueError(f"labels must have {wanted}, as in fit, but the entries have shape {labels.shape[1:]}.")
