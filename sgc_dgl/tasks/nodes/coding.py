"""Between the labels that users bring and the (C, n) targets that the heads learn."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.labels import find_classes
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.taming import far_limits

ClassWeight: TypeAlias = str | Mapping[str, float] | Mapping[int, float] | None

FAR = 3  # Numbers are capped where they lie beyond the others by this many times their range.


class Classes(NamedTuple):
    """One class a node or, for multi-label targets, a table of 0 and 1."""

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

    def decode(self, chances: NDArray) -> NDArray:
        """From (N, C) predictions to labels."""
        is_multilabel = self.objective is Objective.MULTILABEL
        return (chances > 0.5).astype(np.int64) if is_multilabel else self.classes[chances.argmax(1)]

    def class_weights(self, class_weight: ClassWeight, targets: Tensor) -> Tensor:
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


class Numbers(NamedTuple):
    """One number a node, or a row of them. A far value is capped, so that it cannot take over the squared error."""

    low: NDArray
    high: NDArray
    mean: NDArray
    deviation: NDArray

    @property
    def objective(self) -> Objective:
        return Objective.REGRESSION

    @classmethod
    def fit(cls, labels: NDArray) -> "Numbers":
        numbers = _as_numbers(labels)
        low, high = far_limits(numbers, FAR)
        capped = numbers.clip(low, high)
        return cls(low, high, np.asarray(capped.mean(0)), np.asarray(capped.std(0)))

    def truth(self, labels: NDArray) -> NDArray:
        _check_shape(labels, self.mean.shape)
        return _as_numbers(labels)

    def targets(self, truth: NDArray) -> Tensor:
        standard = (truth.clip(self.low, self.high) - self.mean) / np.where(self.deviation > 0, self.deviation, 1)
        return torch.as_tensor(standard.reshape(len(truth), self.mean.size).T).float().contiguous()

    def decode(self, predictions: NDArray) -> NDArray:
        """From (N, C) predictions to numbers in the user's units."""
        return predictions.reshape(len(predictions), *self.mean.shape) * self.deviation + self.mean

    def class_weights(self, class_weight: ClassWeight, targets: Tensor) -> Tensor:
        return targets.new_ones(len(targets))


Coding: TypeAlias = Classes | Numbers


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
