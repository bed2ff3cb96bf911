"""The losses that `fit_linear` minimises. Each is a weighted mean over the examples, of scores of shape (C, n)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Derivatives(NamedTuple):
    gradient: Tensor  # (C, n)
    curvature: Callable[[Tensor], Tensor]  # a change of the scores -> the second derivative along it


class Loss(ABC):
    """A loss of (C, n) `targets`, with `weights` of shape (n,), (1, n) or (C, n). The default weighs all alike.

    By default each of the C rows is a problem of its own, and a total has shape (C, 1).
    """

    def __init__(self, targets: Tensor, weights: Tensor | None = None) -> None:
        weights = targets.new_ones(targets.shape[1]) if weights is None else weights
        self.targets = targets
        self.weights = weights / weights.sum(-1, keepdim=True).clamp_min(1e-30)

    @property
    def typical_curvature(self) -> float:
        """About the second derivative by one score, early in a fit."""
        return 1.0

    def total(self, terms: Tensor) -> Tensor:
        """Add up the terms of each problem."""
        return terms.sum(1, keepdim=True)

    @abstractmethod
    def __call__(self, scores: Tensor) -> Tensor:
        """The loss of each problem."""

    @abstractmethod
    def derivatives(self, scores: Tensor) -> Derivatives:
        """The first and second derivatives by the scores."""


class SquaredError(Loss):
    """Half the square of `scores - targets`: ridge regression."""

    def __call__(self, scores: Tensor) -> Tensor:
        return self.total((scores - self.targets).square_().mul_(self.weights)) / 2

    def derivatives(self, scores: Tensor) -> Derivatives:
        gradient = (scores - self.targets).mul_(self.weights)
        return Derivatives(gradient, lambda change: self.total(change.square().mul_(self.weights)))


class SquaredHinge(Loss):
    """Half the square of `max(0, 1 - targets * scores)`, for targets of 1 and -1: a support vector machine a row."""

    def __call__(self, scores: Tensor) -> Tensor:
        return self.total(self._shortfall(scores).square_().mul_(self.weights)) / 2

    def derivatives(self, scores: Tensor) -> Derivatives:
        shortfall = self._shortfall(scores)
        active = shortfall.sign().mul_(self.weights)
        gradient = shortfall.mul_(active).mul_(self.targets).neg_()
        return Derivatives(gradient, lambda change: self.total(change.square().mul_(active)))

    def _shortfall(self, scores: Tensor) -> Tensor:
        return (self.targets - scores).mul_(self.targets).relu_()


class BinaryCrossEntropy(Loss):
    """Logistic regression for each row's own label, whose targets are probabilities."""

    @property
    def typical_curvature(self) -> float:
        return 1 / (2 * len(self.targets))  # p (1 - p), where few of the labels are true

    def __call__(self, scores: Tensor) -> Tensor:
        losses = torch.nn.functional.softplus(scores).addcmul_(self.targets, scores, value=-1)
        return self.total(losses.mul_(self.weights))

    def derivatives(self, scores: Tensor) -> Derivatives:
        probabilities = scores.sigmoid()
        variance = (1 - probabilities).mul_(probabilities).mul_(self.weights)
        gradient = (probabilities - self.targets).mul_(self.weights)
        return Derivatives(gradient, lambda change: self.total(change.square().mul_(variance)))


class CrossEntropy(Loss):
    """Logistic regression over C classes, whose targets add up to 1. The rows are one problem."""

    @property
    def typical_curvature(self) -> float:
        return 1 / (2 * len(self.targets))  # p (1 - p), where p is about 1 / C

    def total(self, terms: Tensor) -> Tensor:
        return terms.sum()

    def __call__(self, scores: Tensor) -> Tensor:
        return -self.total(scores.log_softmax(0).mul_(self.targets).mul_(self.weights))

    def derivatives(self, scores: Tensor) -> Derivatives:
        probabilities = scores.softmax(0)

        def curvature(change: Tensor) -> Tensor:
            moved = probabilities * change
            return self.total((change - moved.sum(0)).mul_(moved).mul_(self.weights))

        return Derivatives((probabilities - self.targets).mul_(self.weights), curvature)
